/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The threads of a timeline, one lane each: those of the thread table or, in perf's recordings,
 * those that the records tell of.
 */
#pragma once

#include "analysis/stream/analysis.h"
#include "output/encode/json.h"
#include "perfdata/thread_table.h"

struct lane {
	struct thread_row row; /* serial is the lane's number */
	struct lane *earlier;  /* the last before it to have its tid */
	bool has_usage;	       /* the thread table has its exact CPU time */
	bool is_used;
};

struct lanes {
	const struct analysis *analysis;
	VEC(struct lane *) all;
	struct u64map latest; /* by tid */
	struct arena memory;
};

/* Borrows analysis. Returns 0 or -ENOMEM. Deinitialize it either way. */
int lanes_init(struct lanes *lanes, struct analysis *analysis);
void lanes_deinit(struct lanes *lanes);

/* The lane of an event, which is made if there is none. NULL when out of memory. */
const struct lane *lanes_use(struct lanes *lanes, const struct trace_event *event);

/* Those that were used or are selected, in the order of the process tree. 0 or -ENOMEM. */
int lanes_write(const struct lanes *lanes, struct json *json, const char *key);
