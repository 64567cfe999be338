// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/machine/chain_shape.h"

#include "analysis/code/known_names.h"
#include "base/clock.h"

/* A record holds 64 KiB at most, the kernel's frames and a tracepoint's fields included. */
#define LARGEST_STACK_COPY (60 * KIB)
/* The scan that finds sleeping threads takes some time, around the start of tracing. */
#define ATTACH_NS (100 * NS_PER_MS)

static bool ends_in_jit(const struct chain_shape *shape)
{
	return shape->last->function->object->kind == CODE_JIT;
}

/* A 64-bit program has at least its vDSO above 4 GiB. */
bool space_is_32_bit(const struct address_space *space)
{
	return space->highest_end && space->highest_end <= 4 * GIB;
}

/*
 * Code without frame pointers gives its own address and then nothing, or nonsense. A stack that
 * short is whole only if it shows where the thread began, which in a stripped C library has no
 * name.
 */
static bool is_cut_short(const struct chain_shape *shape)
{
	if (shape->has_root || shape->known > 2)
		return false;
	return shape->known < 2 || !shape->ends_in_libc || shape->starts_in_libc;
}

/* Of a thread that is found asleep, only the user address is in reach, whatever its code. */
bool chain_shape_was_asleep(const struct chain_shape *shape, const struct decoded_record *record,
			    uint64_t start_ns)
{
	return record->event->is_off_cpu && shape->length == 1 &&
	       (record->event->attr.exclude_callchain_user ||
		record->time - record->period <= start_ns + ATTACH_NS);
}

enum stack_end chain_shape_judge(const struct decoded_record *record,
				 const struct address_space *user, const struct chain_shape *shape)
{
	/* Processors have room for 8, 16 or 32 calls. */
	if (record->call_count)
		return shape->has_root || record->call_count < 8 ||
				       record->call_count & (record->call_count - 1)
			       ? STACK_AT_ROOT
			       : STACK_AT_CALL_LIMIT;
	/* The kernel's frames and the two marks may count towards its limit. */
	if (!shape->has_root && !shape->ends_in_libc && shape->known == shape->length &&
	    record->callchain_length >=
		    (uint32_t)(record->event->attr.sample_max_stack ?: PERF_MAX_STACK_DEPTH))
		return STACK_AT_FRAME_LIMIT;
	if (!is_cut_short(shape))
		return STACK_AT_ROOT;
	if (ends_in_jit(shape))
		return STACK_NO_FRAME_POINTER_JIT;
	return space_is_32_bit(user) ? STACK_NO_FRAME_POINTER_32 : STACK_NO_FRAME_POINTER;
}

enum stack_end chain_shape_judge_unwound(const struct decoded_record *record,
					 const struct chain_shape *shape, enum unwind_result result,
					 bool lacks_file)
{
	/* Generated code may have a zero where a frame pointer should lead to its caller. */
	if (shape->has_root || (result == UNWIND_OUTERMOST && !ends_in_jit(shape)))
		return STACK_AT_ROOT;
	if (lacks_file)
		return STACK_IN_MISSING_FILE;
	if (result == UNWIND_OUT_OF_STACK && record->user_stack_size >= LARGEST_STACK_COPY)
		return STACK_PAST_LARGEST_COPY;
	if (result == UNWIND_OUT_OF_STACK &&
	    record->user_stack_size >= record->event->attr.sample_stack_user)
		return STACK_PAST_COPY;
	if (ends_in_jit(shape))
		return STACK_IN_JIT;
	/* The loader's entry point has no unwind table, and when stripped no name. */
	if (known_names_is_loader(shape->last->function->object->name))
		return STACK_AT_ROOT;
	return result == UNWIND_OUT_OF_STACK ? STACK_NOT_COPIED : STACK_NO_TABLE;
}
