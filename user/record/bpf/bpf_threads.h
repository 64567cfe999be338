/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The threads that BPF has dealt to one reader: their notices and rings go into their batches, and
 * those to the reader's lane of the sink. Used by that reader alone.
 */
#pragma once

#include "base/u64map.h"
#include "record/bpf/policy.h"

struct bpf_threads {
	const struct shared *shared;
	const struct session_opts *opts;
	unsigned int lane;
	struct policy policy;
	struct u64map by_serial;
	struct bpf_thread *last_found;
	struct bpf_thread_queue dirty; /* those that have something for the sink */
	size_t pending_bytes;	       /* roughly, in their batches */
	struct reader_stats stats;
	bool lacks_tables; /* BPF has said so, and the track may tell of the files */
	uint64_t now_ns;   /* the caller sets it after each wait */
};

/* Rings are added to epoll_fd, with themselves as data. Deinit it in either case. */
int bpf_threads_init(struct bpf_threads *threads, struct shared *shared, unsigned int lane,
		     int epoll_fd);
void bpf_threads_deinit(struct bpf_threads *threads);

/* Ends those whose END never came, and frees all. */
void bpf_threads_finish(struct bpf_threads *threads);

/* Takes all that was reserved in the ringbuf, waiting for records that are still being written. */
void bpf_threads_drain_notices(struct bpf_threads *threads, struct bpf_ring *ringbuf);
/* For a ring that epoll has reported. Its thread may have ended since. */
void bpf_threads_drain_ring(struct bpf_threads *threads, uint64_t serial, bool hung_up);

/* Gives the sink all from before now_ns. */
void bpf_threads_flush(struct bpf_threads *threads);
/* Gives the sink the batches, if they have grown too large to wait for the next flush. */
void bpf_threads_relieve(struct bpf_threads *threads);
