/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Every code object that was mapped, and every place in one that has been asked about. Each place
 * is looked up once. Lookups may come from many threads; adding objects must not overlap with them.
 */
#pragma once

#include "analysis/code/code_source.h"
#include "perfdata/decode.h"

#define KERNEL_OBJECT_PATH "[kernel.kallsyms]"

struct code_table;

/* Borrows recording, which is NULL for records of the running machine, and the strings of opts. */
int code_table_new(const struct recording *recording, const struct symbol_opts *opts,
		   struct code_table **out);
void code_table_free(struct code_table *table);
DEFINE_AUTO(code_table)

/* The source that an MMAP, MMAP2 or KSYMBOL record maps; NULL when out of memory. */
struct code_source *code_table_source_of(struct code_table *table,
					 const struct decoded_record *record);

/* As code_source_program_code(). Like adding an object, it must not overlap with lookups. */
bool code_table_program_code(struct code_table *table, struct code_source *source, uint64_t offset,
			     struct binary_code *out);

/* As code_source_variable(). It must not overlap with lookups either. */
struct code_name code_table_variable(struct code_table *table, struct code_source *source,
				     uint64_t offset, uint64_t distance);

/* For a frame that the table has given: the source of its code, and as code_source_function_code().
 */
struct code_source *code_table_source_of_frame(struct code_table *table, const struct frame *frame);
bool code_table_function_code(struct code_table *table, const struct frame *frame,
			      struct function_code *out);

/* What it took for the vDSO of map records that have no build id; empty if nothing. */
struct build_id code_table_assumed_vdso(const struct code_table *table);

/* For kernel addresses that no record describes. */
struct code_source *code_table_kernel(struct code_table *table);

enum place_want {
	PLACE_INLINES = 1 << 0,
	PLACE_LINES = 1 << 1, /* of those frames; only with PLACE_INLINES */
	PLACE_RULE = 1 << 2,
};

struct code_place {
	const struct frame *frame;	/* the innermost; follow outer for the rest */
	const struct unwind_rule *rule; /* may be NULL */
	bool is_missing;		/* its file was not found, so nothing can be unwound */

	/* What a walk of a stack asks at each step, so that it need not fetch the frames. */
	bool is_inlined;
	bool is_unknown, is_root, is_in_libc; /* of the function that holds the code */
};

/* A NULL source gives the one frame "[unknown]". wants is a set of place_want. 0 or -ENOMEM. */
int code_table_find(struct code_table *table, struct code_source *source, uint64_t offset,
		    unsigned int wants, struct code_place *out);

/* The same for a SOURCE_JIT_MAP. The answer tells for how long the place holds. */
int code_table_find_generated(struct code_table *table, struct code_source *source,
			      struct jit_question question, struct jit_answer *answer,
			      struct code_place *out);

/* Says what was missing for the places that were asked about. */
void code_table_explain(const struct code_table *table, struct warnings *warnings);

/*
 * The rest is for a live table, and must not overlap with lookups.
 */

/* Gives missing files and growing JIT maps another try. Returns whether any answer may change. */
bool code_table_refresh(struct code_table *table);

/* Whether it has taken in enough since it was last emptied to make that worth doing again. */
bool code_table_has_grown(const struct code_table *table);

/*
 * Moves all sources and frames to *old, which is good only for code_table_adopt() and for freeing,
 * and is to be freed whatever the result. Returns 0 or -ENOMEM.
 */
int code_table_empty(struct code_table *table, struct code_table **old);
/* Moves a source back, with what it has loaded. NULL when out of memory. */
struct code_source *code_table_adopt(struct code_table *table, struct code_source *old);
