/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The table that Go's runtime prints and unwinds its own stacks by, which stripping leaves in
 * place. The layouts are those of pcHeader, _func and moduledata in that runtime.
 */
#pragma once

#include "symbols/elf_image.h"

/* Named for the first release that has it. */
enum go_layout {
	GO_1_2,
	GO_1_16,
	GO_1_18,
	GO_1_20,
};

struct go_table {
	struct elf_image *image;
	enum go_layout layout;
	uint64_t address; /* of its header */
	uint64_t text;	  /* what the starts of functions count from */
	uint64_t count;
	struct cursor index; /* the start of each function, and where its record is in `records` */
	struct cursor records, names;
	struct cursor file_index, files; /* from the number of a file to its name */
	struct cursor runs;
};

enum go_flag {
	GO_WRITES_SP = 2,
	GO_ASSEMBLY = 4,
};

struct go_function {
	uint64_t start, end;
	const char *name;
	uint32_t deltas_at, files_at, lines_at; /* each is a series of runs */
	uint32_t first_file;			/* what the numbers of its files count from */
	/* From Go 1.18 on. */
	uint8_t flags;
	uint32_t
		inlines_at; /* runs of the number of the innermost inlined call; 0 if it has none */
	uint32_t calls_at;  /* those calls, in the module's function data */
};

/* Whether Go's linker had a part in the file. */
bool go_built(const struct elf_image *image);

/* Borrows image. Returns -ENOENT if Go did not build it, and -ENOTSUP if its table cannot be used.
 */
int go_table_init(struct go_table *table, struct elf_image *image);

/* Both are false if there is none, or it is unsound. */
bool go_table_function(const struct go_table *table, uint64_t number, struct go_function *out);
bool go_table_function_at(const struct go_table *table, uint64_t address, struct go_function *out);

/* The text that starts at an offset in names or files. NULL if none does. */
const char *go_table_text(struct cursor texts, uint32_t at);

/* Reads the file for the module, the runtime's record that points to the table. 0 if there is none.
 */
uint64_t go_table_module(const struct go_table *table);
/* Reads its nth word, as it is once the program is loaded. */
uint64_t go_module_word(const struct go_table *table, uint64_t module, unsigned int number);

/* A stretch of code over which some value stays the same. */
struct go_run {
	struct cursor in;
	uint64_t start, end;
	int64_t value;
};

/* The place before the first run of one of a function's series. */
struct go_run go_runs(const struct go_table *table, const struct go_function *function,
		      uint32_t at);
bool go_run_next(const struct go_table *table, struct go_run *run);
