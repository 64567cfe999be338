/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Samples added up by distinct stack. Memory follows the stacks, and no two are ever merged. */
#pragma once

#include "analysis/machine/container_map.h"
#include "analysis/stream/analysis.h"
#include "base/intern.h"

/* What tells stacks apart, beside their event and functions. */
enum profile_detail {
	PROFILE_COMM = 1 << 0,
	PROFILE_PID = 1 << 1,
	PROFILE_TID = 1 << 2,
	PROFILE_CPU = 1 << 3,
	PROFILE_ADDRESS = 1 << 4, /* without it, each frame is its function's `whole` */
	PROFILE_CONTAINER = 1 << 5,
	PROFILE_ASKER = 1 << 6,
};

/* A detail that was not asked for is zero. */
struct profile_key {
	uint32_t event; /* attr_entry.index */
	uint32_t pid, tid, cpu;
	char comm[COMM_SIZE];
	uint64_t asker;		    /* of a wait: the index of the frame that asked for it */
	const struct argv *command; /* with PROFILE_PID; may be NULL */
	const char *container;	    /* its name, or else its id; NULL for none */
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
	const struct container_map *containers; /* while it is being filled */
};

void profile_init(struct profile *profile, unsigned int details);
void profile_deinit(struct profile *profile);

/* Adds every selected sample of a recording, in parallel. */
int profile_add_all(struct profile *profile, struct analysis *analysis,
		    const struct resolver_opts *resolve, struct error *err);

/* Fails, with a name that is like it, unless some stack has that function. */
int profile_check_function(const struct profile *profile, const char *name, struct error *err);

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
