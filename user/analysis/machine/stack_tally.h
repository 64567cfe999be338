/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Why stacks that BPF has not unwound seem to end where they do, and what would make them whole. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/warnings.h"

enum stack_end {
	STACK_AT_ROOT,
	/* Of those that the kernel took by frame pointers. */
	STACK_NO_FRAME_POINTER,
	STACK_NO_FRAME_POINTER_32, /* in a 32-bit program */
	STACK_NO_FRAME_POINTER_JIT,
	STACK_AT_FRAME_LIMIT,
	STACK_AT_CALL_LIMIT, /* of `--call-graph lbr` */
	/* Of those that were unwound from a copy. */
	STACK_IN_JIT,
	STACK_PAST_COPY,
	STACK_PAST_LARGEST_COPY,
	STACK_NOT_COPIED, /* the copy is smaller than was asked for, and than the stack */
	STACK_IN_MISSING_FILE,
	STACK_NO_TABLE,
	STACK_32_BIT,
	STACK_END_COUNT,
};

/* A stack that says nothing about its program, such as one in an unknown map, is not counted. */
struct stack_tally {
	uint64_t ends[STACK_END_COUNT];
};

void stack_tally_add(struct stack_tally *tally, const struct stack_tally *more);

/* Adds a warning for each cause that cuts a good part of the stacks. has_bpf is of the recorder. */
void stack_tally_explain(const struct stack_tally *tally, bool has_bpf, struct warnings *warnings);
