/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Steps from a frame to its caller in a copy of registers and stack. libdw interprets the call
 * frame information once for each address; the rule that results is immutable and needs no library.
 */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"

#define UNWIND_REGISTERS 32

struct unwind_arch;
struct unwind_rule;

/* name is as `uname -m` prints it. NULL unless it is x86-64 or arm64. */
const struct unwind_arch *unwind_arch_find(const char *name);

/* NULL if cfi does not cover address, or memory has run out. */
const struct unwind_rule *unwind_rule_compile(Dwarf_CFI *cfi, uint64_t address,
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
	UNWIND_STUCK,
};

/*
 * A NULL rule follows the frame pointer, as suits JIT code. Only UNWIND_STEPPED leaves state
 * usable.
 */
enum unwind_result unwind_step(struct unwind_state *state, const struct unwind_rule *rule);
