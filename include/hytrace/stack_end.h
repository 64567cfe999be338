/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How a user stack that BPF has unwound ends. It is stored in recordings, so never renumber it. */
#pragma once

enum hy_stack_end {
	HY_STACK_UNTOLD, /* BPF has not unwound it, or the sample has none */
	HY_STACK_WHOLE,
	/*
	 * It goes on in the sample's registers and copy of the stack. If the call chain has user
	 * frames, the registers are those of the last one's caller, and only the program counter
	 * (a return address), the stack pointer and the frame pointer hold.
	 */
	HY_STACK_IN_COPY,
	/* The rest are cut, at the last frame. */
	HY_STACK_NO_RULE,    /* its file has no unwind information for it */
	HY_STACK_TOO_DEEP,   /* there are more than HY_MAX_USER_FRAMES */
	HY_STACK_UNREADABLE, /* the stack is not in memory there */
	HY_STACK_ASTRAY,     /* its rule, or its frame pointer, leads to no code */
	HY_STACK_ENDS,
};

#define HY_MAX_USER_FRAMES 1024

/* In bits of a sample's `misc` that perf does not use. */
#define HY_STACK_END_SHIFT 8
#define HY_STACK_END_OF(misc) ((misc) >> HY_STACK_END_SHIFT & 7)
