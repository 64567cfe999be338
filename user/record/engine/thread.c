// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/engine/thread.h"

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
