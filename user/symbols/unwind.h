/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Steps from a frame to its caller in a copy of registers and stack. A rule is compiled once for
 * each address, and is then immutable and independent of its file.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "symbols/unwind_info.h"

#define UNWIND_REGISTERS FRAME_REGISTERS

struct unwind_arch;
struct unwind_rule;

/* name is as `uname -m` prints it. NULL unless it is x86-64 or arm64. */
const struct unwind_arch *unwind_arch_find(const char *name);
/* The same machine running 32-bit code. NULL unless it is x86-64. */
const struct unwind_arch *unwind_arch_32_bit(const struct unwind_arch *arch);

/* Never NULL: if info is, or tells nothing of address, the rule gives UNWIND_NO_RULE. */
const struct unwind_rule *unwind_rule_compile(struct unwind_info *info, uint64_t address,
					      struct arena *arena);

struct unwind_state {
	const struct unwind_arch *arch;
	uint64_t pc;
	bool pc_is_return;		      /* pc follows a call, rather than being interrupted */
	uint64_t registers[UNWIND_REGISTERS]; /* by DWARF number */
	uint32_t known;			      /* a bit for each */
	const char *stack;
	uint64_t stack_start, stack_size;
};

/*
 * values and mask are a sample's user registers and attr.sample_regs_user. Borrows stack, which was
 * copied from the stack pointer up. False if the program counter or stack pointer is missing.
 */
bool unwind_start(struct unwind_state *state, const struct unwind_arch *arch,
		  const uint64_t *values, uint64_t mask, const void *stack, size_t stack_size);

enum unwind_result {
	UNWIND_STEPPED,
	UNWIND_OUTERMOST,
	UNWIND_OUT_OF_STACK, /* the caller is beyond what was copied */
	UNWIND_NO_RULE,	     /* the code is in a file, which does not tell how to leave it */
	UNWIND_STUCK,
};

/*
 * A NULL rule follows the frame pointer, as suits JIT code. Only UNWIND_STEPPED leaves state
 * usable, and UNWIND_NO_RULE leaves it as it was.
 */
enum unwind_result unwind_step(struct unwind_state *state, const struct unwind_rule *rule);
