/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The samples of one span of time, added up by cgroup and stack. It keeps copies of their frames,
 * since a live machine's do not last. One thread at a time.
 */
#pragma once

#include "analysis/machine/event.h"
#include "base/buf.h"

/* What else tells samples apart. */
enum window_detail {
	WINDOW_COMM = 1 << 0,
	WINDOW_PID = 1 << 1,
	WINDOW_TID = 1 << 2,
};

/* A detail that was not asked for is zero. */
struct window_key {
	uint64_t cgroup_id;
	uint32_t is_wait, pid, tid, depth;
	char comm[16];
};

struct window_stack {
	uint64_t samples, time_ns;
	struct window_key key;
	const struct frame *frames[]; /* innermost first */
};

struct window {
	uint64_t from_ns, to_ns;
	unsigned int details;
	struct intern stacks;
	uint64_t folded; /* samples that lost their stacks, since it was full */

	struct intern texts, objects, functions, frames;
	struct buf key;
	size_t size;
};

struct window *window_new(uint64_t from_ns, uint64_t to_ns, unsigned int details);
void window_free(struct window *window);
DEFINE_AUTO(window)

/* Takes a timer's sample that falls in it, or the part of a wait that does. 0 or -ENOMEM. */
int window_add(struct window *window, const struct trace_event *event);

static inline const struct window_stack *window_at(const struct window *window, size_t index)
{
	return (const struct window_stack *)window->stacks.entries.items[index]->value;
}
