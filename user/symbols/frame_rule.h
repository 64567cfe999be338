/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * How to get from a frame to its caller's, in full: what every source of unwind information is
 * turned into, and what both BPF's tables and the rules for copied stacks are made from. The CFA is
 * the stack pointer as it was before the call.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "hytrace/go_switch.h"

#define FRAME_REGISTERS 32

/* Registers have the DWARF numbers of the 64-bit architecture, also in 32-bit code. */
struct frame_abi {
	uint16_t machine; /* EM_... */
	uint8_t word_size;
	uint8_t sp, fp, base; /* base is what BPF tracks beside those two */
	uint8_t return_column;
	bool calls_push; /* the return address, rather than leave it in a register */
};

/* NULL unless machine is x86-64, i386 or arm64. */
const struct frame_abi *frame_abi_find(unsigned int machine);
/* The register that a file means by number. FRAME_REGISTERS if it is none of ours. */
unsigned int frame_abi_register(const struct frame_abi *abi, uint64_t number);

enum frame_how {
	FRAME_SAME,
	FRAME_UNDEFINED,
	FRAME_AT_CFA,	     /* saved at the CFA plus offset */
	FRAME_IS_CFA,	     /* is the CFA plus offset */
	FRAME_IS_REGISTER,   /* is register `base` plus offset */
	FRAME_AT_EXPRESSION, /* saved at the address that it gives */
	FRAME_IS_EXPRESSION,
};

struct frame_value {
	uint8_t how, base;
	uint16_t expression_size;
	union {
		int64_t offset;
		const char *expression; /* in DWARF's encoding */
	};
};

/* Only FRAME_DESCRIBED uses the registers of its rule. */
enum frame_kind {
	FRAME_UNKNOWN,
	FRAME_DESCRIBED,
	FRAME_ROOT,
	FRAME_BY_POINTER,    /* the code keeps a frame pointer, and nothing tells more */
	FRAME_KERNEL_SIGNAL, /* the kernel's 64-bit signal frame is at the stack pointer */
	FRAME_GO_SWITCH,     /* the caller is on another stack, which `go` leads to */
};

struct frame_rule {
	uint8_t kind, return_column;
	bool is_signal;	       /* the caller was interrupted, and made no call */
	bool is_root_in_child; /* there is no caller if register 0, the result of clone, is 0 */
	struct frame_value cfa, registers[FRAME_REGISTERS];
	struct hy_go_switch go;
};

/* The rule at a function's first instruction. */
void frame_rule_init(struct frame_rule *rule, const struct frame_abi *abi);
/* Leaves only the stack and frame pointers, the base register and the return address. */
void frame_rule_lose_untracked(struct frame_rule *rule, const struct frame_abi *abi);

/* Takes a rule that holds from start up to end. A result other than 0 ends the walk. */
typedef int frame_visit_fn(void *context, uint64_t start, uint64_t end,
			   const struct frame_rule *rule);

/* A walk over the rules that hold between two addresses, in order. */
struct frame_walk {
	uint64_t start, end;
	frame_visit_fn *visit;
	void *context;
};

/* Passes on the part that the walk asks for. */
static inline int frame_walk_visit(const struct frame_walk *walk, uint64_t start, uint64_t end,
				   const struct frame_rule *rule)
{
	start = start > walk->start ? start : walk->start;
	end = end < walk->end ? end : walk->end;
	return start < end ? walk->visit(walk->context, start, end, rule) : 0;
}
