/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Walks the kernel's records in a file from first to last, through any compression. */
#pragma once

#include "base/cleanup.h"
#include "perfdata/recording.h"

/* Compressed data may grow this many times, after a first 64 MiB. */
#define RECORD_WALK_MAX_RATIO 4096

struct walked_record {
	const struct perf_event_header
		*header; /* aligned to 8, as is its size; valid until the next */
	uint64_t offset; /* of it, or of the compressed record that ended it */
	bool was_compressed;
};

/* Buffers that serve one file after another, on one thread at a time. */
struct record_walk;

int record_walk_new(struct record_walk **out);
void record_walk_free(struct record_walk *walk);
DEFINE_AUTO(record_walk)

/* Borrows file. */
int record_walk_start(struct record_walk *walk, const struct recording_file *file,
		      struct error *err);
/*
 * After that: the walk gives the records that the recording tool added, and not the kernel's. Their
 * sizes need not be aligned. Nothing is unpacked.
 */
void record_walk_skim(struct record_walk *walk);

/* What a walk has stepped over, and a user may miss. */
struct walk_passed {
	uint64_t trace_bytes; /* of a processor's own trace */
	uint64_t strangers;   /* records of types that no known tool writes */
	uint32_t strange_type;
};

struct walk_passed record_walk_passed(const struct record_walk *walk);

/* The last offset passed at which the file could end without a cut record, compressed or not. */
uint64_t record_walk_whole_end(const struct record_walk *walk);

/*
 * Returns 1 with a record, 0 at the end, or a negative errno. -EBADMSG means that the file is cut
 * or corrupt from here on; err then names the file and the offset.
 */
int record_walk_next(struct record_walk *walk, struct walked_record *out, struct error *err);
