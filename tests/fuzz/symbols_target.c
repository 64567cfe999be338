// SPDX-License-Identifier: GPL-2.0-or-later
/* Where names come from: JIT maps, kallsyms, and ELF files with their unwind tables. */
#include <fcntl.h>
#include <string.h>

#include "base/text.h"
#include "fuzz/fuzz.h"
#include "record/events/uprobe_site.h"
#include "support/table_rows.h"
#include "symbols/binary.h"
#include "symbols/demangle.h"
#include "symbols/jit_map.h"
#include "symbols/kernel_symbols.h"
#include "symbols/unwind_table.h"

#define MAX_LOOKUPS 24
#define TABLE_LIMIT (256 * KIB)

static void require_name(const char *name)
{
	char plain[DEMANGLE_SIZE], safe[64];

	text_escape(demangle(name, plain), safe, sizeof(safe));
	REQUIRE(text_printable_prefix(safe, strlen(safe)) == strlen(safe));
}

static const struct symbol *latest_by_search(const struct symtab *table, uint64_t address)
{
	const struct symbol *latest = NULL;

	vec_for_each(symbol, &table->symbols)
		if (symbol->start <= address && address < symbol->end &&
		    (!latest || symbol->tag > latest->tag))
			latest = symbol;
	return latest;
}

static void read_jit_map(const char *text, size_t size)
{
	CLEANUP(symtab_deinit) struct symtab table = { 0 };

	REQUIRE(!jit_map_parse(text, size, &table));
	for (size_t i = 0; i < MIN(table.symbols.count, MAX_LOOKUPS); i++) {
		const struct symbol *symbol = &table.symbols.items[i];
		uint64_t edges[] = { symbol->start - 1, symbol->start, symbol->end - 1,
				     symbol->end };

		require_name(symbol->name);
		for (size_t j = 0; j < ARRAY_SIZE(edges); j++)
			REQUIRE(symtab_find_latest(&table, edges[j]) ==
				latest_by_search(&table, edges[j]));
	}
}

/* A function starts at or before the address, and is found at its start too. */
static void require_kernel_name(struct kernel_symbols *symbols, uint64_t address, const char *text,
				size_t size)
{
	struct kernel_function found, again;

	if (!kernel_symbols_find(symbols, address, &found))
		return;
	REQUIRE(found.start <= address && memmem(text, size, found.name, strlen(found.name)));
	REQUIRE(kernel_symbols_find(symbols, found.start, &again) && again.start == found.start);
}

static void read_kallsyms(const char *text, size_t size)
{
	CLEANUP(kernel_symbols_deinit) struct kernel_symbols symbols = { 0 };
	const char *line = text;

	REQUIRE(!kernel_symbols_parse(text, size, &symbols));
	for (int i = 0; line && i < MAX_LOOKUPS; i++, line = strchr(line + !!*line, '\n')) {
		uint64_t start = strtoull(line, NULL, 16);

		require_kernel_name(&symbols, start - 1, text, size);
		require_kernel_name(&symbols, start, text, size);
		require_kernel_name(&symbols, start + 0x1000, text, size);
	}
}

/* The end of the file serves as the stack. */
static void unwind_from(const struct unwind_rule *rule, const struct unwind_arch *arch,
			const char *data, size_t size)
{
	uint64_t registers[33];
	struct unwind_state state;

	for (size_t i = 0; i < ARRAY_SIZE(registers); i++)
		registers[i] = 0x7000 + 16 * (i == 6 || i == 29);
	if (unwind_start(&state, arch, registers, (1ULL << 33) - 1, data + size - MIN(size, 256),
			 MIN(size, 256)))
		for (int i = 0; i < 4 && unwind_step(&state, rule) == UNWIND_STEPPED; i++)
			;
}

static void read_code_at(struct binary *binary, uint64_t address, const char *data, size_t size)
{
	const struct symbol *symbol = binary_symbol(binary, address);
	const struct unwind_rule *rule = binary_unwind_rule(binary, address);
	struct source_place places[SOURCE_MAX_DEPTH];
	uint64_t start;

	if (symbol) {
		REQUIRE(symbol->start <= address && address < symbol->end);
		require_name(symbol->name);
	}
	if (binary_function_start(binary, address, &start))
		REQUIRE(start <= address);
	REQUIRE(binary_source(binary, address, true, places) <= SOURCE_MAX_DEPTH);
	unwind_from(rule, unwind_arch_find("x86_64"), data, size);
	unwind_from(rule, unwind_arch_32_bit(unwind_arch_find("x86_64")), data, size);
	unwind_from(rule, unwind_arch_find("aarch64"), data, size);
}

/* Whatever the file, all that BPF may follow stays inside the table, and rows are in order. */
static void require_sound_table(const struct buf *bytes)
{
	const struct hy_table *table = (const void *)bytes->data;
	const uint32_t *pages = table_pages(table);
	const struct hy_row *rows = table_rows(table);
	size_t rule_count = (table->size - table->rules_at) / sizeof(struct hy_rule);

	REQUIRE(table->size == bytes->size && table->size <= TABLE_LIMIT && pages[0] == 1);
	REQUIRE(sizeof(*table) + (table->page_count + 1) * sizeof(*pages) <= table->rows_at);
	REQUIRE(table->rows_at + pages[table->page_count] * sizeof(*rows) <= table->rules_at);
	for (uint32_t page = 0; page < table->page_count; page++) {
		REQUIRE(pages[page] <= pages[page + 1]);
		for (uint32_t row = pages[page]; row < pages[page + 1]; row++)
			REQUIRE(rows[row].rule < rule_count &&
				(row == pages[page] || rows[row - 1].offset < rows[row].offset));
	}
}

static void compile_table(int fd)
{
	AUTO_BUF table = { 0 };

	if (!unwind_table_compile(fd, TABLE_LIMIT, &table))
		require_sound_table(&table);
}

static void read_elf(const char *data, size_t size)
{
	const struct locate_opts opts = { 0 };
	AUTO(elf_file) *loaded = NULL;
	AUTO(binary) *binary = NULL;
	AUTO_CLOSE int fd = -1;
	struct build_id id;
	struct error ignored;
	uint64_t address;

	fuzz_write("app", data, size);
	fd = open("app", O_RDONLY | O_CLOEXEC);
	if (!build_id_read_fd(fd, &id))
		REQUIRE(id.size && id.size <= sizeof(id.bytes));
	uprobe_site_locate(
		&(struct uprobe_site){ .path = "app", .symbol = "main", .is_return = true }, fd,
		&address, &ignored);
	uprobe_site_locate(&(struct uprobe_site){ .path = "app", .symbol = "main", .offset = 4 },
			   fd, &address, &ignored);
	uprobe_site_locate(
		&(struct uprobe_site){ .path = "app", .symbol = "0x0", .offset = size / 4 }, fd,
		&address, &ignored);
	compile_table(fd);
	elf_file_load("app", &loaded);
	if (binary_new(&opts, &(struct locate_target){ .path = "/app" },
		       (struct binary_mapping){ 0, 4096 }, &binary))
		return;
	/* Closely through the first page, which has the code of the small seeds. */
	for (uint64_t offset = 0x400; offset < 0x1400; offset += 0x34)
		if (binary_address(binary, offset, &address))
			read_code_at(binary, address, data, size);
}

void target_prepare(void)
{
}

void target_run(char mode, char *data, size_t size)
{
	struct build_id id;

	if (mode == 'j')
		read_jit_map(data, size);
	else if (mode == 'k')
		read_kallsyms(data, size);
	else if (mode == 'n')
		build_id_from_notes(data, size, &id);
	else if (mode == 'e')
		read_elf(data, size);
}
