/* SPDX-License-Identifier: GPL-2.0-or-later */
/* For the resolver's own files: its state, and from an address to a frame through its cache. */
#pragma once

#include "analysis/machine/resolver.h"
#include "analysis/machine/weave.h"

#ifdef TINY_CACHES
#define CACHE_BITS 5
#define TASK_CACHE_SIZE 3
#else
#define CACHE_BITS 14
#define TASK_CACHE_SIZE 15000 /* so that a resolver fits one huge page */
#endif
#define CACHE_LINE 64

struct cached_place {
	const struct address_space *space;
	uint64_t address, first_ns, last_ns;
	uint32_t generation, wants;
	struct code_place place;
};

struct cached_task {
	uint32_t pid, tid;
	uint64_t generation, first_ns, last_ns;
	const struct machine_task *task;
	const struct address_space *space;
	char comm[COMM_SIZE];
};

struct resolver {
	const struct machine *machine;
	struct resolver_opts opts;
	const struct unwind_arch *arch;
	unsigned int sp_register, fp_register; /* DWARF numbers */
	bool is_own_arch;
	struct stack_tally tally;
	struct ending_tally endings;
	struct address_space nothing; /* for addresses of unknown tasks, guests and hypervisors */

	/* Of the sample in hand. */
	struct stack stack;
	uint64_t time;
	uint32_t generation;
	unsigned int wants;
	bool with_inlines;

	_Alignas(CACHE_LINE) struct cached_place cache[1 << CACHE_BITS];
	struct cached_task tasks[TASK_CACHE_SIZE];
	struct weave weave;
};

/* Fills the slot. */
const struct code_place *resolver_look_up(struct resolver *resolver,
					  const struct address_space *space, uint64_t address,
					  struct cached_place *slot);

static inline struct cached_place *
resolver_slot(struct resolver *resolver, const struct address_space *space, uint64_t address)
{
	uint64_t hash = (address ^ (uintptr_t)space << 16) * 0x9e3779b97f4a7c15ULL;

	return &resolver->cache[hash >> (64 - CACHE_BITS)];
}

/* NULL when out of memory. */
static inline const struct code_place *
resolver_place(struct resolver *resolver, const struct address_space *space, uint64_t address)
{
	struct cached_place *slot = resolver_slot(resolver, space, address);
	/* A rule that is not wanted does no harm. */
	unsigned int differences =
		(slot->wants ^ resolver->wants) & (resolver->wants | ~PLACE_RULE);

	if (likely(slot->address == address && slot->space == space &&
		   resolver->time >= slot->first_ns && resolver->time <= slot->last_ns &&
		   slot->generation == resolver->generation && !differences))
		return &slot->place;
	return resolver_look_up(resolver, space, address, slot);
}

static inline const struct code_place *resolver_push(struct resolver *resolver,
						     const struct address_space *space,
						     uint64_t address, bool is_return)
{
	const struct code_place *place = resolver_place(resolver, space, address - is_return);
	const struct frame *frame;

	if (!place)
		return NULL;
	/* Whoever wants the stack is about to read it. */
	__builtin_prefetch(place->frame);
	for (frame = place->frame; place->is_inlined && frame->outer; frame = frame->outer)
		if (resolver->with_inlines &&
		    vec_push(&resolver->stack, (struct stack_entry){ frame, address, is_return }))
			return NULL;
	return vec_push(&resolver->stack, (struct stack_entry){ frame, address, is_return })
		       ? NULL
		       : place;
}
