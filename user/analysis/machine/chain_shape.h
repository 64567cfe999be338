/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Guesses why a stack of frame pointers, or one from `--call-graph dwarf`, ends where it does. */
#pragma once

#include "analysis/machine/machine.h"
#include "analysis/machine/stack_tally.h"

/* What the user part of a stack has shown so far. */
struct chain_shape {
	size_t length, known;
	bool has_root, starts_known, starts_in_libc, ends_in_libc;
	const struct frame *last; /* the outermost that lies in a map */
};

static inline void chain_shape_add(struct chain_shape *shape, const struct code_place *place)
{
	shape->length++;
	if (place->is_unknown)
		return;
	if (!shape->known++) {
		shape->starts_known = shape->length == 1;
		shape->starts_in_libc = place->is_in_libc;
	}
	shape->ends_in_libc = place->is_in_libc;
	shape->has_root |= place->is_root;
	shape->last = place->frame;
}

bool space_is_32_bit(const struct address_space *space);

/* start_ns is that of tracing. */
bool chain_shape_was_asleep(const struct chain_shape *shape, const struct decoded_record *record,
			    uint64_t start_ns);

/* These two need a shape that has a known frame. */
enum stack_end chain_shape_judge(const struct decoded_record *record,
				 const struct address_space *user, const struct chain_shape *shape);
/* result is UNWIND_STEPPED if there was nothing to take the next step by. */
enum stack_end chain_shape_judge_unwound(const struct decoded_record *record,
					 const struct chain_shape *shape, enum unwind_result result,
					 bool lacks_file);
