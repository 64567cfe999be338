/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * jit-<pid>.dump, in which a JIT compiler logs its code with times. Linux describes the format in
 * tools/perf/Documentation/jitdump-specification.txt. It is read piece by piece, as it grows.
 */
#pragma once

#include "base/cursor.h"
#include "symbols/jit_map.h"

#define JIT_DUMP_MAX_NAME 4096 /* a longer one is cut */

/* The pid in a jitdump's path; 0 for any other path. */
uint32_t jit_dump_pid(const char *path);

/* Zero-initialized, it is at the start of a file. */
struct jit_dump {
	bool has_header, has_cycle_times;
	uint64_t unread; /* of the last record */
};

struct jit_dump_event {
	uint64_t time_ns; /* by the writer's CLOCK_MONOTONIC; 0 if it uses a cycle counter */
	bool is_move;
	uint64_t moved_from;
	struct jit_entry entry; /* a move has no name; a name is not empty, and has no newline */
};

/*
 * Takes the bytes up to the next load or move. Returns 1; 0 if more is needed, which is to start
 * where `in` is left; or -EBADMSG.
 */
int jit_dump_next(struct jit_dump *dump, struct cursor *in, struct jit_dump_event *out);
