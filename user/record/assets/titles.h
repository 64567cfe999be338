/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The command lines that no exec tells of: those of processes that were there already, and the
 * titles that processes write over theirs. The kernel gives no notice of either, so /proc is read
 * from time to time. Zero-initialized, it follows none. One thread at a time.
 */
#pragma once

#include "base/u64map.h"
#include "perfdata/argv.h"

struct titles {
	struct u64map processes; /* by pid */
	uint64_t due_ns;
	void (*progress)(void *context);
	void *context;
};

void titles_deinit(struct titles *titles);

/* A process has joined, or has run exec. */
void titles_meet(struct titles *titles, const struct hy_track_notice *notice, bool is_stranger);
/* An exec's own record, which comes before that. */
void titles_learn(struct titles *titles, const struct perf_event_header *record);
void titles_forget(struct titles *titles, uint32_t pid);

/* Appends a record for each change, among those that are due or all. Returns when the next is. */
uint64_t titles_update(struct titles *titles, bool is_thorough, struct buf *out);
