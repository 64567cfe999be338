/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Keeping the calling thread on its CPU through a short system call. */
#pragma once

#include <sched.h>
#include <stdbool.h>

struct scheduling {
	int policy; /* -1 if it was not changed */
	struct sched_param param;
};

/* Gives the thread the highest real-time priority, if it may have that. */
void preemption_suspend(struct scheduling *usual);
void preemption_resume(const struct scheduling *usual);

/* Whether the thread may have that priority, or the kernel never preempts a system call anyway. */
bool preemption_can_be_suspended(void);
