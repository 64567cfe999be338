/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Frames of a runtime's own language, which end a sample. They are stored in recordings, so never
 * renumber anything here.
 */
#pragma once

#ifndef __bpf__
#include <linux/types.h>
#endif

enum hy_language {
	HY_PYTHON,
	HY_JAVA,
	HY_LANGUAGES,
};

/* In a bit of `misc` that perf does not use: frames follow the last of the sample's fields. */
#define HY_MISC_RUNTIME_FRAMES (1 << 11)
#define HY_MAX_RUNTIME_FRAMES 1024

/* Other ids have the top bit set, and an entry in the recording's names. */
enum hy_fixed_id {
	HY_ID_UNKNOWN,
	HY_ID_GIL_WAIT, /* no function, but what the thread is doing */
};

#define HY_ID_OF(hash) ((hash) | 1ULL << 63)

/* Readers then look for the interpreter's loop by its name. */
#define HY_HOST_UNKNOWN 0xffff

enum hy_frame_flag {
	HY_FRAME_ENDS_RUN = 1 << 0,
	HY_FRAME_LACKS_CALLERS = 1 << 1, /* they could not be read, so the stack is cut here */
};

/*
 * Innermost first. A frame's host is the native frame that runs it. The frames of one host are a
 * run, which takes the host's place. The last of a run says so, and only its `host` counts.
 */
struct hy_runtime_frame {
	__u64 id;
	__u32 position; /* in the function's bytecode */
	__u16 host;	/* its index in the user part of the call chain */
	__u8 language, flags;
};

_Static_assert(sizeof(struct hy_runtime_frame) == 16, "stored");
