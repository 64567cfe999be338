// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/go/table.h"

#include <errno.h>

#include "symbols/dwarf_numbers.h"

#define MAX_NAME (64 * KIB)
#define MODULE_TEXT_WORD 22
/* PCDATA_InlTreeIndex and FUNCDATA_InlTree. */
#define INLINES_SERIES 2
#define CALLS_DATUM 3

static const uint32_t magics[] = {
	[GO_1_2] = 0xfffffffb,
	[GO_1_16] = 0xfffffffa,
	[GO_1_18] = 0xfffffff0,
	[GO_1_20] = 0xfffffff1,
};

static struct cursor from(struct cursor bytes, uint64_t at)
{
	cursor_bytes(&bytes, at);
	return bytes;
}

const char *go_table_text(struct cursor texts, uint32_t at)
{
	texts = from(texts, at);
	texts.size = MIN(texts.size, texts.at + MAX_NAME);
	return cursor_text(&texts);
}

/* Of each number in the index. */
static unsigned int index_word_size(const struct go_table *table)
{
	return table->layout >= GO_1_18 ? sizeof(uint32_t) : table->image->abi->word_size;
}

static uint64_t index_word(const struct go_table *table, uint64_t number)
{
	struct cursor in = from(table->index, number * index_word_size(table));

	return read_unsigned(&in, index_word_size(table));
}

static uint32_t u32_at(struct cursor array, uint64_t number)
{
	array = from(array, number * sizeof(uint32_t));
	return cursor_u32(&array);
}

/* The end of a record, which two arrays follow. */
static void read_extras(const struct go_table *table, struct cursor *record, uint32_t series_count,
			struct go_function *out)
{
	unsigned int data_count;

	if (table->layout >= GO_1_20)
		cursor_u32(record); /* its first line */
	cursor_bytes(record, 1);    /* which special function it is */
	out->flags = read_unsigned(record, 1);
	cursor_bytes(record, 1); /* padding */
	data_count = read_unsigned(record, 1);
	if (series_count <= INLINES_SERIES || data_count <= CALLS_DATUM)
		return;
	out->calls_at = u32_at(*record, (uint64_t)series_count + CALLS_DATUM);
	if (out->calls_at != UINT32_MAX)
		out->inlines_at = u32_at(*record, INLINES_SERIES);
}

bool go_table_function(const struct go_table *table, uint64_t number, struct go_function *out)
{
	struct cursor record = from(table->records, index_word(table, 2 * number + 1));
	uint32_t series_count;

	*out = (struct go_function){ .start = table->text + index_word(table, 2 * number),
				     .end = table->text + index_word(table, 2 * number + 2) };
	cursor_bytes(&record, index_word_size(table)); /* its start again */
	out->name = go_table_text(table->names, cursor_u32(&record)) ?: "";
	cursor_u64(&record); /* the size of its arguments, and where it runs deferred calls */
	out->deltas_at = cursor_u32(&record);
	out->files_at = cursor_u32(&record);
	out->lines_at = cursor_u32(&record);
	series_count = cursor_u32(&record);
	if (table->layout >= GO_1_16)
		out->first_file = cursor_u32(&record);
	if (table->layout >= GO_1_18)
		read_extras(table, &record, series_count, out);
	return number < table->count && !record.failed && out->start < out->end;
}

bool go_table_function_at(const struct go_table *table, uint64_t address, struct go_function *out)
{
	size_t low =
		PARTITION_POINT(table->count, i, table->text + index_word(table, 2 * i) <= address);

	return low && go_table_function(table, low - 1, out) && address >= out->start &&
	       address < out->end;
}

struct go_run go_runs(const struct go_table *table, const struct go_function *function, uint32_t at)
{
	struct go_run run = { .in = from(table->runs, at), .end = function->start, .value = -1 };

	run.in.failed |= !at;
	return run;
}

bool go_run_next(const struct go_table *table, struct go_run *run)
{
	bool is_first = !run->start;
	uint32_t change = read_uleb(&run->in); /* its lowest bit is the sign */
	uint64_t length = (uint32_t)read_uleb(&run->in);

	run->value += change & 1 ? -(int64_t)(change >> 1) - 1 : change >> 1;
	run->start = run->end;
	run->end += table->image->abi->calls_push ? length : 4 * length;
	return (change || is_first) && length && !run->in.failed;
}

/* Steps to the next relocation of a 64-bit file. */
static bool next_relocation(struct cursor *in, Elf64_Rela *out)
{
	cursor_copy(in, out, sizeof(*out));
	return !in->failed;
}

/* lld leaves a pointer of a position-independent file as 0, and its value only in these. */
static struct cursor relocations(struct elf_image *image)
{
	GElf_Shdr header;

	return elf_image_read_section(image, elf_image_section(image, ".rela.dyn", &header));
}

uint64_t go_module_word(const struct go_table *table, uint64_t module, unsigned int number)
{
	unsigned int size = table->image->abi->word_size;
	uint64_t address = module + (uint64_t)number * size;
	struct cursor in = elf_image_read(table->image, address, size);
	uint64_t word = read_unsigned(&in, size);
	Elf64_Rela relocation;

	if (word)
		return word;
	for (in = relocations(table->image); next_relocation(&in, &relocation);)
		if (relocation.r_offset == address)
			return relocation.r_addend;
	return 0;
}

/* It starts with the address of the table's header, and then that of its names. */
static bool is_module(const struct go_table *table, uint64_t address)
{
	return go_module_word(table, address, 1) == table->address + table->names.at;
}

uint64_t go_table_module(const struct go_table *table)
{
	static const char *const homes[] = { ".go.module", ".noptrdata", ".data" };
	unsigned int size = table->image->abi->word_size, tries = 16;
	Elf64_Rela relocation;
	GElf_Shdr header;
	struct cursor in;

	for (size_t i = 0; i < ARRAY_SIZE(homes); i++) {
		in = elf_image_read_section(table->image,
					    elf_image_section(table->image, homes[i], &header));
		for (uint64_t at = 0; cursor_left(&in) && tries; at += size)
			if (read_unsigned(&in, size) == table->address && tries-- &&
			    is_module(table, header.sh_addr + at))
				return header.sh_addr + at;
	}
	for (in = relocations(table->image); tries && next_relocation(&in, &relocation);)
		if ((uint64_t)relocation.r_addend == table->address && tries-- &&
		    is_module(table, relocation.r_offset))
			return relocation.r_offset;
	return 0;
}

/* Whether known code is where the table puts it: runtime.goexit starts with a no-op. */
static bool is_text_right(const struct go_table *table)
{
	const char *nop = table->image->abi->calls_push ? "\x90\xe8" : "\xe0\x03";
	struct go_function function;

	for (uint64_t i = 0; i < table->count; i++) {
		struct cursor code;

		if (!go_table_function(table, i, &function) ||
		    strcmp(function.name, "runtime.goexit") != 0 ||
		    (table->layout >= GO_1_18 && !(function.flags & GO_ASSEMBLY)))
			continue;
		code = elf_image_read(table->image, function.start, 2);
		return code.size == 2 && !memcmp(code.data, nop, 2);
	}
	return false;
}

/* Not every header tells where the code starts, and a C linker puts its own code before Go's. */
static bool find_text(struct go_table *table)
{
	GElf_Shdr header;
	uint64_t module;

	if (table->layout < GO_1_18)
		return is_text_right(table);
	if (!table->text && elf_image_section(table->image, ".text", &header))
		table->text = header.sh_addr;
	if (is_text_right(table))
		return true;
	module = go_table_module(table);
	table->text = module ? go_module_word(table, module, MODULE_TEXT_WORD) : 0;
	return table->text && is_text_right(table);
}

/* `in` is past the count of functions. All offsets are from the header. */
static void read_parts(struct go_table *table, struct cursor whole, struct cursor in)
{
	unsigned int size = table->image->abi->word_size;

	if (table->layout == GO_1_2) {
		table->names = table->files = table->runs = table->records = whole;
		table->index = in;
		cursor_array(&in, 2 * table->count + 1, size);
		table->file_index = from(whole, cursor_u32(&in));
		return;
	}
	cursor_bytes(&in, size); /* the count of files */
	if (table->layout >= GO_1_18)
		table->text = read_unsigned(&in, size);
	table->names = from(whole, read_unsigned(&in, size));
	table->file_index = from(whole, read_unsigned(&in, size));
	table->files = from(whole, read_unsigned(&in, size));
	table->runs = from(whole, read_unsigned(&in, size));
	table->index = table->records = from(whole, read_unsigned(&in, size));
}

static bool read_header(struct go_table *table, struct cursor whole)
{
	const struct frame_abi *abi = table->image->abi;
	const uint8_t sizes[] = { 0, 0, abi->calls_push ? 1 : 4, abi->word_size };
	struct cursor in = whole;
	uint32_t magic = cursor_u32(&in);
	const void *found = cursor_bytes(&in, sizeof(sizes));
	size_t layout = 0;

	while (layout < ARRAY_SIZE(magics) && magics[layout] != magic)
		layout++;
	if (!found || layout == ARRAY_SIZE(magics) || memcmp(found, sizes, sizeof(sizes)) != 0)
		return false;
	table->layout = layout;
	table->count = read_unsigned(&in, abi->word_size);
	read_parts(table, whole, in);
	table->count = MIN(table->count, cursor_left(&table->index) / 2 / index_word_size(table));
	return true;
}

bool go_built(const struct elf_image *image)
{
	GElf_Shdr header;

	return elf_image_section(image, ".gopclntab", &header) ||
	       elf_image_section(image, ".go.buildinfo", &header);
}

int go_table_init(struct go_table *table, struct elf_image *image)
{
	/* A C linker merges the second into the third. */
	static const char *const homes[] = { ".gopclntab", ".data.rel.ro.gopclntab",
					     ".data.rel.ro" };
	Elf_Scn *section = NULL;
	struct cursor bytes;
	GElf_Shdr header;

	*table = (struct go_table){ .image = image };
	if (!go_built(image))
		return -ENOENT;
	for (size_t i = 0; i < ARRAY_SIZE(homes) && !section; i++)
		section = elf_image_section(image, homes[i], &header);
	for (bytes = elf_image_read_section(image, section); cursor_left(&bytes);
	     cursor_bytes(&bytes, image->abi->word_size)) {
		if (read_header(table, cursor_over(bytes.data + bytes.at, cursor_left(&bytes)))) {
			table->address = header.sh_addr + bytes.at;
			return find_text(table) ? 0 : -ENOTSUP;
		}
	}
	return -ENOTSUP;
}
