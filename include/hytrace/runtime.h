/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the recorder tells BPF about a file that holds a runtime, and what BPF sends back. */
#pragma once

#include "hytrace/hotspot.h"
#include "hytrace/python.h"
#include "hytrace/runtime_frame.h"

/* Different ones. A runtime's number is its index plus one. */
#define HY_MAX_RUNTIMES 128
#define HY_RUNTIME_SEGMENTS 4
#define HY_MESSAGES_SIZE (2 << 20)

/* Of code, which ends at `end` in the file. Its address as linked is `shift` more than that. */
struct hy_code_segment {
	__u64 end, shift;
};

/* Addresses in it are as linked. */
struct hy_runtime {
	__u64 language;
	struct hy_code_segment segments[HY_RUNTIME_SEGMENTS];
	union {
		struct hy_python python;
		struct hy_hotspot hotspot;
	};
};

struct hy_runtimes {
	__u64 seed;  /* of ids: random, so that no target can choose another's */
	__u64 epoch; /* when the recorder changes it, BPF tells of every id again */
	struct hy_runtime all[HY_MAX_RUNTIMES];
	struct hy_jvm jvms[HY_JVMS];
};

/* Starts what BPF sends when it meets an id for the first time. The runtime's own part follows. */
struct hy_message {
	__u64 id;
	__u64 base;	/* where the process has loaded the runtime, less where it was linked */
	__u32 pid, tid; /* as the recorder knows them */
	__u16 language;
	__u16 runtime; /* its number; 0 if no stack of the thread has gone through its file */
	__u32 kind;    /* the runtime's own */
};

/* A kind that any runtime may send, with id 0 and a struct hy_thread_question. */
#define HY_MESSAGE_THREAD 0xffffffff

/* Asks for the name that the runtime, but not the kernel, knows a thread by. */
struct hy_thread_question {
	__u64 serial, time_ns;
	__u64 object; /* the runtime's for that thread */
	__u64 inner_tid;
	char comm[16];
};
