/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * --off-cpu. A thread's stack is sent when it leaves the CPU, and the interval's length when it
 * comes back; its reader makes one sample of the two.
 */
#pragma once

#include <bpf/bpf_tracing.h>

#include "member.h"
#include "sample.h"

/* Short intervals are summed up to this much before they are sent. */
#define SUM_LIMIT_NS 10000000ULL
/* On top of a raw tracepoint's stack: this program, and the kernel's function that runs it. */
#define OWN_FRAMES 2

/* A stack that does not fit is no loss yet: its interval may be too short to need it. */
static __noinline void send_own_stack(void *ctx, struct task_struct *task, struct member *member)
{
	/* Two more: this function's, and the one that goes through both programs on the tracepoint.
	 */
	struct hit hit = { .task = task,
			   .member = member,
			   .room = room_for(HY_SCRATCH_SWITCH),
			   .own_frames = OWN_FRAMES + 2 };

	if (set_event(&hit, config.off_cpu_event))
		member->wait.stack = send_sample(ctx, &hit, HY_NOTICE_OFF_CPU, true)
					     ? STACK_SENT
					     : STACK_DROPPED;
}

/* For a thread that a scan finds asleep. Of its user stack, only the address is in reach. */
static __noinline void send_sleepers_stack(struct task_struct *task, struct member *member)
{
	struct scratch *scratch = scratch_of(room_for(HY_SCRATCH_SCAN));
	struct hit hit = { .task = task, .member = member };
	__u64 at, end;
	long size;
	char *to;

	if (!scratch || !set_event(&hit, config.off_cpu_event) || !config.max_stack_size ||
	    !(hit.flags & HY_EVENT_CALLCHAIN))
		return;
	at = put_fixed_part(scratch, &hit, HY_NOTICE_OFF_CPU);
	end = at + 8;
	to = place_in(scratch, end, FIXED_PART_LIMIT);
	size = bpf_get_task_stack(task, to + 8, config.max_stack_size, 0);
	if (size > 0) {
		put(to, PERF_CONTEXT_KERNEL);
		set_ip(scratch, *(__u64 *)(to + 8));
		end += 8 + size;
	}
	if (has_user_side(task)) {
		to = place_in(scratch, end, STACKS_LIMIT);
		put(to, PERF_CONTEXT_USER);
		put(to + 8, REGS_IP((struct pt_regs *)bpf_task_pt_regs(task)));
		end += 16;
	}
	put(place_in(scratch, at, FIXED_PART_LIMIT), (end - at) / 8 - 1);
	if (hit.flags & HY_EVENT_STACK_COPY)
		end = put_no_stack_copy(scratch, end);
	member->wait.stack = bridge_takes_sample(scratch, &hit, finish_sample(scratch, end))
				     ? STACK_SENT
				     : STACK_DROPPED;
}

SEC("tp_btf/sched_switch")
int BPF_PROG(hytrace_off_cpu, bool preempted, struct task_struct *previous,
	     struct task_struct *next)
{
	struct member *member = active_member(previous);

	if (member && previous->__state != TASK_DEAD) {
		count_unseen_intervals(previous, member, true);
		/* Before the next stack takes the place of this interval's. */
		if (member->wait.since_ns)
			end_interval(previous, member, 0);
		member->wait.preempted = preempted || previous->__state == TASK_RUNNING;
		begin_interval(previous, &member->wait, bpf_ktime_get_ns());
		send_own_stack(ctx, previous, member);
	}
	member = active_member(next);
	if (!member)
		return 0;
	count_unseen_intervals(next, member, false);
	end_interval(next, member, 0);
	if (member->wait.summed_ns >= SUM_LIMIT_NS)
		send_sum(next, member);
	return 0;
}

/* Runs in the waker, which a perf event of the woken thread would never see. */
SEC("tp_btf/sched_waking")
int BPF_PROG(hytrace_waker, struct task_struct *woken)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct member *member = active_member(woken), *waker;
	struct hy_waker_record record = { 0 };
	__u64 since_ns, now_ns;
	struct hit hit;

	if (!member)
		return 0;
	since_ns = ONCE(member->wait.since_ns);
	ONCE(member->wait.woken_ns) = now_ns = bpf_ktime_get_ns();
	if (!member->wait.preempted)
		note_quota(woken, &member->wait);
	if (config.skips_wakers || !since_ns || member->wait.preempted || ONCE(control.paused_ns) ||
	    now_ns - since_ns < config.off_cpu_min_ns)
		return 0;
	waker = active_member(task);
	record.wakee_tid = member->ids.tid;
	record.waker_pid = visible_pid(task);
	record.waker_tid = visible_tid(task);
	record.in_target = !!waker;
	bpf_get_current_comm(record.waker_comm, sizeof(record.waker_comm));
	hit = (struct hit){ .task = waker ? task : woken,
			    .member = waker ?: member,
			    .period = 1,
			    .raw = (__u64)&record,
			    .room = room_for(HY_SCRATCH_WAKER),
			    .own_frames = OWN_FRAMES };
	if (!set_event(&hit, config.off_cpu_event + 1))
		return 0;
	if (!waker)
		hit.flags |= HY_EVENT_KERNEL_ONLY;
	if (!send_sample(ctx, &hit, HY_NOTICE_SAMPLE, waker))
		count_drops(hit.member, hit.index, 1);
	return 0;
}
