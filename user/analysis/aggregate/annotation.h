/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The samples of one function, by source line and by instruction. */
#pragma once

#include "analysis/aggregate/hot_table.h"

/* total counts each stack once, and has the samples in what was called from there. */
struct heat {
	struct share self, total;
	size_t last_stack;
};

/* Code that was inlined counts for the line that called it. */
struct annotated_line {
	const char *file;
	uint32_t line;
	struct heat heat;
};

struct annotated_spot {
	const struct frame *frame; /* the innermost at its address */
	struct heat heat;
};

struct annotated_instruction {
	uint64_t address; /* as in the file */
	const char *text;
	const struct frame *frame;  /* the innermost; may be NULL */
	const struct frame *target; /* where a direct jump or call leads; may be NULL */
	struct heat heat;
};

struct annotation {
	const struct function *function;
	struct heat heat;
	VEC(struct annotated_line) lines; /* by file and line */
	VEC(struct annotated_spot) spots; /* by offset */
	VEC(struct annotated_instruction) instructions;
	int code_error; /* why there are none: -ENOENT without the code, or as instruction_list() */
	struct arena texts;
};

/* Zero-initialized, it is empty. */
struct annotations {
	VEC(struct annotation) all; /* the hottest first */
	struct share event;
	bool is_only_inlined; /* so these are the functions that hold it */
};

/*
 * For the functions of that name, in a profile of one event that has PROFILE_ADDRESS, inlined
 * functions and lines. Borrows the analysis. Returns 0 or -ENOMEM.
 */
int annotations_build(struct annotations *out, const struct analysis *analysis,
		      const struct profile *profile, const char *name);
void annotations_deinit(struct annotations *annotations);
