// SPDX-License-Identifier: GPL-2.0-or-later
#include "sys/preemption.h"

#include <string.h>
#include <sys/utsname.h>

#define HIGHEST_PRIORITY 99

void preemption_suspend(struct scheduling *usual)
{
	usual->policy = sched_getscheduler(0);
	if (usual->policy < 0 || sched_getparam(0, &usual->param) ||
	    sched_setscheduler(0, SCHED_FIFO | (usual->policy & SCHED_RESET_ON_FORK),
			       &(struct sched_param){ .sched_priority = HIGHEST_PRIORITY }))
		usual->policy = -1;
}

void preemption_resume(const struct scheduling *usual)
{
	if (usual->policy >= 0)
		sched_setscheduler(0, usual->policy, &usual->param);
}

bool preemption_can_be_suspended(void)
{
	struct scheduling usual;
	struct utsname kernel;

	preemption_suspend(&usual);
	preemption_resume(&usual);
	/* PREEMPT_DYNAMIC counts, since its model can be changed at any time. */
	return usual.policy >= 0 || (!uname(&kernel) && !strstr(kernel.version, "PREEMPT"));
}
