/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Rules for Go code, from the table that Go's runtime unwinds by, which stripping leaves in place.
 * Unlike Go's .debug_frame, it tells which functions switch stacks.
 */
#pragma once

#include "symbols/elf_image.h"

struct go_table {
	struct elf_image *image;
	struct cursor names, deltas, functions;
	uint64_t text, count;
	unsigned int flags_at; /* in a function's record */
};

struct go_function {
	uint64_t start, end;
	const char *name;
	uint32_t deltas_at;
	uint8_t flags;
};

/*
 * Borrows image. Returns -ENOENT if Go did not build it, and -ENOTSUP if its table cannot be used,
 * as before Go 1.18.
 */
int go_table_init(struct go_table *table, struct elf_image *image);

/* False if it is unsound. */
bool go_table_function(const struct go_table *table, uint64_t number, struct go_function *out);

/*
 * Reads the file to learn how many bytes it takes to set up the frame pointer, once the stack
 * pointer has first moved. 0 if the function sets up none.
 */
unsigned int go_frame_setup_size(const struct go_table *table, const struct go_function *function);

/* Returns the visitor's last result. */
int go_walk(const struct go_table *table, const struct go_function *function,
	    unsigned int setup_size, const struct frame_walk *walk);
