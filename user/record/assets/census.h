/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Finds out what processes have unmapped, by a look at /proc/PID/maps after every so many new maps.
 * A look can block. One thread at a time. Zero-initialized, it is empty.
 */
#pragma once

#include "base/buf.h"
#include "base/u64map.h"
#include "base/vec.h"
#include "perfdata/format.h"

struct census {
	struct u64map processes; /* by pid */
	VEC(uint32_t) due;	 /* pids */
};

void census_deinit(struct census *census);

void census_count(struct census *census, const struct perf_record_mmap2 *map);
void census_forget(struct census *census, uint32_t pid);

/*
 * Appends gap records (maps/gap.h) for the processes that are due. Unless it is_urgent, those that
 * were looked at a moment ago wait for a later call.
 */
void census_take(struct census *census, bool is_urgent, struct buf *out);
