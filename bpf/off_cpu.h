/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * --off-cpu. A thread's stack is sent when it leaves the CPU, and the interval's length when it
 * comes back; its reader makes one sample of the two.
 *
 * Some kernels run no program while certain tasks are on the CPU, and count no miss. A switch from
 * such a task to a member goes unseen, and so does a wake-up that it makes or is interrupted for.
 * So each interval is checked against the scheduler's own counts for the thread.
 */
#pragma once

#include <bpf/bpf_tracing.h>

#include "sample.h"

/* Short intervals are summed up to this much before they are sent. */
#define SUM_LIMIT_NS 10000000ULL
/* On top of a raw tracepoint's stack: this program, and the kernel's function that runs it. */
#define OWN_FRAMES 2

static __always_inline bool prepare_hit(struct hit *hit, struct task_struct *task,
					struct member *member, __u32 index)
{
	*hit = (struct hit){
		.task = task, .member = member, .index = index, .own_frames = OWN_FRAMES
	};
	hit->event = bpf_map_lookup_elem(&events, &index);
	if (!hit->event)
		return false;
	hit->flags = hit->event->flags;
	return true;
}

/* A stack that does not fit is no loss yet: its interval may be too short to need it. */
static __always_inline void send_stack(struct member *member, char *out, __u64 size)
{
	void *ringbuf = ringbuf_of(member->reader);
	__u64 fill = ringbuf ? bpf_ringbuf_query(ringbuf, BPF_RB_AVAIL_DATA) : 0;

	((struct hy_notice *)out)->kind = HY_NOTICE_OFF_CPU;
	if (!ringbuf || fill > HY_SAMPLE_ROOM(config.ringbuf_size) ||
	    !(member->flags & HY_THREAD_ANNOUNCED) ||
	    bpf_ringbuf_output(ringbuf, out, size,
			       wake_flags(member->reader, worth_draining(fill))))
		member->wait.stack = STACK_DROPPED;
	else
		member->wait.stack = STACK_SENT;
}

static __noinline void send_own_stack(void *ctx, struct task_struct *task, struct member *member)
{
	struct hit hit;

	if (!prepare_hit(&hit, task, member, config.off_cpu_event) ||
	    !(hit.out = scratch_of(HY_SCRATCH_SWITCH)))
		return;
	/* This function's, and the one that goes through both programs on this tracepoint. */
	hit.own_frames += 2;
	send_stack(member, hit.out, build_sample(ctx, &hit));
}

/* For a thread that a scan finds asleep. Of its user stack, only the address is in reach. */
static __noinline void send_sleepers_stack(struct task_struct *task, struct member *member)
{
	struct hit hit;
	__u64 at, end;
	long size;

	if (!prepare_hit(&hit, task, member, config.off_cpu_event) ||
	    !(hit.out = scratch_of(HY_SCRATCH_SCAN)) || !config.max_stack_size ||
	    !(hit.flags & HY_EVENT_CALLCHAIN))
		return;
	at = at_most(put_fixed_part(&hit), FIXED_PART_LIMIT);
	end = at + 8;
	size = bpf_get_task_stack(task, hit.out + end + 8, config.max_stack_size, 0);
	if (size > 0) {
		put(hit.out, end, PERF_CONTEXT_KERNEL);
		set_ip(&hit, *(__u64 *)(hit.out + end + 8));
		end += 8 + at_most(size, config.max_stack_size);
	}
	if (has_user_side(task)) {
		put(hit.out, end, PERF_CONTEXT_USER);
		put(hit.out, end + 8, REGS_IP((struct pt_regs *)bpf_task_pt_regs(task)));
		end += 16;
	}
	put(hit.out, at, (end - at) / 8 - 1);
	send_stack(member, hit.out,
		   finish_sample(&hit, hit.flags & HY_EVENT_STACK_COPY
					       ? put_no_stack_copy(hit.out, end)
					       : end));
}

struct interval {
	__u64 end_ns, length_ns, details;
	bool has_stack;
};

static __noinline void send_interval(struct task_struct *task, struct member *member,
				     const struct interval *interval)
{
	struct hy_interval_notice notice = {
		{ HY_NOTICE_INTERVAL, config.off_cpu_event, switches_of(task), member->serial },
		interval->end_ns,
		interval->length_ns,
		interval->details,
		interval->has_stack,
		bpf_get_smp_processor_id(),
	};
	__u64 wake;
	void *ringbuf = bridge_room(task, member, config.off_cpu_event, &wake);

	if (ringbuf &&
	    bpf_ringbuf_output(ringbuf, &notice, sizeof(notice), wake_flags(member->reader, wake)))
		count_drop(member, config.off_cpu_event);
}

static __always_inline void send_sum(struct task_struct *task, struct member *member)
{
	struct wait *wait = &member->wait;

	if (wait->summed_ns)
		send_interval(task, member,
			      &(struct interval){
				      .end_ns = bpf_ktime_get_ns(),
				      .length_ns = wait->summed_ns,
				      .details = wait->summed_runnable_ns | HY_OFF_CPU_SUMMED,
			      });
	wait->summed_ns = wait->summed_runnable_ns = 0;
}

/* All the time that the task has waited for a CPU, as far as the kernel tells. */
static __always_inline __u64 queued_ns_of(struct task_struct *task)
{
	__u64 since_ns, now_ns = 0;

	if (!bpf_core_field_exists(task->sched_info.run_delay))
		return 0;
	/* A wait is added only after the switch that ends it, and is timed by the queue's clock. */
	since_ns = task->sched_info.last_queued;
	if (since_ns && bpf_core_field_exists(task->se.cfs_rq))
		now_ns = task->se.cfs_rq->rq->clock;
	return task->sched_info.run_delay + (now_ns > since_ns ? now_ns - since_ns : 0);
}

static __always_inline void begin_interval(struct task_struct *task, struct wait *wait,
					   __u64 since_ns)
{
	wait->cpu_ns = task->se.sum_exec_runtime;
	wait->queued_ns = queued_ns_of(task);
	ONCE(wait->since_ns) = since_ns;
}

/* CPU time since the interval began, which is none unless the thread came back unseen. */
static __always_inline __u64 ran_unseen_ns(struct task_struct *task, const struct wait *wait)
{
	return task->se.sum_exec_runtime - wait->cpu_ns;
}

static __always_inline bool is_paused(void)
{
	return ONCE(control.paused_ns) && !ONCE(control.closed);
}

static __noinline void end_interval(struct task_struct *task, struct member *member, __u64 flags)
{
	struct wait *wait = &member->wait;
	__u64 since_ns = wait->since_ns, woken_ns = ONCE(wait->woken_ns), ran_ns, end_ns, length_ns,
	      runnable_ns;

	wait->since_ns = wait->woken_ns = 0;
	if (!since_ns || is_paused())
		return;
	ran_ns = ran_unseen_ns(task, wait);
	end_ns = bpf_ktime_get_ns() - ran_ns;
	if (end_ns <= since_ns)
		return;
	length_ns = end_ns - since_ns;
	if (wait->preempted)
		runnable_ns = length_ns;
	else if (woken_ns && woken_ns <= end_ns)
		runnable_ns = end_ns - woken_ns;
	else
		runnable_ns = queued_ns_of(task) - wait->queued_ns;
	/* A wake-up can arrive while the thread is still on its way off the CPU. */
	if (runnable_ns > length_ns)
		runnable_ns = length_ns;
	if (length_ns < config.off_cpu_min_ns) {
		wait->summed_ns += length_ns;
		wait->summed_runnable_ns += runnable_ns;
	} else if (wait->stack == STACK_DROPPED) {
		count_drop(member, config.off_cpu_event);
	} else {
		send_interval(task, member,
			      &(struct interval){
				      .end_ns = end_ns,
				      .length_ns = length_ns,
				      .details = runnable_ns | (ran_ns ? 0 : flags) |
						 (wait->preempted ? HY_OFF_CPU_PREEMPTED : 0),
				      .has_stack = wait->stack == STACK_SENT,
			      });
	}
}

/*
 * At a switch, which the kernel has already counted if the thread is leaving. An interval whose
 * start went unseen has no stack and no time, and takes with it the end of the one before.
 */
static __noinline void count_unseen_intervals(struct task_struct *task, struct member *member,
					      bool is_leaving)
{
	struct wait *wait = &member->wait;
	__s32 unseen = switches_of(task) - wait->switches - is_leaving;

	if (wait->has_switches && unseen > 0) {
		if (!is_paused())
			count_drops(member, config.off_cpu_event, unseen + !!wait->since_ns);
		wait->since_ns = 0;
	}
	wait->switches = switches_of(task);
	wait->has_switches = true;
}

static __always_inline void begin_waits(struct task_struct *task, struct member *member)
{
	if (task->on_cpu)
		return;
	member->wait.preempted =
		!(member->flags & HY_THREAD_PREEXISTING) || task->__state == TASK_RUNNING;
	member->wait.stack = STACK_NONE;
	begin_interval(task, &member->wait, member->start_ns);
}

static __always_inline void finish_waits(struct task_struct *task, struct member *member)
{
	end_interval(task, member, HY_OFF_CPU_UNENDED);
	send_sum(task, member);
}

/* For a snapshot or a part: sends an interval as far as it has come, and lets it go on. */
static __always_inline void split_wait(struct task_struct *task, struct member *member)
{
	__u64 woken_ns = member->wait.woken_ns;

	if (!member->wait.since_ns)
		return;
	finish_waits(task, member);
	member->wait.woken_ns = woken_ns;
	if (!task->on_cpu)
		begin_interval(task, &member->wait, bpf_ktime_get_ns());
}

static __always_inline struct member *active_member(struct task_struct *task)
{
	struct member *member = member_of(task);

	return member && member->state == MEMBER_ACTIVE ? member : NULL;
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
		begin_interval(previous, &member->wait, bpf_ktime_get_ns());
		member->wait.preempted = preempted || previous->__state == TASK_RUNNING;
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
	if (!since_ns || member->wait.preempted || ONCE(control.paused_ns) ||
	    now_ns - since_ns < config.off_cpu_min_ns)
		return 0;
	waker = active_member(task);
	record.wakee_tid = member->ids.tid;
	record.waker_pid = visible_pid(task);
	record.waker_tid = visible_tid(task);
	record.in_target = !!waker;
	bpf_get_current_comm(record.waker_comm, sizeof(record.waker_comm));
	if (!prepare_hit(&hit, waker ? task : woken, waker ?: member, config.off_cpu_event + 1))
		return 0;
	if (!waker)
		hit.flags |= HY_EVENT_KERNEL_ONLY;
	hit.raw = (__u64)&record;
	hit.period = 1;
	hit.out = scratch_of(HY_SCRATCH_WAKER);
	bridge_sample(ctx, &hit);
	return 0;
}
