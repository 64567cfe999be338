/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where one build of CPython keeps its frames, and what BPF sends of a code object. */
#pragma once

#ifndef __bpf__
#include <linux/types.h>
#endif

/* BPF reads this much of each. */
#define HY_PYTHON_FRAME_SIZE 112
#define HY_PYTHON_CODE_SIZE 144

/* The same in every version. */
#define HY_PYTHON_TYPE_AT 8
#define HY_PYTHON_LENGTH_AT 16
#define HY_PYTHON_BYTES_AT 32
#define HY_PYTHON_STRING_STATE_AT 32
#define HY_PYTHON_STRING_WIDTH(state) ((state) >> 2 & 7)
#define HY_PYTHON_STRING_IS_COMPACT 0x20
#define HY_PYTHON_STRING_IS_ASCII 0x40
#define HY_PYTHON_NEXT_THREAD_AT 8
/* The owner of the frame that an evaluation loop keeps on the C stack, from 3.12 on. */
#define HY_PYTHON_OWNED_BY_LOOP 3

/* What names a code object. */
enum hy_python_part {
	HY_PYTHON_NAME,
	HY_PYTHON_FILE,
	HY_PYTHON_LINES,
	HY_PYTHON_PARTS,
};

/* The 16-bit fields are offsets. */
struct hy_python {
	__u64 state, state_size; /* _PyRuntime */
	__u64 code_type;
	__u64 minor_version;
	__u16 first_interpreter, next_interpreter, first_thread;
	__u16 thread_id, thread_frame;
	__u16 frame_previous, frame_code, frame_instruction, frame_owner, frame_locals;
	__u16 code_first_line, code_parts[HY_PYTHON_PARTS], code_bytecode;
	__u16 ascii_text, wide_text;
	__u16 padding[3];
};

enum hy_python_message {
	HY_PYTHON_CODE,
};

/* Most code objects fit a small message. What does not fit a large one, the recorder reads. */
#define HY_PYTHON_SMALL_ROOM(part) ((part) == HY_PYTHON_LINES ? 1024 : 256)
#define HY_PYTHON_LARGE_ROOM(part) ((part) == HY_PYTHON_LINES ? 24576 : 4096)

/* After a struct hy_message. Each part has its room, small or large, in what follows. */
struct hy_python_code {
	__u64 code;
	struct hy_python_copy {
		__u64 object;
		__u32 size;  /* in bytes */
		__u32 width; /* of a character; 0 if the part has not been copied */
	} parts[HY_PYTHON_PARTS];
	__s32 first_line;
	__u32 is_large;
};
