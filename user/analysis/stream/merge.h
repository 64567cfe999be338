/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * All records of a recording in time order, whatever their order in the files. A chunk is loaded
 * when time reaches its earliest record and freed after its last, so memory follows how many
 * overlap.
 */
#pragma once

#include "analysis/stream/chunk_index.h"

/* Past this much overlap, order is given up rather than the machine's memory. */
#define MERGE_MAX_BYTES (1 * GIB)

struct merge_opts {
	uint64_t from_ns, to_ns;    /* chunks wholly outside are not read */
	const char *progress_label; /* may be NULL */
};

struct merge;

/* Borrows index. */
int merge_new(const struct chunk_index *index, const struct merge_opts *opts, struct merge **out);
void merge_free(struct merge *merge);
DEFINE_AUTO(merge)

/*
 * Returns 1 with a record that is valid until the next call, 0 at the end, or a negative errno.
 * Records of equal time keep the order of the files, and their order within one.
 */
int merge_next(struct merge *merge, struct decoded_record *out, struct error *err);

/* The record that is likely to come next, or NULL. Valid until merge_next(). */
const struct decoded_record *merge_peek(const struct merge *merge);

/* Whether MERGE_MAX_BYTES was reached. */
bool merge_gave_up_order(const struct merge *merge);
