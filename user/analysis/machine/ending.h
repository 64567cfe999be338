/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Whether a user stack is whole or cut, and why. That is known only under `--call-graph auto`; for
 * other stacks, stack_tally.h makes a guess.
 */
#pragma once

#include "analysis/code/frame.h"
#include "base/intern.h"
#include "base/vec.h"
#include "base/warnings.h"
#include "hytrace/stack_end.h"

enum ending {
	ENDING_UNTOLD, /* also of a sample that has no user stack */
	ENDING_WHOLE,
	/* The rest are cut. */
	ENDING_NO_RULE,
	ENDING_TOO_DEEP,
	ENDING_UNREADABLE,
	ENDING_ASTRAY,
	ENDING_IN_JIT,
	ENDING_PAST_COPY,
	ENDING_MISSING_FILE,
	ENDING_ASLEEP,
	ENDING_VIRTUAL_THREAD,
	ENDING_COUNT,
};

static inline bool ending_is_cut(enum ending ending)
{
	return ending > ENDING_WHOLE;
}

/* What the recorder's word means, unless that is HY_STACK_IN_COPY. */
enum ending ending_of(enum hy_stack_end end);

/* As JSON has it. */
const char *ending_name(enum ending ending);

/* "[cut]", which pictures draw as the root of every cut stack. */
extern const struct function cut_mark;

/* Zero-initialized, it is empty. */
struct ending_tally {
	uint64_t counts[ENDING_COUNT];
	struct intern cuts;
};

/* The stacks that were cut in one file, for one reason. */
struct cut {
	uint64_t count;
	const char
		*path; /* a code_object's; NULL for generated code, and where nothing is mapped */
	uint64_t ending;
};

struct cut_list {
	struct cut *items;
	size_t count, capacity;
};

void ending_tally_deinit(struct ending_tally *tally);

/* These return 0 or -ENOMEM. */

/* last holds the outermost frame, and must outlive the tally. */
int ending_tally_count(struct ending_tally *tally, enum ending ending,
		       const struct code_object *last);
int ending_tally_add(struct ending_tally *tally, const struct ending_tally *more);
/* The most frequent first. Deinitialize out whatever the result. */
int ending_tally_list(const struct ending_tally *tally, struct cut_list *out);

static inline void cut_list_deinit(struct cut_list *list)
{
	vec_deinit(list);
}

/* How many stacks are known to be either whole or cut. */
uint64_t ending_tally_told(const struct ending_tally *tally);

/* Adds a warning for each reason that cuts more than a few stacks, and names the files. */
void ending_tally_explain(const struct ending_tally *tally, struct warnings *warnings);
