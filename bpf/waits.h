/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The intervals in which a member is off the CPU. Their lengths always go by the bridge, since a
 * thread's ring is not yet in place when it is switched in.
 *
 * Some kernels run no program while certain tasks are on the CPU, and count no miss. A switch from
 * such a task to a member goes unseen, and so does a wake-up that it makes or is interrupted for.
 * So each interval is checked against the scheduler's own counts for the thread.
 */
#pragma once

#include "bridge.h"

struct interval {
	__u64 end_ns, length_ns, details;
	bool has_stack;
};

static __noinline void send_interval(struct task_struct *task, struct member *member,
				     const struct interval *interval)
{
	struct hy_interval_notice notice = {
		.head = { .serial = member->serial,
			  .switches = switches_of(task),
			  .kind = HY_NOTICE_INTERVAL,
			  .event = config.off_cpu_event },
		.time_ns = interval->end_ns,
		.length_ns = interval->length_ns,
		.details = interval->details,
		.has_stack = interval->has_stack,
		.cpu = bpf_get_smp_processor_id(),
	};

	if (!bridge_takes(task, member, &notice, sizeof(notice)))
		count_drops(member, config.off_cpu_event, 1);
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

static __always_inline bool has_quotas(struct task_struct *task)
{
	return bpf_core_field_exists(task->se.cfs_rq) &&
	       bpf_core_field_exists(task->se.cfs_rq->throttled_clock_pelt_time);
}

/* As the thread leaves its CPU, or is woken: whether its cgroup has used up its quota. */
static __always_inline void note_quota(struct task_struct *task, struct wait *wait)
{
	if (!has_quotas(task))
		return;
	wait->throttled = task->se.cfs_rq->throttle_count > 0;
	wait->queue = as_number((__u64)task->se.cfs_rq);
	wait->throttled_ns = task->se.cfs_rq->throttled_clock_pelt_time;
}

/* The quota may also have run out while the thread stood in the queue. */
static __always_inline bool was_throttled(struct task_struct *task, const struct wait *wait,
					  __u64 runnable_ns)
{
	if (!has_quotas(task) || !runnable_ns || !wait->queue)
		return false;
	return wait->throttled ||
	       (wait->queue == as_number((__u64)task->se.cfs_rq) &&
		task->se.cfs_rq->throttled_clock_pelt_time - wait->throttled_ns > runnable_ns / 2);
}

static __always_inline void begin_interval(struct task_struct *task, struct wait *wait,
					   __u64 since_ns)
{
	wait->cpu_ns = task->se.sum_exec_runtime;
	wait->queued_ns = queued_ns_of(task);
	wait->queue = 0;
	if (wait->preempted)
		note_quota(task, wait);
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
		count_drops(member, config.off_cpu_event, 1);
	} else {
		send_interval(task, member,
			      &(struct interval){
				      .end_ns = end_ns,
				      .length_ns = length_ns,
				      .details = runnable_ns | (ran_ns ? 0 : flags) |
						 (was_throttled(task, wait, runnable_ns)
							  ? HY_OFF_CPU_THROTTLED
							  : 0) |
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
