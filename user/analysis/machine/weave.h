/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Puts a sample's Python and Java frames in their places among its native ones. */
#pragma once

#include "analysis/code/runtime_code.h"
#include "analysis/machine/event.h"

#define WEAVE_CACHE_BITS 11

struct stack {
	struct stack_entry *items; /* innermost first */
	size_t count, capacity;
};

/* The frames that one native frame runs. */
struct weave_run {
	uint32_t first, end; /* among the record's */
	uint32_t host;	     /* among the native user frames; their count for one beyond a cut */
	bool replaces_host;
};

/* Zero-initialize it, and set the first two. */
struct weave {
	struct runtime_code *code;
	bool shows_interpreter;

	VEC(uint32_t) natives; /* where each native user frame starts in the stack, and one more */
	VEC(struct weave_run) runs;
	struct stack woven;
	struct {
		uint64_t id;
		uint32_t position, generation;
		const struct runtime_place *place;
	} cache[1 << WEAVE_CACHE_BITS];
};

void weave_deinit(struct weave *weave);

/*
 * Rewrites the stack, and the event's ending if the runtime's frames are cut. `generation` is the
 * machine's. Returns 0 or -ENOMEM.
 */
int weave_stack(struct weave *weave, uint32_t generation, struct trace_event *event,
		struct stack *stack);
