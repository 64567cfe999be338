/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What bpf/graph.bpf.c and `hytrace graph` share. The root is the function that the user named. */
#pragma once

#include "hytrace/config.h"

/* Open calls of one thread, the root's among them. A power of two. */
#define HY_GRAPH_MAX_FRAMES 64
/* Threads that are inside the root at once. */
#define HY_GRAPH_MAX_OWNERS 4096
/* Of arguments: six registers, and on x86-64 two words of the stack. */
#define HY_GRAPH_WORDS 8
#define HY_GRAPH_TRAMPOLINES 3
#define HY_GRAPH_RING_SIZE (16 << 20)
#define HY_GRAPH_CODE_SIZE 16384

/* A hook's cookie is the number of its function, with these. */
#define HY_GRAPH_IS_ROOT (1ULL << 32)
#define HY_GRAPH_IS_OPAQUE (1ULL << 33) /* what it calls is not shown */

struct hy_graph_config {
	/* What a return probe puts in the place of a return address. 0 for no more. */
	__u64 trampolines[HY_GRAPH_TRAMPOLINES];
	struct hy_preemption preemption;
	__u32 max_depth;
	__u8 returns_have_sp;
	__u8 whole_machine;
};

struct hy_graph_control {
	__u32 is_on;
	__u64 lost_roots;
	__u64 lost_callees;   /* beneath roots that were not lost */
	__u64 unplaced_roots; /* left out, since they came in an interrupt of no known kind */
};

enum hy_graph_context {
	HY_GRAPH_TASK,
	HY_GRAPH_SOFTIRQ,
	HY_GRAPH_HARDIRQ,
	HY_GRAPH_OTHER_INTERRUPT,
};

enum hy_graph_kind {
	HY_GRAPH_ENTRY,
	HY_GRAPH_RETURN,
	HY_GRAPH_OVER,	     /* the root has returned unseen */
	HY_GRAPH_THREAD_END, /* with the root still open */
};

/* Who called the root. In an interrupt that is a bystander, whose ids are 0 unless it is traced. */
struct hy_graph_caller {
	__u64 lost_roots; /* of all callers, so far */
	__u32 pid, tid, cpu, context;
	char comm[16];
};

/* A return ends after its first word, the result. Only the root's entry has a caller. */
struct hy_graph_record {
	__u64 owner; /* the thread, or in an interrupt the CPU and the context */
	__u64 time_ns;
	__u32 function;
	__u32 lost; /* calls beneath this root, so far */
	__u32 kind;
	__u32 depth; /* 0 for the root */
	__u64 words[HY_GRAPH_WORDS];
	struct hy_graph_caller caller;
};

_Static_assert(sizeof(struct hy_graph_record) == 136, "no padding");
