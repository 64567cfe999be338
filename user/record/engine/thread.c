// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/engine/thread.h"

#include <string.h>

#include "perfdata/synth.h"

void thread_add_loss(struct thread *thread, unsigned int event, uint64_t count, uint64_t time_ns)
{
	const struct thread_row *row = &thread->stream.row;

	if (!count)
		return;
	synth_lost_samples(&thread->batch.records, count,
			   &(struct synth_trailer){ row->pid, row->tid, time_ns, .id = event + 1 });
	thread->batch.tally.lost += count;
}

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
static void settle_losses(struct thread *thread, const struct hy_thread_notice *notice)
{
	uint64_t known = 0;
	unsigned int worst = 0;

	for (unsigned int i = 0; i < HY_LOSS_BUCKETS; i++) {
		known += thread->dropped[i];
		if (thread->dropped[i] > thread->dropped[worst])
			worst = i;
	}
	if (notice->dropped > known)
		thread_add_loss(thread, worst, notice->dropped - known, notice->time_ns);
}

void thread_apply_notice(struct thread *thread, const struct hy_thread_notice *notice)
{
	struct thread_row *row = &thread->stream.row;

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
	thread->stack_top = notice->stack_top;
	thread->row_changed = true;
	if (notice->head.kind != HY_NOTICE_END)
		return;
	row->end_ns = notice->time_ns;
	if (row->flags & THREAD_ROW_EXITED)
		row->wait_status = notice->wait_status;
	settle_losses(thread, notice);
}

void thread_apply_losses(struct thread *thread, const struct hy_loss_notice *notice)
{
	for (unsigned int i = 0; i < HY_LOSS_BUCKETS; i++) {
		if (notice->dropped[i] <= thread->dropped[i])
			continue;
		thread_add_loss(thread, i, notice->dropped[i] - thread->dropped[i],
				notice->time_ns);
		thread->dropped[i] = notice->dropped[i];
	}
}

void thread_add_interval(struct thread *thread, const struct event *event,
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

	sample = thread_reserve(thread, size);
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
						    .pid = thread->stream.row.pid,
						    .tid = thread->stream.row.tid };
		sample->cpu = notice->cpu;
	}
	sample->start.time_ns = notice->time_ns;
	sample->address = notice->details;
	sample->period = notice->length_ns;
	thread->batch.records.size += size;
	thread->batch.tally.samples++;
	thread->batch.tally.bridged++;
}

void thread_write_batch(struct thread *thread, struct sink *sink, unsigned int lane,
			struct reader_stats *stats)
{
	struct batch *batch = &thread->batch;

	if (batch->records.failed)
		reader_stats_check(stats, -ENOMEM);
	if (!batch->records.size)
		return;
	tally_add(&stats->tally, &batch->tally);
	stats->bytes += batch->records.size;
	reader_stats_check(stats, sink->ops->write(sink, lane, &thread->stream, batch));
	batch->records.size = 0;
	batch->tally = (struct tally){ 0 };
}

void thread_flush(struct thread *thread, struct sink *sink, unsigned int lane,
		  struct reader_stats *stats)
{
	thread_write_batch(thread, sink, lane, stats);
	buf_deinit(&thread->batch.records);
	if (thread->row_changed)
		reader_stats_check(stats, sink->ops->note(sink, lane, &thread->stream));
	thread->row_changed = false;
}
