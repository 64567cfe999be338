/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The programs that follow threads from birth to death. */
#pragma once

#include <bpf/bpf_tracing.h>

#include "counters.h"
#include "off_cpu.h"
#include "scope.h"

/* A thread's storage outlives it, so this holds for a leader that has exited too. */
static __always_inline bool in_traced_process(struct task_struct *task)
{
	struct member *leader = member_of(task->group_leader);

	return leader && leader->flags & HY_THREAD_WHOLE_PROCESS;
}

/* The flags with which a task belongs to the target through its relatives; -1 if it does not. */
static __noinline int kinship_of(struct task_struct *task)
{
	struct task_struct *parent = task->real_parent;

	if (in_traced_process(task))
		return HY_THREAD_WHOLE_PROCESS;
	if (config.follow_forks && (member_of(parent) || in_traced_process(parent)))
		return HY_THREAD_WHOLE_PROCESS;
	return -1;
}

/* The flags with which a newborn belongs to the target; -1 if it does not. */
static __always_inline int birthright_of(struct task_struct *child, struct task_struct *creator)
{
	struct member *member = traced_member(creator, true);
	bool is_thread = child->tgid == creator->tgid;
	int flags = HY_THREAD_WHOLE_PROCESS;

	if (config.scope != HY_SCOPE_FAMILY) {
		if (!in_scope(child))
			return -1;
		if (!visible_tid(child)) {
			COUNT(control.invisible, 1);
			return -1;
		}
	} else if (!member) {
		/* A scan has yet to reach the creator, which may be gone before it does. */
		flags = kinship_of(child);
	} else if (is_thread) {
		flags &= member->flags;
	} else if (!config.follow_forks) {
		return -1;
	}
	if (!member || (!is_thread && (ONCE(control.attaching) || !member->joined)))
		flags |= HY_THREAD_NO_HERITAGE;
	return flags;
}

/* A child that was given no stack of its own carries on in its creator's frames. */
static __always_inline __u64 first_stack_top(struct task_struct *child, struct task_struct *creator)
{
	__u64 sp = REGS_SP((struct pt_regs *)bpf_task_pt_regs(child));
	struct member *elder = member_of(creator);

	if (sp != REGS_SP((struct pt_regs *)bpf_task_pt_regs(creator)))
		return sp;
	return elder ? elder->stack_top : 0;
}

static __always_inline void inherit_sightings(struct member *member, struct task_struct *creator)
{
	struct member *elder = member_of(creator);

	if (elder)
		__builtin_memcpy(member->sightings, elder->sightings, sizeof(member->sightings));
}

static __always_inline int on_birth(struct task_struct *child)
{
	struct task_struct *creator = bpf_get_current_task_btf();
	int flags = may_adopt(child) ? birthright_of(child, creator) : -1;
	struct member *member;

	if (flags < 0)
		return 0;
	member = create_member(child);
	if (!member)
		return 0;
	member->ids.creator_tid = visible_tid(creator);
	member->creator_pid = visible_pid(creator);
	if (config.max_user_stack_size)
		member->stack_top = first_stack_top(child, creator);
	if (config.max_runtime_size)
		inherit_sightings(member, creator);
	start_member(child, member, flags, false);
	return 0;
}

SEC("tp_btf/sched_process_fork")
int BPF_PROG(hytrace_fork, struct task_struct *parent, struct task_struct *child)
{
	return on_birth(child);
}

/* io_uring workers are the threads that sched_process_fork does not see. */
SEC("tp_btf/task_newtask")
int BPF_PROG(hytrace_newtask, struct task_struct *child)
{
	return child->flags & PF_IO_WORKER ? on_birth(child) : 0;
}

SEC("tp_btf/sched_process_exec")
int BPF_PROG(hytrace_exec, struct task_struct *task)
{
	struct member *member = traced_member(task, true);

	if (!member)
		return 0;
	if (member->global_tid != task->pid) {
		/*
		 * It has taken the leader's tid. The extra count keeps the target from looking
		 * gone.
		 */
		COUNT(control.members, 1);
		end_member(task, member, HY_THREAD_RENUMBERED);
		start_member(task, member, HY_THREAD_SUCCESSOR | HY_THREAD_WHOLE_PROCESS, false);
		COUNT(control.members, -1);
	}
	find_stack_top(task, member);
	member->exec_id = task->self_exec_id;
	if (config.records_argv)
		notify_argv(task, member);
	notify_track(task, member, HY_NOTICE_NEW_PROGRAM, bpf_ktime_get_ns());
	if (!notify_thread(task, member, HY_NOTICE_UPDATE, is_awaited(member)))
		count_lost_notice();
	return 0;
}

/* Once its last thread goes. SIGHUP, SIGINT, SIGPIPE and SIGTERM are ordinary ways to end. */
static __always_inline bool has_crashed(struct task_struct *task)
{
	int signal = task->exit_code & 0x7f;

	return signal > 2 && signal != 13 && signal != 15 && !task->signal->live.counter;
}

static __always_inline void on_death(struct task_struct *task)
{
	struct member *member = member_of(task);

	if (!member || member->state == MEMBER_OUTSIDE)
		return;
	end_member(task, member,
		   HY_THREAD_EXITED | (member->global_tid != task->pid ? HY_THREAD_SUPERSEDED : 0));
	if (config.triggers_on_crash && has_crashed(task))
		trigger_snapshot();
}

/* A thread's last switch is its last instruction, and its CPU time is final by then. */
SEC("tp_btf/sched_switch")
int BPF_PROG(hytrace_switch, bool preempted, struct task_struct *previous, struct task_struct *next)
{
	struct hy_slot *slot = slot_at(next->pid);

	charge_counters();
	if (previous->__state == TASK_DEAD)
		on_death(previous);
	if (slot && next->pid && HY_SERIAL_TID(ONCE(slot->owner)) == (__u64)next->pid) {
		slot->switches = switches_of(next);
		stir(slot);
	}
	return 0;
}

/*
 * A ring holds on to its task, which is then freed by a kernel worker that can be preempted. If
 * that happens as it frees the task's storage, no storage can be created on that CPU meanwhile, and
 * before Linux 6.2 none can be found. Here nothing preempts, and no relative needs it any more.
 */
SEC("tp_btf/sched_process_free")
int BPF_PROG(hytrace_free, struct task_struct *task)
{
	if (task->bpf_storage)
		bpf_task_storage_delete(&members, task);
	return 0;
}

static __always_inline void find_recorder(void)
{
	struct task_struct *self = bpf_get_current_task_btf();
	struct pid *pid = self->thread_pid;
	__u32 level = pid->level;

	bpf_probe_read_kernel(&recorder.pid_namespace, sizeof(recorder.pid_namespace),
			      (char *)pid + bpf_core_field_offset(pid->numbers) +
				      level * sizeof(struct upid) + sizeof(__u64));
	recorder.pid_level = level;
	recorder.mounts = self->nsproxy->mnt_ns->ns.inum;
	if (config.scope == HY_SCOPE_ALL)
		start_bystanders(visible_pid(self));
	ONCE(recorder.tgid) = self->tgid;
}

static __always_inline __u32 target_kinds(struct task_struct *task)
{
	__u32 pid = visible_pid(task), tid = visible_tid(task);
	__u32 *process = bpf_map_lookup_elem(&targets, &pid);
	__u32 *thread = bpf_map_lookup_elem(&targets, &tid);

	return (process ? *process & ~HY_TARGET_THREAD : 0) |
	       (thread ? *thread & HY_TARGET_THREAD : 0);
}

static __always_inline void adopt_if_target(struct task_struct *task)
{
	/* A later scan cannot go by ids, which may have passed to strangers. */
	__u32 kinds = control.scan == HY_SCAN_SEED ? target_kinds(task) : 0;
	int flags = kinds & HY_TARGET_PROCESS ? HY_THREAD_WHOLE_PROCESS : kinship_of(task);
	struct member *member;

	if (flags < 0 && kinds & HY_TARGET_THREAD)
		flags = 0;
	member = flags >= 0 && may_adopt(task) ? create_member(task) : NULL;
	if (!member)
		return;
	control.scan_changes++;
	if (task->flags & PF_EXITING) {
		/* Too late to trace, but its relatives are found through it. */
		member->flags = flags;
		return;
	}
	if (!(kinds & HY_TARGET_AFTER_EXEC))
		flags |= HY_THREAD_PREEXISTING | HY_THREAD_NO_HERITAGE;
	start_member(task, member, flags, kinds & HY_TARGET_AFTER_EXEC);
}

/* Runs in the recorder, for each task that it can see. */
SEC("iter/task")
int hytrace_scan(struct bpf_iter__task *ctx)
{
	struct task_struct *task = ctx->task;
	struct member *member;
	void *ringbuf;

	if (!recorder.tgid)
		find_recorder();
	if (!task) {
		if (config.scope == HY_SCOPE_ALL)
			finish_bystanders();
		return 0;
	}
	if (config.scope != HY_SCOPE_FAMILY)
		control.scan_changes += reconcile(task);
	else if (!member_of(task))
		adopt_if_target(task);
	/* It may have died just as it was adopted. */
	if (ONCE(task->__state) == TASK_DEAD && !task->on_cpu)
		on_death(task);
	member = member_of(task);
	if (!member || member->state == MEMBER_OUTSIDE)
		return 0;
	control.scan_members++;
	if (control.scan == HY_SCAN_REPORT) {
		if (config.off_cpu)
			split_wait(task, member);
		if (member->flags & HY_THREAD_ANNOUNCED)
			notify_thread(task, member, HY_NOTICE_UPDATE, false);
		return 0;
	}
	if (control.scan != HY_SCAN_FINISH) {
		control.scan_changes += !announce(task, member);
		if (config.off_cpu && member->wait.since_ns && member->wait.stack == STACK_NONE &&
		    member->flags & HY_THREAD_PREEXISTING && !task->on_cpu)
			send_sleepers_stack(task, member);
		return 0;
	}
	/* The scan can be repeated once the reader has made room, so this END need not be lost. */
	ringbuf = ringbuf_of(member->reader);
	if (ringbuf &&
	    bpf_ringbuf_query(ringbuf, BPF_RB_AVAIL_DATA) < HY_BIRTH_ROOM(config.ringbuf_size))
		end_member(task, member, 0);
	else
		control.scan_changes++;
	return 0;
}
