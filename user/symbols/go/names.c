// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/go/names.h"

#include <errno.h>

/* Releases add fields to the module, so the pointer to function data is looked for among these. */
#define FIRST_DATA_WORD 38
#define LAST_DATA_WORD 48
#define WITNESSES 16

struct go_names {
	struct elf_image image;
	struct go_table table;
	bool tried_data;
	struct cursor function_data; /* empty if it was not found */
};

struct inlined_call {
	const char *name;
	uint64_t site; /* an address that has the caller's file and line */
};

int go_names_new(Elf *file, struct go_names **out)
{
	AUTO(go_names) *names = calloc(1, sizeof(*names));
	int ret;

	if (!names)
		return -ENOMEM;
	ret = elf_image_init(&names->image, file) ? -ENOENT
						  : go_table_init(&names->table, &names->image);
	if (!ret)
		*out = TAKE(names);
	return ret;
}

void go_names_free(struct go_names *names)
{
	free(names);
}

int go_names_add_symbols(const struct go_names *names, struct symtab *out)
{
	struct go_function function;

	for (uint64_t i = 0; i < names->table.count; i++)
		if (go_table_function(&names->table, i, &function) && *function.name &&
		    symtab_add(out, (struct symbol){ .start = function.start,
						     .end = function.end,
						     .name = function.name,
						     .binding = SYMBOL_GLOBAL }))
			return -ENOMEM;
	return 0;
}

/* Negative if there is none. */
static int64_t value_at(const struct go_table *table, const struct go_function *function,
			uint32_t series_at, uint64_t address)
{
	for (struct go_run run = go_runs(table, function, series_at); go_run_next(table, &run);)
		if (address < run.end)
			return run.value;
	return -1;
}

/* The runtime's inlinedCall. False unless it makes sense. */
static bool read_call(const struct go_names *names, const struct go_function *function,
		      uint32_t number, struct inlined_call *out)
{
	bool is_new = names->table.layout >= GO_1_20;
	struct cursor in = names->function_data;
	uint32_t name_at;

	cursor_bytes(&in, function->calls_at);
	cursor_array(&in, number, is_new ? 16 : 20);
	cursor_bytes(&in, is_new ? 4 : 12);
	name_at = cursor_u32(&in);
	out->site = function->start + cursor_u32(&in);
	out->name = go_table_text(names->table.names, name_at);
	return !in.failed && out->site < function->end && name_at && out->name && *out->name &&
	       !out->name[-1];
}

static bool is_data_right(const struct go_names *names)
{
	struct go_function function;
	struct inlined_call call;
	unsigned int agreeing = 0;

	for (uint64_t i = 0; i < names->table.count && agreeing < WITNESSES; i++) {
		if (!go_table_function(&names->table, i, &function) || !function.inlines_at)
			continue;
		if (!read_call(names, &function, 0, &call))
			return false;
		agreeing++;
	}
	return true;
}

static void find_function_data(struct go_names *names)
{
	uint64_t module = names->table.layout >= GO_1_18 ? go_table_module(&names->table) : 0;
	size_t budget = names->image.budget;

	for (unsigned int word = FIRST_DATA_WORD; module && word <= LAST_DATA_WORD; word++) {
		/* Nothing gives its size. The file is mapped, so a wrong guess costs nothing. */
		names->image.budget = SIZE_MAX;
		names->function_data = elf_image_read(
			&names->image, go_module_word(&names->table, module, word), UINT32_MAX);
		names->image.budget = budget;
		if (cursor_left(&names->function_data) && is_data_right(names))
			return;
	}
	names->function_data = (struct cursor){ 0 };
}

bool go_names_has_inlines(struct go_names *names)
{
	if (!names->tried_data)
		find_function_data(names);
	names->tried_data = true;
	return names->function_data.size;
}

static struct source_place line_at(const struct go_table *table, const struct go_function *function,
				   uint64_t address)
{
	int64_t file = value_at(table, function, function->files_at, address);
	int64_t line = value_at(table, function, function->lines_at, address);
	struct cursor in = table->file_index;
	uint32_t name_at;

	cursor_array(&in, function->first_file + file, sizeof(name_at));
	name_at = cursor_u32(&in);
	if (file < 0 || line < 0 || in.failed)
		return (struct source_place){ 0 };
	return (struct source_place){ .file = go_table_text(table->files, name_at), .line = line };
}

unsigned int go_names_source(struct go_names *names, uint64_t address, bool with_lines,
			     struct source_place out[SOURCE_MAX_DEPTH])
{
	const struct go_table *table = &names->table;
	struct go_function function;
	struct inlined_call call;

	if (!go_table_function_at(table, address, &function))
		return 0;
	for (unsigned int depth = 0;; depth++) {
		int64_t number = value_at(table, &function, function.inlines_at, address);

		out[depth] = with_lines ? line_at(table, &function, address)
					: (struct source_place){ 0 };
		if (number < 0 || depth + 1 == SOURCE_MAX_DEPTH || !go_names_has_inlines(names) ||
		    !read_call(names, &function, number, &call))
			return depth + 1;
		out[depth].function = call.name;
		address = call.site;
	}
}
