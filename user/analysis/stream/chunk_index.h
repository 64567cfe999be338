/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A first pass over a recording, its files in parallel. It cuts the records into chunks with known
 * time ranges, which can then be read in any order, and gathers what describes tasks and maps.
 * Compressed records are unpacked into an unnamed file in $TMPDIR, or else /var/tmp or /tmp.
 */
#pragma once

#include "base/arena.h"
#include "base/parallel.h"
#include "perfdata/decode.h"
#include "perfdata/recording.h"

#define CHUNK_MAX_SIZE (256 * KIB)

/*
 * Side records are held in memory. Those of a file may take SIDE_MAX_RATIO times the bytes that
 * have been read from it, and all files together SIDE_MAX_EXCESS more. Only compressed ones come
 * near.
 */
#define SIDE_MAX_RECORDS (1ULL << 37)
#define SIDE_MAX_RATIO 256
#define SIDE_MAX_EXCESS (64 * MIB)

/* Whole records, aligned to 8, that follow one another. */
struct chunk {
	uint64_t first_ns, last_ns; /* the least and the greatest time in it */
	uint64_t offset;
	uint32_t size;
	uint32_t file;	   /* in recording->files */
	uint32_t sequence; /* within that file */
	bool is_sorted;	   /* its records are in time order */
	bool spilled;	   /* offset is in the unnamed file */
};

/* A record for machine_apply(). */
struct side_record {
	uint64_t time, order;
	const struct perf_event_header *header;
};

/* Zero-initialized, it holds none. */
struct period_range {
	uint64_t least, most;
};

static inline void period_range_add(struct period_range *range, struct period_range more)
{
	if (!more.most)
		return;
	range->least = range->most ? MIN(range->least, more.least) : more.least;
	range->most = MAX(range->most, more.most);
}

struct record_totals {
	uint64_t first_ns, last_ns; /* of the samples; both 0 if there is none */
	uint64_t samples, lost, throttles;
	uint64_t *samples_by_event; /* by attr_entry.index */
	struct period_range *periods_by_event;
};

struct chunk_index {
	const struct recording *recording;
	VEC(struct chunk) chunks;	      /* by file, then by position */
	VEC(struct side_record) side_records; /* by time */
	struct record_totals totals;
	uint64_t *samples_by_file; /* as in recording->files */
	int spill_fd;
	struct arena side_memory[PARALLEL_MAX_WORKERS];
};

/*
 * Borrows recording. What is cut or corrupt is left out, and added to warnings. Side records past
 * their limits give -EFBIG, since leaving some out would give wrong names.
 */
int chunk_index_new(const struct recording *recording, struct warnings *warnings,
		    struct chunk_index **out, struct error *err);
void chunk_index_free(struct chunk_index *index);
DEFINE_AUTO(chunk_index)

void chunk_index_drop_side_records(struct chunk_index *index);
