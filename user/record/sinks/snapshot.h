/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The flight recorder's past as of one moment, on its way to a sink. */
#pragma once

#include <stdatomic.h>
#include <sys/queue.h>

#include "record/core/sink.h"

/* Whole records of one thread, in time order. Never changed, so a snapshot can share it. */
struct chunk {
	atomic_uint references;
	uint32_t size;
	uint32_t bridged; /* of its samples */
	uint64_t last_ns;
	struct history *history;
	TAILQ_ENTRY(chunk) in_history, in_spared;
	uint64_t data[];
};

/* With what the allocator, the recorder's heap and a snapshot take for it. */
static inline size_t chunk_cost(const struct chunk *chunk)
{
	return sizeof(*chunk) + chunk->size + 64;
}

/* With the last reference it is freed, and its cost is taken off *lingering. */
void chunk_put(struct chunk *chunk, atomic_size_t *lingering);

struct snapshot_thread {
	struct thread_row row;
	uint64_t unbroken_from_ns;
	const struct track_hold *hold; /* valid until the recorder next tidies */
	size_t first_chunk, end_chunk; /* a run of the snapshot's */
};

/* Zero-initialized, it is empty. */
struct snapshot {
	uint64_t until_ns;
	uint64_t window_start_ns; /* from then on no thread lacks anything; 0 if none ever does */
	bool is_overtaken;	  /* a ring has overwritten the moment at which it was asked for */
	VEC(struct snapshot_thread) threads;
	VEC(struct chunk *) chunks; /* it has a reference to each */
	atomic_size_t *lingering;   /* for chunk_put() */
	struct buf track;

	/* Set by snapshot_write(). */
	struct tally written;
	uint64_t samples_before_window;
};

void snapshot_deinit(struct snapshot *snapshot);

/* Writes to lane 0, and lets go of each chunk as soon as it can. Call it once. */
int snapshot_write(struct snapshot *snapshot, struct sink *to);
