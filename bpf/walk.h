/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The state of a walk through the current task's user stack. */
#pragma once

#include "arch.h"
#include "hytrace/stack_end.h"
#include "tables.h"

#define SPANS 4
/* The stack is read this much at a time. */
#define WINDOW_SIZE 512
#define RECENT_RULE_BITS 9
#define BIT(number) (1U << (number))

/* One for each scratch room. */
struct walk {
	__u64 registers[HY_UNWIND_REGISTERS];
	__u64 pc, stack_top;
	__u32 known;	 /* a bit for each register; the stack pointer is at least a lower bound */
	__u32 is_return; /* pc follows a call, rather than having been interrupted */
	__u32 word_size;
	__u32 tid, room;
	__u32 at, frames;  /* where the next one goes, and how many there are */
	__u32 lacks_table; /* for the last frame */
	__u32 spans_found, stack_switches;
	struct span span, spans[SPANS]; /* the current one, and those before */
	struct hy_rule rule;
	__u64 window_start, window_size;
	__u64 readable_size; /* a 64-bit word that starts below this offset is in the window */
	char window[WINDOW_SIZE + sizeof(__u64)];
	struct maple_cursor cursor;
	/* The stack pointer of each frame so far, and after them that of the next. */
	__u64 frame_starts[HY_MAX_USER_FRAMES + 1];
	struct sighting sightings[HY_LANGUAGES]; /* the member's, brought up to date */
	__u32 pid;
	__s32 in_jvm; /* -1 until that is known */
	__u32 runtime_frame_count;
	struct hy_runtime_frame runtime_frames[HY_MAX_RUNTIME_FRAMES];
	/* These outlast the walk. */
	struct {
		__u64 place; /* of the file's key and the offset in it */
		struct hy_rule rule;
	} recent[1 << RECENT_RULE_BITS];
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, __u32);
	__type(value, struct walk);
} walks SEC(".maps");

static __always_inline __u64 *frame_start(struct walk *walk, __u64 index)
{
	return &walk->frame_starts[at_most(index, HY_MAX_USER_FRAMES)];
}
