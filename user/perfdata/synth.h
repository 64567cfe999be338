/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Records that the recorder makes up, in the form in which the kernel writes them. */
#pragma once

#include <stdint.h>

#include "base/buf.h"
#include "perfdata/format.h"

/* What every sample of a hytrace recording has. */
#define SYNTH_SAMPLE_TYPE                                                               \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | \
	 PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD)

/* And so the end of every other record. */
struct synth_trailer {
	uint32_t pid, tid;
	uint64_t time_ns;
	uint32_t cpu, reserved;
	uint64_t id;
};

static inline struct synth_trailer *synth_trailer_of(const struct perf_event_header *record)
{
	return (struct synth_trailer *)((const char *)record + record->size) - 1;
}

/* In a sample it follows the header, the id, the address and the task. */
static inline uint64_t synth_time_of(const struct perf_event_header *record)
{
	return record->type == PERF_RECORD_SAMPLE ? ((const uint64_t *)record)[4]
						  : synth_trailer_of(record)->time_ns;
}

/* Declares record, a pointer to each of the whole records in a struct buf. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define for_each_record(record, buf)                                 \
	for (struct perf_event_header *record = (void *)(buf)->data; \
	     record && (char *)record < (buf)->data + (buf)->size;   \
	     record = (void *)((char *)record + record->size))
/* NOLINTEND(bugprone-macro-parentheses) */

/*
 * Appends a record: `size` bytes that start with a header, whose size is filled in; then text, if
 * it is not NULL; then the trailer.
 */
void synth_record(struct buf *out, const void *start, size_t size, const char *text,
		  const struct synth_trailer *trailer);

/* These are about the thread in the trailer. */
void synth_comm(struct buf *out, const char *comm, uint16_t misc,
		const struct synth_trailer *trailer);
void synth_task(struct buf *out, uint32_t type, uint16_t misc, uint32_t ppid, uint32_t ptid,
		const struct synth_trailer *trailer);
void synth_lost_samples(struct buf *out, uint64_t count, const struct synth_trailer *trailer);

/* The track rings dropped records; the kernel does not say whose. */
void synth_lost_track(struct buf *out, uint64_t count, uint64_t time_ns);
