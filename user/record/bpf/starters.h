/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Starters: processes that have loaded a runtime which BPF cannot follow by its file alone, such as
 * a JVM. Each is looked at until the runtime has started, and then described to BPF.
 */
#pragma once

#include "record/core/notes.h"
#include "runtimes/runtime.h"

/* Zero-initialized, it is empty. */
struct starters {
	pthread_mutex_t lock;
	VEC(struct starter) arrivals; /* under the lock */
	VEC(struct starter) waiting;
};

void starters_deinit(struct starters *starters);

/* Any thread. */
void starters_add(struct starters *starters, const struct runtime_process *process);

/* One thread. It may block on the target. Returns the milliseconds until the next call, or -1. */
int starters_visit(struct starters *starters, struct hy_runtimes *runtimes, struct notes *notes);
