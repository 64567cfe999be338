/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A member thread, as its reader knows it. */
#pragma once

#include <sys/queue.h>

#include "hytrace/notice.h"
#include "record/events/event.h"
#include "record/engine/reader_stats.h"

TAILQ_HEAD(thread_queue, thread);

/* A count of context switches, and when it held. */
struct switch_count {
	uint32_t count;
	uint64_t time_ns;
};

struct thread {
	struct stream stream;
	struct batch batch; /* not yet given to the sink */
	uint64_t sampled_ns, stack_top;
	uint64_t dropped[HY_LOSS_BUCKETS]; /* the bridge's drops that are on record */
	struct buf departure;		   /* the sample of where it last left the CPU */
	bool row_changed, is_dirty;
	TAILQ_ENTRY(thread) dirty;

	/* The rest is user/record/bpf/policy.c's. */
	struct thread_ring *ring; /* NULL while only the bridge records it */
	struct thread_queue *queue;
	TAILQ_ENTRY(thread) queued;
	uint64_t due_ns;
	uint64_t bridged_bytes; /* since it was queued */
	size_t ring_size;	/* what its next ring should have */
	struct switch_count switches, switches_before;
	uint64_t hits, hits_before,
		hits_before_ns; /* of events that can use a ring, by either path */
	bool switches_often, floods;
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

/* Updates the row from a START, UPDATE or END. */
void thread_apply_notice(struct thread *thread, const struct hy_thread_notice *notice);
void thread_apply_losses(struct thread *thread, const struct hy_loss_notice *notice);

/* Adds an off-CPU sample to the batch. */
void thread_add_interval(struct thread *thread, const struct event *event,
			 const struct hy_interval_notice *notice);

/* Gives the batch to a lane of the sink. What was written, or a failure, is counted in stats. */
void thread_write_batch(struct thread *thread, struct sink *sink, unsigned int lane,
			struct reader_stats *stats);
/* The same, and then frees the batch's memory, and passes on the row if it has changed. */
void thread_flush(struct thread *thread, struct sink *sink, unsigned int lane,
		  struct reader_stats *stats);
