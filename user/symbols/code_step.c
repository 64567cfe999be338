// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/code_step.h"

#define MAX_FRAME_SIZE (1 << 24)

static int32_t *pointer_of(struct code_frame *frame, const struct frame_abi *abi,
			   unsigned int number)
{
	if (number == abi->sp)
		return &frame->pointers[CODE_SP];
	return number == abi->fp ? &frame->pointers[CODE_FP] : NULL;
}

static int32_t *saved_of(struct code_frame *frame, const struct frame_abi *abi, unsigned int number)
{
	if (number == abi->return_column)
		return &frame->saved[CODE_SAVED_RETURN];
	if (number == abi->fp)
		return &frame->saved[CODE_SAVED_FP];
	return number == abi->base ? &frame->saved[CODE_SAVED_BASE] : NULL;
}

static int32_t locate(struct code_frame *frame, const struct frame_abi *abi, unsigned int base,
		      int64_t offset)
{
	const int32_t *pointer = pointer_of(frame, abi, base);

	if (!pointer || *pointer == CODE_UNKNOWN)
		return CODE_UNKNOWN;
	offset += *pointer;
	return offset > -MAX_FRAME_SIZE && offset < MAX_FRAME_SIZE ? (int32_t)offset : CODE_UNKNOWN;
}

void code_frame_clobber(struct code_frame *frame, const struct frame_abi *abi, unsigned int target)
{
	int32_t *pointer = pointer_of(frame, abi, target), *saved = saved_of(frame, abi, target);

	if (pointer)
		*pointer = CODE_UNKNOWN;
	if (saved && *saved == CODE_IN_PLACE)
		*saved = CODE_UNKNOWN;
}

void code_frame_move(struct code_frame *frame, const struct frame_abi *abi, unsigned int target,
		     unsigned int source, int64_t addend)
{
	int32_t *pointer = pointer_of(frame, abi, target);
	int32_t place = locate(frame, abi, source, addend);

	code_frame_clobber(frame, abi, target);
	/* Elsewhere than at its saved self, the frame pointer is a variable like any other. */
	if (pointer && (target == abi->sp || place == frame->saved[CODE_SAVED_FP]))
		*pointer = place;
}

void code_frame_store(struct code_frame *frame, const struct frame_abi *abi, unsigned int source,
		      unsigned int base, int64_t offset)
{
	int32_t *saved = saved_of(frame, abi, source), place = locate(frame, abi, base, offset);

	if (saved && *saved == CODE_IN_PLACE && place != CODE_UNKNOWN && place < 0)
		*saved = place;
}

void code_frame_load(struct code_frame *frame, const struct frame_abi *abi, unsigned int target,
		     unsigned int base, int64_t offset)
{
	int32_t *saved = saved_of(frame, abi, target), place = locate(frame, abi, base, offset);

	code_frame_clobber(frame, abi, target);
	if (saved && place != CODE_UNKNOWN && *saved == place)
		*saved = CODE_IN_PLACE;
}
