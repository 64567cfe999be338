/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * How to get from a thread's own stack back to the goroutine that Go's runtime has left to run
 * there. In the runtime's terms, a g is a goroutine, an m is a thread, and its curg is the g that
 * it runs.
 */
#pragma once

#ifndef __bpf__
#include <linux/types.h>
#endif

/* Offsets in a g of x86-64. A file gets these rules only if its code uses the same. */
#define HY_GO_STACK_END 0x08
#define HY_GO_M 0x30
#define HY_GO_SAVED_SP 0x38
#define HY_GO_SAVED_PC 0x40

enum hy_go_way {
	/* curg has saved the stack pointer of the function that switched. */
	HY_GO_BY_SAVED_FRAME,
	/* curg has saved the state of that function's caller. Without a curg, there is no caller.
	 */
	HY_GO_BY_SAVED_CALLER,
	/*
	 * The frame holds a g, and how far below the end of its stack, which may move, the
	 * function's stack pointer was. If the g is 0, the second is that stack pointer itself.
	 */
	HY_GO_BY_DEPTH,
};

struct hy_go_switch {
	__s32 current_at; /* the current g, from the thread pointer */
	__u32 curg_at;	  /* in an m */
	__u8 way;
	__u8 frame_size;     /* between the function's stack pointer and its return address */
	__u8 g_at, depth_at; /* from the stack pointer */
};
