/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * One thread's perf ring, which BPF writes its samples to, and the thread's own timer. bpf/ring.h
 * has the writer's side.
 */
#pragma once

#include "record/bpf/bpf_thread.h"
#include "record/bpf/programs.h"
#include "record/engine/ring_walk.h"

struct thread_ring {
	/* Set before it is opened. */
	uint64_t serial;
	pid_t tid;
	size_t size;

	/* Set as it is opened. */
	int fd, error;
	struct perf_ring ring;
	struct hy_slot *slot; /* NULL unless it has claimed one */

	/* The reader's. */
	struct bpf_thread *thread; /* NULL if that has ended while it waited for the ring */
	struct ring_news news;
	size_t peak_fill;      /* the caller may reset it */
	uint64_t withdrawn_ns; /* 0 while BPF may write to it */
	struct buf copied;     /* of a backward ring */
	struct perf_ring copy;
	uint64_t copied_head, copied_ns;

	STAILQ_ENTRY(thread_ring) queued; /* at the opener */
	bool is_unwanted;		  /* shared with it */
};

/* Returns NULL if memory has run out. */
struct thread_ring *thread_ring_new(struct bpf_thread *thread, size_t size);

/*
 * These two can take long. The first returns -ESRCH if the thread is exiting, and -EBUSY if another
 * has its slot; the second follows it in any case, and frees the ring.
 */
int thread_ring_open(struct thread_ring *ring, const struct programs *programs,
		     const struct event_list *events);
void thread_ring_close(struct thread_ring *ring, const struct programs *programs);

/* From here on, BPF writes the thread's samples to the ring. */
void thread_ring_publish(struct thread_ring *ring, unsigned int reader);
/* From here on, to the bridge. */
void thread_ring_withdraw(struct thread_ring *ring);
/* After that: whether the last sample that was under way has arrived. */
bool thread_ring_is_settled(const struct thread_ring *ring, uint64_t now_ns);

/* Moves the ring's samples from before until_ns to the thread's batch. */
void thread_ring_drain(struct thread_ring *ring, const struct programs *programs,
		       const struct event_list *events, uint64_t until_ns);
