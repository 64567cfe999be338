/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which threads of a wall were idle throughout, and which stacks are theirs alone. */
#pragma once

#include "analysis/aggregate/wall.h"

/* Zero-initialized, it is empty. */
struct wall_idle {
	struct intern pairs; /* of a stack and a thread that has it */
};

void wall_idle_deinit(struct wall_idle *idle);

/* For each sample, before it is counted in its stack. Returns 0 or -ENOMEM. */
int wall_idle_meet(struct wall_idle *idle, struct wall_thread *thread, struct wall_stack *stack,
		   const struct trace_event *event);

/* Whether it is the wait of a thread that has nothing to do, rather than of one that is held up. */
bool wall_idle_is_for_work(const struct wall_stack *stack, const struct wait *wait);

/* Once all is added up: marks and counts the threads and stacks. */
void wall_idle_settle(const struct wall_idle *idle, struct wall *wall);
