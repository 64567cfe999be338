/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What `top` says in words: whole snapshots for a file or pipe, and the parts that the screen
 * shares.
 */
#pragma once

#include "analysis/aggregate/top_table.h"
#include "base/units.h"
#include "base/writer.h"

/* Whether the event is worth a table. */
bool top_shows_event(const struct attr_entry *event);

/* A weight in the event's own terms: a share of one CPU, a time or a count. */
const char *top_load_title(const struct attr_entry *event);
struct units_text top_load(const struct attr_entry *event, uint64_t weight, uint64_t span_ns);

/* "new", "ended" or "". */
const char *top_thread_state(const struct top_thread_row *row);

/* Appends the table's totals, as one line without its end. */
void top_describe_totals(const struct top_table *table, const struct attr_entry *event,
			 struct buf *out);

struct top_snapshot {
	const struct attr_table *events;
	uint64_t start_ns; /* of the session */
	uint64_t lost;	   /* since then */
	size_t rows;	   /* at most, in each table */
	struct top_slice *const *slices;
	size_t slice_count; /* at least 1 */
};

/* Returns 0 or -ENOMEM. */
int top_write_snapshot(const struct top_snapshot *snapshot, struct writer *out);
