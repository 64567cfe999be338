/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Under -a, the hits that come while a CPU is idle or runs the recorder. An interrupt does not care
 * whom it interrupts.
 */
#pragma once

#include "arch.h"
#include "notify.h"

static struct member bystanders[HY_BYSTANDERS];

static __always_inline void start_bystanders(__u32 recorder_pid)
{
	for (int i = 0; i < HY_BYSTANDERS; i++) {
		bystanders[i].serial = HY_BYSTANDER_SERIAL(i);
		bystanders[i].flags = HY_THREAD_ANNOUNCED;
	}
	bystanders[HY_BYSTANDER_RECORDER].ids.pid = recorder_pid;
	bystanders[HY_BYSTANDER_RECORDER].ids.tid = recorder_pid;
}

static __always_inline void finish_bystanders(void)
{
	for (int i = 0; i < HY_BYSTANDERS; i++)
		notify_pending_loss(&bystanders[i], config.ringbuf_size);
}

/* NULL unless the task is a CPU's idle task, and those are traced. */
static __always_inline struct member *idle_member(struct task_struct *task)
{
	return config.scope == HY_SCOPE_ALL && !task->pid && ONCE(recorder.tgid)
		       ? &bystanders[HY_BYSTANDER_IDLE]
		       : NULL;
}

/*
 * Whether the kernel, at this stack pointer, is serving one of the task's system calls. An
 * interrupt either comes from user mode, or moves to a stack of its own.
 */
static __always_inline bool serves_system_call(struct task_struct *task, __u64 sp)
{
	struct pt_regs *regs = (struct pt_regs *)bpf_task_pt_regs(task);

	return (int)REGS_SYSCALL(regs) >= 0 && sp >= as_number((__u64)task->stack) &&
	       sp < as_number((__u64)regs);
}

/*
 * Who owns a hit in the kernel by a task that is no member; NULL for nobody. What the recorder asks
 * of the kernel is left out, since recording it would make more of it.
 */
static __always_inline struct member *bystander_of(struct task_struct *task, __u32 event_flags,
						   __u64 sp)
{
	if (config.scope != HY_SCOPE_ALL || !task->pid)
		return idle_member(task);
	if (task->tgid != ONCE(recorder.tgid) ||
	    (!(event_flags & HY_EVENT_SCHEDULER) && serves_system_call(task, sp)))
		return NULL;
	return &bystanders[HY_BYSTANDER_RECORDER];
}
