/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Under `perf record --call-graph fp,defer`, a sample has a cookie in place of its user frames.
 * They follow in a record of their own, once the thread is about to return to user space. This
 * holds such samples back until then. Records go in by time.
 */
#pragma once

#include "base/u64map.h"
#include "perfdata/sample_parts.h"

#define RECORD_CALLCHAIN_DEFERRED 22
/* Past this, samples go on without their user frames. */
#define DEFERRED_MAX_BYTES (256 * MIB)

/* Zero-initialized but for out, it is empty. */
struct deferred_chains {
	struct buf *out; /* gets the samples; `failed` tells of any lack of memory */
	struct u64map threads;
	uint64_t held_bytes;
	uint64_t unfinished; /* samples that never got their user frames */
	struct buf chain;
};

void deferred_chains_deinit(struct deferred_chains *chains);

bool attr_defers_chains(const struct perf_event_attr *attr);
void attr_clear_deferring(struct perf_event_attr *attr);

/* Any sample. It is written with sample_parts_write(), now or later. False if that refuses it. */
bool deferred_chains_add_sample(struct deferred_chains *chains, const struct sample_parts *sample,
				uint64_t sample_type);
/* Any other record, which it does not write. */
void deferred_chains_note(struct deferred_chains *chains, const struct decoded_record *record);
/* Writes the samples that still wait. */
void deferred_chains_finish(struct deferred_chains *chains);
