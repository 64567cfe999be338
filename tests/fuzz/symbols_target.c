// SPDX-License-Identifier: GPL-2.0-or-later
/* Where names come from: JIT maps and dumps, kallsyms, and ELF files with their unwind tables. */
#include <fcntl.h>
#include <string.h>

#include "base/text.h"
#include "fuzz/fuzz.h"
#include "record/events/probe.h"
#include "record/events/uprobe_site.h"
#include "support/table_rows.h"
#include "symbols/binary.h"
#include "symbols/debug_info.h"
#include "symbols/demangle.h"
#include "symbols/jit_dump.h"
#include "symbols/kernel_symbols.h"
#include "symbols/unwind_table.h"

#define MAX_LOOKUPS 24
#define TABLE_LIMIT (256 * KIB)

static void require_name(const char *name)
{
	AUTO_BUF plain = { 0 };
	char safe[64];

	demangle(name, DEMANGLE_WITH_PARAMETERS, 64 * KIB, &plain);
	text_escape(demangle(name, DEMANGLE_BARE, 64 * KIB, &plain), safe, sizeof(safe));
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

/* The answer is the same at both ends of the time for which it is said to hold. */
static void require_steady_name(const struct jit_map *map, uint64_t address, uint64_t time_ns)
{
	struct jit_answer answer =
		jit_map_find(map, (struct jit_question){ address, time_ns, false });
	uint64_t ends[] = { answer.first_ns, answer.last_ns };

	REQUIRE(answer.first_ns <= time_ns && time_ns <= answer.last_ns);
	if (answer.symbol) {
		require_name(answer.symbol->name);
		REQUIRE(answer.symbol->start <= address && address < answer.symbol->end);
	}
	for (size_t i = 0; i < ARRAY_SIZE(ends); i++)
		REQUIRE(jit_map_find(map, (struct jit_question){ address, ends[i], false })
				.symbol == answer.symbol);
}

static void read_jit_map(const char *text, size_t size)
{
	CLEANUP(jit_map_deinit) struct jit_map plain = { 0 };
	CLEANUP(jit_map_deinit) struct jit_map timed = { 0 };

	REQUIRE(!jit_map_parse(text, size, false, &plain));
	REQUIRE(!jit_map_parse(text, size, true, &timed));
	for (size_t i = 0; i < MIN(timed.symbols.symbols.count, MAX_LOOKUPS); i++) {
		const struct symbol *symbol = &timed.symbols.symbols.items[i];
		struct jit_window window = timed.arrivals.items[symbol->tag].window;
		uint64_t edges[] = { symbol->start - 1, symbol->start, symbol->end - 1,
				     symbol->end };

		for (size_t j = 0; j < ARRAY_SIZE(edges); j++) {
			REQUIRE(jit_map_find(&plain, (struct jit_question){ .address = edges[j] })
					.symbol == latest_by_search(&plain.symbols, edges[j]));
			require_steady_name(&timed, edges[j], window.after_ns - 1);
			require_steady_name(&timed, edges[j], window.after_ns);
			require_steady_name(&timed, edges[j], window.by_ns);
		}
	}
}

/* As if the file grew by `step` bytes at a time. */
static void convert_dump(const char *data, size_t size, size_t step, struct buf *map)
{
	struct cursor in = cursor_over(data, 0);
	struct jit_dump dump = { 0 };
	struct jit_dump_event event;
	int ret = 0;

	while (!ret && in.size < size) {
		in.size = MIN(in.size + step, size);
		while ((ret = jit_dump_next(&dump, &in, &event)) > 0) {
			jit_map_add_time(map, (struct jit_window){ event.time_ns, event.time_ns });
			if (event.is_move) {
				jit_map_add_move(map, event.moved_from, event.entry.start,
						 event.entry.size);
				continue;
			}
			REQUIRE(!memchr(event.entry.name, '\n', event.entry.name_length));
			jit_map_add_entry(map, &event.entry);
		}
	}
}

static void read_jit_dump(const char *data, size_t size)
{
	AUTO_BUF at_once = { 0 };
	AUTO_BUF by_pieces = { 0 };

	convert_dump(data, size, size, &at_once);
	convert_dump(data, size, 7, &by_pieces);
	REQUIRE(!strcmp(buf_text(&at_once), buf_text(&by_pieces)));
	read_jit_map(buf_text(&at_once), at_once.size);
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

static void require_places(const struct source_place *places, unsigned int count)
{
	REQUIRE(count <= SOURCE_MAX_DEPTH);
	for (unsigned int i = 0; i < count; i++) {
		require_name(places[i].function ?: "");
		require_name(places[i].file ?: "");
	}
}

/* A kernel module has no segments, so its functions are found by their symbols. */
static void read_module(const struct locate_opts *opts)
{
	CLEANUP(symtab_deinit) struct symtab functions = { 0 };
	struct source_place places[SOURCE_MAX_DEPTH];
	AUTO(elf_file) *file = NULL;
	AUTO(debug_info) *info = NULL;

	if (elf_file_open("app", &file) || !file->is_relocatable ||
	    elf_file_add_symbols(file, SHT_SYMTAB, &functions) ||
	    debug_info_new(opts, "/app", file, DEBUG_FOR_LINES, &info))
		return;
	for (size_t i = 0; i < MIN(functions.symbols.count, MAX_LOOKUPS); i++)
		require_places(places, debug_info_find(info, functions.symbols.items[i].start + 4,
						       true, places));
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
		binary_has_overloads(binary, symbol->name);
	}
	if (binary_function_start(binary, address, &start))
		REQUIRE(start <= address);
	require_places(places, binary_source(binary, address, true, places));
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

static void check_name(const char *name, UNUSED const char *detail, UNUSED void *context)
{
	REQUIRE(*name == 'u');
}

/* Nothing is set: these only read signatures and notes, and make plans. */
static void probe_everything(void)
{
	static const char *const names[] = { "usdt:app:*:*",
					     "uprobe:app:place(order->next->code)" };
	CLEANUP(event_list_deinit) struct event_list list = { 0 };
	CLEANUP(probe_opts_deinit) struct probe_opts opts = { 0 };
	struct error ignored;

	probe_list("uprobe:app:[mp][al]*", check_name, NULL, &ignored);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		probe_add(&list, names[i], &opts, &ignored);
}

static void read_elf(const char *data, size_t size)
{
	const struct locate_opts opts = { 0 };
	AUTO(elf_file) *loaded = NULL;
	AUTO(binary) *binary = NULL;
	AUTO_CLOSE int fd = -1;
	struct build_id id;
	CLEANUP(warnings_deinit) struct warnings warnings = { 0 };
	struct binary_code code;
	struct error ignored;
	uint64_t address;

	fuzz_write("app", data, size);
	/* It serves as its own split DWARF. */
	fuzz_write("app.dwp", data, size);
	fuzz_write("app.dwo", data, size);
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
	probe_everything();
	compile_table(fd);
	elf_file_load("app", &loaded);
	read_module(&opts);
	if (binary_new(&opts, &(struct locate_target){ .path = "/app" },
		       (struct binary_mapping){ 0, 4096 }, &binary))
		return;
	/* Closely through the first page, which has the code of the small seeds. */
	for (uint64_t offset = 0x100; offset < 0x1400; offset += offset < 0x400 ? 0x14 : 0x34)
		if (binary_address(binary, offset, &address))
			read_code_at(binary, address, data, size);
	binary_program_code(binary, 0, &code);
	binary_explain(binary, &warnings);
}

void target_prepare(void)
{
}

void target_run(char mode, char *data, size_t size)
{
	struct build_id id;

	if (mode == 'j')
		read_jit_map(data, size);
	else if (mode == 'J')
		read_jit_dump(data, size);
	else if (mode == 'k')
		read_kallsyms(data, size);
	else if (mode == 'n')
		build_id_from_notes(data, size, &id);
	else if (mode == 'e')
		read_elf(data, size);
}
