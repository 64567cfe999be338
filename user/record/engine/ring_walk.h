/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Going through the samples in a thread's ring, for both engines. */
#pragma once

#include "perfdata/format.h"
#include "sys/perf_ring.h"

/* What a walk has passed. The caller clears what it has dealt with. */
struct ring_news {
	uint64_t last_sample_ns;
	uint64_t dropped,
		dropped_id; /* records that did not fit, and the event that told of them */
	bool was_throttled;
};

/*
 * Skips to the next sample, whose time is at offset `time_at`, and returns its size. Returns 0 if
 * there is none from before until_ns. The caller skips the sample.
 */
static inline size_t ring_walk(struct perf_ring *ring, size_t time_at, uint64_t until_ns,
			       struct ring_news *news)
{
	struct perf_event_header header;

	for (; perf_ring_peek(ring, &header); perf_ring_skip(ring, header.size)) {
		if (likely(header.type == PERF_RECORD_SAMPLE)) {
			uint64_t time_ns = perf_ring_word(ring, time_at);

			if (time_ns > until_ns)
				break;
			news->last_sample_ns = time_ns;
			return header.size;
		}
		if (header.type == PERF_RECORD_LOST) {
			news->dropped +=
				perf_ring_word(ring, offsetof(struct perf_record_lost, count));
			news->dropped_id = perf_ring_word(ring, sizeof(header));
		}
		news->was_throttled |= header.type == PERF_RECORD_THROTTLE;
	}
	return 0;
}
