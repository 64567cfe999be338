/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The threads of a session without BPF: their rows, their rings, and their way to lane 0 of the
 * sink. One thread at a time.
 */
#pragma once

#include <sys/queue.h>

#include "base/u64map.h"
#include "record/engine/engine.h"
#include "record/engine/ring_budget.h"
#include "record/plain/plain_ring.h"
#include "sys/task_state.h"

struct plain_thread {
	struct thread base;
	struct plain_ring *ring;
	struct task_state at_start; /* the usage that its row does not count */
	uint64_t cpu_off_ring_ns;   /* what its row has beyond the ring's count */
	uint64_t hung_up_ns;	    /* when its ring was found detached, or too late to open */
	bool is_waiting, had_ring;
	bool is_dormant; /* a launched command, before its exec */
	TAILQ_ENTRY(plain_thread) waiting;

	/* The rest is user/record/plain/family.c's. */
	uint64_t followed_ns; /* a task that it made before this may not be followed */
	bool may_be_forking;
};

struct plain_threads {
	const struct session_opts *opts;
	/* The caller sets these two before the first ring. */
	struct ring_budget budget;
	int epoll_fd; /* rings are added to it, with a key as data */
	struct u64map by_tid;
	TAILQ_HEAD(, plain_thread) waiting;
	size_t waiting_count;
	bool is_enabled;
	struct reader_stats stats;
	uint64_t missed;	   /* threads that ended without ever having a ring */
	uint64_t first_hang_up_ns; /* of a thread that has not ended, as of the last flush */
};

/* Borrows the options. */
void plain_threads_init(struct plain_threads *threads, const struct session_opts *opts);
/* Ends those that are left, as still running. */
void plain_threads_finish(struct plain_threads *threads, uint64_t end_ns);

/* Keeps the first failure, which ends the session. */
void plain_threads_check(struct plain_threads *threads, int ret);

static inline struct plain_thread *plain_threads_find(const struct plain_threads *threads,
						      uint32_t tid)
{
	return u64map_get(&threads->by_tid, tid);
}

/* Gives the row its serial, and has the thread wait for a ring. NULL if memory has run out. */
struct plain_thread *plain_threads_add(struct plain_threads *threads, const struct thread_row *row);
/* Frees the thread. */
void plain_threads_end(struct plain_threads *threads, struct plain_thread *thread, uint32_t flags,
		       uint64_t time_ns);
/* Ends a thread that has called exec, and gives its ring to a successor with the leader's tid. */
struct plain_thread *plain_threads_renumber(struct plain_threads *threads,
					    struct plain_thread *thread, uint64_t time_ns);

/* Opens rings for some of those that wait. Returns whether more could be opened at once. */
bool plain_threads_open_rings(struct plain_threads *threads);

/* For a ring that epoll has reported. */
void plain_threads_drain(struct plain_threads *threads, uint64_t key, bool hung_up,
			 uint64_t until_ns);
/* Gives the sink all from before until_ns. */
void plain_threads_flush(struct plain_threads *threads, uint64_t until_ns);

/* Brings every row's usage and losses up to date. */
void plain_threads_update(struct plain_threads *threads);
void plain_threads_set_enabled(struct plain_threads *threads, bool enabled);
