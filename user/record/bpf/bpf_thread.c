// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/bpf/bpf_thread.h"

#include <string.h>

static uint32_t row_flags(const struct hy_thread_notice *notice)
{
	static const uint32_t pairs[][2] = {
		{ HY_THREAD_PREEXISTING, THREAD_ROW_PREEXISTING },
		{ HY_THREAD_KERNEL, THREAD_ROW_KERNEL },
		{ HY_THREAD_EXITED, THREAD_ROW_EXITED },
		{ HY_THREAD_RENUMBERED, THREAD_ROW_RENUMBERED },
		{ HY_THREAD_LEFT, THREAD_ROW_LEFT },
		{ HY_THREAD_SUCCESSOR, THREAD_ROW_SUCCESSOR },
	};
	uint32_t flags = 0;

	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++)
		if (notice->flags & pairs[i][0])
			flags |= pairs[i][1];
	return flags;
}

/* An END has only the total. Drops whose event was never told go to the one that lost most. */
static void settle_losses(struct bpf_thread *thread, const struct hy_thread_notice *notice)
{
	uint64_t known = 0;
	unsigned int worst = 0;

	for (unsigned int i = 0; i < HY_LOSS_BUCKETS; i++) {
		known += thread->dropped[i];
		if (thread->dropped[i] > thread->dropped[worst])
			worst = i;
	}
	if (notice->dropped > known)
		thread_add_loss(&thread->base, worst, notice->dropped - known, notice->time_ns);
}

void bpf_thread_apply_notice(struct bpf_thread *thread, const struct hy_thread_notice *notice)
{
	struct thread_row *row = &thread->base.stream.row;

	row->serial = notice->head.serial;
	row->start_ns = notice->start_ns;
	row->cpu_ns = notice->usage.cpu_ns;
	row->run_delay_ns = notice->usage.run_delay_ns;
	row->voluntary_switches = notice->usage.voluntary_switches;
	row->involuntary_switches = notice->usage.involuntary_switches;
	row->minor_faults = notice->usage.minor_faults;
	row->major_faults = notice->usage.major_faults;
	if (!(notice->flags & HY_THREAD_LEFT) || !row->cgroup_id)
		row->cgroup_id = notice->cgroup_id;
	row->pid = notice->ids.pid;
	row->tid = notice->ids.tid;
	row->ppid = notice->ids.ppid;
	row->creator_tid = notice->ids.creator_tid;
	row->inner_pid = notice->inner_pid;
	row->inner_tid = notice->inner_tid;
	row->flags = row_flags(notice);
	/* A renumbered thread already has the name of its successor's program. */
	if (!(notice->flags & HY_THREAD_RENUMBERED) || !row->comm[0])
		*(char *)mempcpy(row->comm, notice->comm,
				 strnlen(notice->comm, sizeof(row->comm) - 1)) = '\0';
	thread->base.row_changed = true;
	if (notice->head.kind != HY_NOTICE_END)
		return;
	row->end_ns = notice->time_ns;
	if (row->flags & THREAD_ROW_EXITED)
		row->wait_status = notice->wait_status;
	settle_losses(thread, notice);
}

void bpf_thread_apply_losses(struct bpf_thread *thread, const struct hy_loss_notice *notice)
{
	for (unsigned int i = 0; i < HY_LOSS_BUCKETS; i++) {
		if (notice->dropped[i] <= thread->dropped[i])
			continue;
		thread_add_loss(&thread->base, i, notice->dropped[i] - thread->dropped[i],
				notice->time_ns);
		thread->dropped[i] = notice->dropped[i];
	}
}

void bpf_thread_add_interval(struct bpf_thread *thread, const struct event *event,
			     const struct hy_interval_notice *notice)
{
	struct off_cpu_sample {
		struct hy_sample start;
		uint64_t address, cpu, period;
	} * sample;
	bool has_stack = notice->has_stack && thread->departure.size;
	/* An empty call chain is one word, and empty registers and stack are two. */
	size_t size = has_stack
			      ? thread->departure.size
			      : sizeof(*sample) + (event->bpf.flags & HY_EVENT_CALLCHAIN ? 8 : 0) +
					(event->bpf.flags & HY_EVENT_STACK_COPY ? 16 : 0);

	sample = thread_reserve(&thread->base, size);
	if (!sample)
		return;
	if (has_stack) {
		memcpy(sample, thread->departure.data, size);
	} else {
		memset(sample, 0, size);
		sample->start = (struct hy_sample){ PERF_RECORD_SAMPLE,
						    PERF_RECORD_MISC_USER,
						    size,
						    notice->head.event + 1,
						    .pid = thread->base.stream.row.pid,
						    .tid = thread->base.stream.row.tid };
		sample->cpu = notice->cpu;
	}
	sample->start.time_ns = notice->time_ns;
	sample->address = notice->details;
	sample->period = notice->length_ns;
	thread->base.batch.records.size += size;
	thread->base.batch.tally.samples++;
	thread->stack_ends[HY_STACK_END_OF(sample->start.misc)]++;
	thread->base.batch.tally.bridged += !has_stack || thread->departed_by_bridge;
}
