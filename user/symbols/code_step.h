/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What one instruction does to its function's frame, and where control goes next. It knows the
 * instructions of plain compiled code, and stops at any other. libcapstone would take longer to
 * load than libc's whole table takes to compile.
 */
#pragma once

#include "base/cursor.h"
#include "symbols/frame_rule.h"

#define CODE_UNKNOWN INT32_MIN
#define CODE_IN_PLACE 0 /* the register still has its caller's value */

enum {
	CODE_SP,
	CODE_FP,
	CODE_POINTERS
};
enum {
	CODE_SAVED_RETURN,
	CODE_SAVED_FP,
	CODE_SAVED_BASE,
	CODE_SAVED
};

/* All are offsets from the CFA, or CODE_UNKNOWN. */
struct code_frame {
	int32_t pointers[CODE_POINTERS]; /* where they point */
	int32_t saved[CODE_SAVED];	 /* where the caller's value is, or CODE_IN_PLACE */
};

enum code_flow {
	CODE_NEXT,
	CODE_BRANCH, /* to the target, or the next */
	CODE_CALL,
	CODE_JUMP,
	CODE_RETURN,
	CODE_STOP, /* it traps, or is not understood */
};

struct code_step {
	enum code_flow flow;
	unsigned int length; /* 0 if it is not understood */
	uint64_t target;     /* 0 if it is computed; with CODE_NEXT, an address that it takes */
};

/* Each decodes the instruction at the cursor, which is at address, and applies it to frame. */
struct code_step code_step_x86(const struct frame_abi *abi, struct cursor in, uint64_t address,
			       struct code_frame *frame);
struct code_step code_step_arm64(const struct frame_abi *abi, struct cursor in, uint64_t address,
				 struct code_frame *frame);

/* For those two. Registers have their DWARF numbers. */
void code_frame_clobber(struct code_frame *frame, const struct frame_abi *abi, unsigned int target);
void code_frame_move(struct code_frame *frame, const struct frame_abi *abi, unsigned int target,
		     unsigned int source, int64_t addend);
void code_frame_store(struct code_frame *frame, const struct frame_abi *abi, unsigned int source,
		      unsigned int base, int64_t offset);
void code_frame_load(struct code_frame *frame, const struct frame_abi *abi, unsigned int target,
		     unsigned int base, int64_t offset);
