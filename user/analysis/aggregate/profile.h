/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Samples added up by distinct stack. Memory follows the stacks, and no two are ever merged. */
#pragma once

#include "analysis/stream/analysis.h"
#include "base/intern.h"

/* What tells stacks apart, beside their event and functions. */
enum profile_detail {
	PROFILE_COMM = 1 << 0,
	PROFILE_PID = 1 << 1,
	PROFILE_TID = 1 << 2,
	PROFILE_CPU = 1 << 3,
	PROFILE_ADDRESS = 1 << 4, /* without it, each frame is its function's `whole` */
};

/* A detail that was not asked for is zero. */
struct profile_key {
	uint32_t event; /* attr_entry.index */
	uint32_t pid, tid, cpu;
	char comm[COMM_SIZE];
	const struct argv *command; /* with PROFILE_PID; may be NULL */
};

/* Lives in the profile, and stays put. */
struct profile_stack {
	uint64_t samples, period;
	struct profile_key key;
	const struct frame *frames[]; /* innermost first */
};

struct profile {
	unsigned int details;
	struct intern stacks;
	struct buf key;
};

void profile_init(struct profile *profile, unsigned int details);
void profile_deinit(struct profile *profile);

/* Adds every selected sample of a recording, in parallel. */
int profile_add_all(struct profile *profile, struct analysis *analysis,
		    const struct resolver_opts *resolve, struct error *err);

static inline size_t profile_count(const struct profile *profile)
{
	return profile->stacks.entries.count;
}

/* In no particular order. */
static inline const struct profile_stack *profile_at(const struct profile *profile, size_t index)
{
	return (const struct profile_stack *)profile->stacks.entries.items[index]->value;
}

static inline size_t profile_stack_depth(const struct profile_stack *stack)
{
	const struct intern_entry *entry = (const struct intern_entry *)stack - 1;

	return (entry->key_size - sizeof(stack->key)) / sizeof(*stack->frames);
}
