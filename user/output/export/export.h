/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The formats of `hytrace export`, a file each. */
#pragma once

#include "analysis/stream/analysis.h"
#include "base/writer.h"

struct export_job {
	struct analysis *analysis;
	struct resolver_opts resolve;
	struct writer *out;    /* the caller flushes it, and reports its error */
	bool is_wall;	       /* weigh stacks by time on and off CPU together */
	struct analysis *base; /* what the export shows the change from; may be NULL */
	unsigned int details;  /* of a measure's profile, beside PROFILE_COMM */
};

struct export_format {
	const char *name;
	bool is_binary;
	bool is_private; /* it may hold the target's memory, so only its owner may read it */
	bool takes_wall;
	/* For a job with a base; NULL if it takes none. */
	int (*write_change)(const struct export_job *job, struct error *err);
	bool has_no_shares;  /* it adds nothing up, so it is not held to a flight recorder's window
			      */
	bool shows_warnings; /* it is given them unflushed, and calls analysis_explain() itself */
	int (*write)(const struct export_job *job, struct error *err);
};

extern const struct export_format folded_format, flamegraph_format, html_format;
extern const struct export_format pprof_format, perfetto_format, perf_file_format;

/*
 * For formats that hold one event. Unless the user named events, it narrows the selection to the
 * first that has samples, preferring one that is not off-CPU, and says what it is `doing` if there
 * were others, unless that is NULL.
 */
void export_pick_event(struct analysis *analysis, const char *doing);
