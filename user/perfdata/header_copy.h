/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A recording's header, carried over to a lone uncompressed file of other records: the head, the
 * records, then the tail. Events and features are copied as they are, known or not.
 */
#pragma once

#include "base/buf.h"
#include "base/error.h"
#include "base/vec.h"
#include "perfdata/recording.h"

struct header_copy {
	struct perf_file_header header;
	struct buf events;			/* ids and attrs: the rest of the head */
	VEC(struct perf_file_section) features; /* where each is in payloads */
	struct buf payloads;
};

/* Damaged features are left out. Deinit it even on failure. */
int header_copy_init(struct header_copy *copy, const struct recording *recording,
		     struct error *err);
void header_copy_deinit(struct header_copy *copy);

/* Corrects the times of the first and last sample, if the header has them. */
void header_copy_set_times(struct header_copy *copy, uint64_t first_ns, uint64_t last_ns);

/* Both append to out. The head has the same size for any record_bytes. */
void header_copy_head(const struct header_copy *copy, uint64_t record_bytes, struct buf *out);
void header_copy_tail(const struct header_copy *copy, uint64_t record_bytes, struct buf *out);
