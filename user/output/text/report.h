/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where the samples fell: a table or a call tree for each event, as text or JSON. */
#pragma once

#include "analysis/aggregate/call_tree.h"
#include "analysis/aggregate/syscall_table.h"
#include "analysis/aggregate/wall.h"
#include "base/writer.h"
#include "output/text/empty_events.h"

struct report_opts {
	struct sort_keys keys;
	bool by_total;
	size_t row_limit; /* 0 for all */
	double min_percent;
	bool fits_screen; /* the tables share row_limit and are summed up by comm; many events are
			     only counted */
	bool is_tree;
	bool is_wall;	 /* the wall-clock view in full, and nothing else */
	bool shows_idle; /* threads, in that view */
	enum tree_direction direction;
	const char *function; /* where trees start; may be NULL */
	bool colour;
	unsigned int columns; /* of the terminal, to which lines are cut; 0 for none */
};

struct report {
	const struct report_opts *opts;
	const struct analysis *analysis;
	const struct profile *profile;
	struct writer *out;
	const struct wall *wall;	      /* may be NULL */
	const struct syscall_table *syscalls; /* has rows only as text */
	const struct empty_events *empty;     /* set by report_write() */
};

struct event_count {
	const struct attr_entry *event;
	uint64_t samples;
};

struct report_format {
	void (*begin)(const struct report *report);
	/* Most samples first. Needed only for fits_screen. */
	void (*counts)(const struct report *report, const struct event_count *counts, size_t count);
	/* Follows a table, if it has samples of several names. Needed only for fits_screen. */
	void (*comms)(const struct report *report, const struct hot_table *comms);
	/* number counts the events shown so far; shown is how many rows pass the limits. */
	void (*table)(const struct report *report, size_t number, const struct attr_entry *event,
		      const struct hot_table *table, size_t shown);
	void (*tree)(const struct report *report, size_t number, const struct attr_entry *event,
		     const struct call_tree *tree);
	void (*end)(const struct report *report);
};

extern const struct report_format report_text_format, report_json_format;

/*
 * Shows the analysis's warnings too. Fails, having written nothing, if opts->function is not there.
 */
int report_write(const struct report *whole, const struct report_format *format, struct error *err);
