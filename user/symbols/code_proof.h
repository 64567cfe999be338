/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Rules for code that nothing describes, where its bytes prove them: PLT stubs, start-up code,
 * signal trampolines, assembly, and all of musl.
 *
 * It supposes a frame at an address and follows the instructions from there. The supposition is
 * proved if it leads to a return with the frame exactly undone, or to code that has been proved to
 * have the same frame. So is the frame at the start of a stub, or of a function that is
 * exported or that proved code refers to, unless it leads to a contradiction. What follows from a
 * proved frame is proved too, but not past a call, which may not return.
 */
#pragma once

#include "base/vec.h"
#include "symbols/code_step.h"

struct proved_row {
	uint64_t start, end;
	struct code_frame frame;
	enum frame_kind kind;
	bool is_root_in_child;
};

/* Fill in the first three, and zeros. Its time and memory are bounded: past that, it proves less.
 */
struct code_proof {
	const struct frame_abi *abi;
	uint64_t entry_point;
	struct cursor symbols; /* an ELF symbol table, if any */
	VEC(struct proved_row) rows;
	uint64_t steps;
	/* Called from beyond code that needed no proof, as a static program calls its C library. */
	uint64_t later_functions[256];
	size_t later_count;
};

#define CODE_PROOF_MAX_SIZE (4 * MIB)
/* For less code than this, it is not worth going through the symbols. */
#define CODE_PROOF_SIZE_FOR_SYMBOLS (4 * KIB)

/* Adds rows for code that is loaded at address. Returns 0 or -ENOMEM. */
int code_proof_add(struct code_proof *proof, struct cursor code, uint64_t address, bool is_plt);

void code_proof_rule(const struct code_proof *proof, const struct proved_row *row,
		     struct frame_rule *out);

/* The first sigreturn system call of 64-bit code, and its size. NULL if there is none. */
const char *code_find_sigreturn(const struct frame_abi *abi, struct cursor code, size_t *size);
