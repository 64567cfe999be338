/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Who is traced: starting and ending a thread's membership. */
#pragma once

#include "arch.h"
#include "waits.h"

/* The task's id at one level of PID namespaces; 0 if the namespace there is not `wanted`. */
static __always_inline __u32 id_at_level(struct pid *pid, __u32 level, __u64 wanted)
{
	struct upid upid;

	if (!pid || level > pid->level)
		return 0;
	bpf_probe_read_kernel(&upid, sizeof(upid),
			      (char *)pid + bpf_core_field_offset(pid->numbers) +
				      level * sizeof(upid));
	return !wanted || ((__u64 *)&upid)[1] == wanted ? *(__u32 *)&upid : 0;
}

/* The ids that the recorder knows the task by; 0 if it cannot see it. */
static __always_inline __u32 visible_tid(struct task_struct *task)
{
	if (config.in_first_pid_namespace)
		return task->pid;
	return id_at_level(task->thread_pid, recorder.pid_level, recorder.pid_namespace);
}

static __always_inline __u32 visible_pid(struct task_struct *task)
{
	return config.in_first_pid_namespace ? task->tgid : visible_tid(task->group_leader);
}

static __always_inline __u32 innermost_id(struct task_struct *task)
{
	struct pid *pid = task->thread_pid;

	return id_at_level(pid, pid->level, 0);
}

static __noinline void read_ids(struct task_struct *task, struct member *member)
{
	member->inner_tid = member->global_tid = task->pid;
	member->inner_pid = task->tgid;
	member->ids.tid = visible_tid(task);
	member->ids.pid = visible_pid(task);
	member->ids.ppid = visible_pid(task->real_parent);
	if (task->thread_pid->level) {
		member->inner_tid = innermost_id(task);
		member->inner_pid = innermost_id(task->group_leader);
	}
}

/* For a thread whose start was not seen, or that has just started a program. */
static __always_inline void find_stack_top(struct task_struct *task, struct member *member)
{
	if (config.max_user_stack_size && task->mm)
		member->stack_top =
			task->pid == task->tgid ? task->mm->start_stack : thread_pointer_of(task);
}

/* Whether the reader has to hear at once of a thread that is new, or has a new program. */
static __always_inline bool is_awaited(const struct member *member)
{
	return config.wake_at_birth || ONCE(doorbell_of(member->reader)->wake_at_birth);
}

/* Sends whichever of the member's first notices are still due. Returns whether none is left. */
static __noinline bool announce(struct task_struct *task, struct member *member)
{
	if (!member->joined) {
		member->joined = notify_track(task, member, HY_NOTICE_JOIN, member->start_ns);
		/*
		 * By the time that a repeat gets through, records of its maps have been passed
		 * over.
		 */
		if (!member->joined)
			member->flags |= HY_THREAD_NO_HERITAGE;
	}
	if (member->state == MEMBER_ACTIVE && !(member->flags & HY_THREAD_ANNOUNCED) &&
	    !notify_thread(task, member, HY_NOTICE_START, is_awaited(member)))
		return false;
	return member->joined;
}

/* From now on the thread is sampled, and its usage counts. */
static __always_inline void activate(struct task_struct *task, struct member *member)
{
	member->start_ns = bpf_ktime_get_ns();
	read_usage(task, &member->at_start);
	member->wait.has_switches = false;
	member->state = MEMBER_ACTIVE;
}

/* What members are made from. One would take most of the stack that a program may have. */
#define BLANK_MEMBERS 64U
static struct member blank_members[BLANK_MEMBERS];

/*
 * Gives the task its storage, as an outsider. Returns NULL if another CPU has just done so: the
 * serial in the initial value shows whose storage it is.
 */
static __noinline struct member *create_member(struct task_struct *task)
{
	struct member *initial =
		&blank_members[at_most(task->pid % BLANK_MEMBERS, BLANK_MEMBERS - 1)];
	__u64 serial = bpf_ktime_get_ns() << HY_SERIAL_TID_BITS | task->pid;
	struct member *member;

	ONCE(initial->serial) = serial;
	initial->reader = control.next_reader++ % config.readers;
	member = bpf_task_storage_get(&members, task, initial, BPF_LOCAL_STORAGE_GET_F_CREATE);
	if (!member && !member_of(task))
		count_lost_notice();
	/* A serial with another tid is that of a task which has used the same blank meanwhile. */
	return member && (member->serial == serial || (member->serial ^ serial)
							      << (64 - HY_SERIAL_TID_BITS))
		       ? member
		       : NULL;
}

static __noinline void start_member(struct task_struct *task, struct member *member, __u32 flags,
				    bool dormant)
{
	member->serial = member->serial >> HY_SERIAL_TID_BITS << HY_SERIAL_TID_BITS | task->pid;
	read_ids(task, member);
	member->ids.creator_tid = flags & HY_THREAD_PREEXISTING ? 0 : member->ids.creator_tid;
	member->flags = flags | (task->flags & PF_KTHREAD ? HY_THREAD_KERNEL : 0);
	member->exec_id = task->self_exec_id;
	if (config.watches_cgroups)
		member->cgroup_id = task->cgroups->dfl_cgrp->kn->id;
	if (flags & HY_THREAD_PREEXISTING)
		find_stack_top(task, member);
	COUNT(control.members, 1);
	if (dormant) {
		member->start_ns = bpf_ktime_get_ns();
		member->state = MEMBER_DORMANT;
	} else {
		activate(task, member);
	}
	if (!announce(task, member))
		count_lost_notice();
	if (config.off_cpu && !dormant)
		begin_waits(task, member);
}

/* Leaves the storage ready for a later membership of the same task. */
static __always_inline void reset_member(struct member *member)
{
	member->serial += 1ULL << (HY_SERIAL_TID_BITS + 41) | 1ULL << HY_SERIAL_TID_BITS;
	member->joined = false;
	member->loss_pending = false;
	member->dropped_total = 0;
	member->dropped_told = 0;
	for (int i = 0; i < HY_LOSS_BUCKETS; i++)
		member->dropped[i] = 0;
}

static __noinline bool report_end(struct task_struct *task, struct member *member)
{
	/* The END has the total, so the detail by event is sent only while there is room. */
	notify_pending_loss(member, HY_BIRTH_ROOM(config.ringbuf_size));
	return notify_thread(task, member, HY_NOTICE_END, ONCE(control.members) <= 0);
}

/* `why` is one of the last hy_thread_flags. */
static __noinline void end_member(struct task_struct *task, struct member *member, __u32 why)
{
	bool was_active = member->state == MEMBER_ACTIVE;

	member->state = MEMBER_OUTSIDE;
	if (config.off_cpu && was_active)
		finish_waits(task, member);
	member->flags |= why;
	COUNT(control.members, -1);
	if (member->joined && !notify_track(task, member, HY_NOTICE_LEAVE, bpf_ktime_get_ns()))
		COUNT(control.lost_notices, 1);
	if (was_active && !report_end(task, member)) {
		COUNT(control.lost_notices, 1);
		COUNT(control.lost_unplaced, member->dropped_total - member->dropped_told);
		COUNT(control.missed_threads, !(member->flags & HY_THREAD_ANNOUNCED));
	}
	reset_member(member);
}
