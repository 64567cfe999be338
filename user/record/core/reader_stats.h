/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a reader of either engine tells of its work. */
#pragma once

#include <stdbool.h>

#include "hytrace/stack_end.h"
#include "record/core/sink.h"

#define READER_FULLEST 4

struct reader_stats {
	/* Since the start. */
	struct tally tally;
	uint64_t threads, bytes, wakeups;
	uint64_t cpu_ns, sampled_ns;	    /* of threads that have ended */
	uint64_t stack_ends[HY_STACK_ENDS]; /* the same, for their samples */
	int error;
	/* Now. */
	uint64_t live_threads, rings, ring_bytes;
	/* Peaks in percent, since they were last taken. */
	unsigned int ringbuf_fill;
	struct {
		uint32_t tid;
		unsigned int fill;
	} fullest[READER_FULLEST];
};

/* Of all readers, and what none of them counts. */
struct session_totals {
	struct tally tally;
	uint64_t threads, live_threads, rings;
	uint64_t start_ns, end_ns; /* of tracing; the end is 0 until it has stopped */
	uint64_t cpu_ns, sampled_ns;
	uint64_t stack_ends[HY_STACK_ENDS];
	uint64_t lost_unplaced, lost_track, lost_notices, missed_threads;
	uint64_t lost_returns; /* the part of the tally's loss that return probes missed */
	int error;	       /* the first failure of the sink */
};

/* Keeps the first failure, which ends the session. ret may be 0. */
void reader_stats_check(struct reader_stats *stats, int ret);
void reader_stats_note_fill(struct reader_stats *stats, uint32_t tid, unsigned int fill);

/*
 * The reader keeps its own copy, and other threads see a published one. Call both under the lock
 * of that. Peaks move to it, and stay there until they are taken.
 */
void reader_stats_publish(struct reader_stats *own, struct reader_stats *published);
void reader_stats_read(struct reader_stats *published, bool take_peaks, struct reader_stats *out);
