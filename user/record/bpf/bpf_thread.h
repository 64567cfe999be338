/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A member thread, as its reader knows it: what BPF's notices about it make of its row and batch.
 */
#pragma once

#include <sys/queue.h>

#include "record/engine/thread.h"
#include "record/events/sample.h"

TAILQ_HEAD(bpf_thread_queue, bpf_thread);

/* A count of context switches, and when it held. */
struct switch_count {
	uint32_t count;
	uint64_t time_ns;
};

struct bpf_thread {
	struct thread base;
	uint64_t dropped[HY_LOSS_BUCKETS];	/* BPF's drops that are on record */
	uint64_t stack_ends[HY_STACK_ENDS + 1]; /* counts of its samples */
	struct buf departure;			/* the sample of where it last left the CPU */
	bool departed_by_bridge, is_dirty;
	TAILQ_ENTRY(bpf_thread) dirty;

	/* The rest is the policy's. */
	struct thread_ring *ring;    /* NULL while only the bridge records it */
	struct thread_ring *awaited; /* the one that is being opened */
	struct bpf_thread_queue *queue;
	TAILQ_ENTRY(bpf_thread) queued;
	uint64_t due_ns;
	uint64_t bridged_bytes; /* since it was queued */
	size_t ring_size;	/* what its next ring should have */
	struct switch_count switches, switches_before;
	bool switches_often;
};

/* Updates the row from a START, UPDATE or END. */
void bpf_thread_apply_notice(struct bpf_thread *thread, const struct hy_thread_notice *notice);
void bpf_thread_apply_losses(struct bpf_thread *thread, const struct hy_loss_notice *notice);

/* Adds an off-CPU sample to the batch. */
void bpf_thread_add_interval(struct bpf_thread *thread, const struct event *event,
			     const struct hy_interval_notice *notice);

/* Where to copy the sample that follows a SAMPLE or OFF_CPU notice; NULL if memory has run out. */
static inline struct hy_sample *bpf_thread_reserve(struct bpf_thread *thread,
						   const struct hy_notice *notice, size_t size)
{
	if (likely(notice->kind == HY_NOTICE_SAMPLE))
		return thread_reserve(&thread->base, size);
	thread->departure.size = 0;
	return buf_reserve(&thread->departure, size);
}

/* Once it has been copied there. */
static inline void bpf_thread_commit(struct bpf_thread *thread, const struct event_list *events,
				     const struct hy_notice *notice, struct hy_sample *sample,
				     bool by_bridge)
{
	const struct event *event = &events->events.items[notice->event];
	struct batch *batch = &thread->base.batch;

	if (unlikely(notice->kind != HY_NOTICE_SAMPLE)) {
		thread->departure.size = sample->size;
		thread->departed_by_bridge = by_bridge;
		return;
	}
	if (event_is_clock(event))
		thread->base.sampled_ns += *sample_period(sample, event);
	batch->records.size += sample->size;
	batch->tally.samples++;
	thread->stack_ends[HY_STACK_END_OF(sample->misc)]++;
	batch->tally.bridged += by_bridge;
}
