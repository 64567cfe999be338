/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A member thread, as its reader knows it. */
#pragma once

#include "record/events/event.h"
#include "record/core/reader_stats.h"

struct thread {
	struct stream stream;
	struct batch batch; /* not yet given to the sink */
	uint64_t sampled_ns;
	bool row_changed;
};

/* Room for one more record at the end of the batch; NULL if memory has run out. */
static inline void *thread_reserve(struct thread *thread, size_t size)
{
	struct buf *records = &thread->batch.records;

	if (likely(records->size + size < records->capacity))
		return records->data + records->size;
	return buf_reserve(records, MAX(size, 4000));
}

/* Puts on record that samples of the event with this index were lost. */
void thread_add_loss(struct thread *thread, unsigned int event, uint64_t count, uint64_t time_ns);

/* Gives the batch to a lane of the sink. What was written, or a failure, is counted in stats. */
void thread_write_batch(struct thread *thread, struct sink *sink, unsigned int lane,
			struct reader_stats *stats);
/* The same, and then frees the batch's memory, and passes on the row if it has changed. */
void thread_flush(struct thread *thread, struct sink *sink, unsigned int lane,
		  struct reader_stats *stats);
