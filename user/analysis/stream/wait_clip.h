/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Cutting a wait down to the selected time. Its sample is at its end, which may be much later. */
#pragma once

#include "analysis/stream/analysis.h"

/* Zero-initialized, it is ready. */
struct wait_clip {
	struct buf bytes;
	struct decoded_record record;
};

static inline void wait_clip_deinit(struct wait_clip *clip)
{
	buf_deinit(&clip->bytes);
}

/* The time up to which records have to be read. */
uint64_t wait_clip_horizon(const struct analysis *analysis);

/*
 * Gives the record itself or, for a wait that reaches out of the selected time, a copy with the
 * part inside it, which lasts until the next call. NULL when out of memory.
 */
const struct decoded_record *wait_clip_apply(struct wait_clip *clip,
					     const struct analysis *analysis,
					     const struct decoded_record *record);
