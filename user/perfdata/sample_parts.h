/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A sample taken apart, so that it can be written again with other contents or another layout. */
#pragma once

#include "base/buf.h"
#include "base/cursor.h"
#include "perfdata/decode.h"

#define SAMPLE_MAX_SIZE (UINT16_MAX & ~7)

/* The cursors point into the record, and are empty for what it lacks. */
struct sample_parts {
	uint16_t misc;
	uint32_t pid, tid, cpu;
	uint64_t id, stream_id, ip, time, address, period;
	struct cursor counts; /* of PERF_SAMPLE_READ: the values, without their number and times */
	struct cursor chain;  /* without its length */
	struct cursor raw;    /* with its size and padding */
	struct cursor rest;   /* all that follows that */
};

struct sample_count {
	uint64_t value, id;
};

/* record has been decoded without a fault. */
struct sample_parts sample_parts_of(const struct decoded_record *record);

/* Takes the next from parts->counts. attr is the sample's own. False after the last. */
bool sample_parts_next_count(struct sample_parts *parts, const struct perf_event_attr *attr,
			     struct sample_count *out);

/*
 * Appends a sample in the layout of sample_type, which has no PERF_SAMPLE_READ. Outer frames are
 * left out if it would be too long. Returns false, and adds nothing, if that is not enough.
 */
bool sample_parts_write(const struct sample_parts *parts, uint64_t sample_type, struct buf *out);
