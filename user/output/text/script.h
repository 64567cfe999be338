/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Events one by one, as text or as JSON Lines. It needs no files, so a live stream can use it too.
 */
#pragma once

#include "analysis/machine/deaths.h"
#include "analysis/fields/tracepoint.h"

struct script_opts {
	bool nanoseconds;
	bool source_lines;
	bool hides_tasks; /* births, execs, renames and exits */
	bool colour;
	const struct deaths *deaths; /* may be NULL */
};

struct script {
	struct script_opts opts;
	struct writer *out;
	struct tracepoints *tracepoints;
	struct phrase_cache *phrases;
	struct call_text *call_text;
	int name_width; /* of the longest event name */
};

/* Borrows tracepoints and out. Returns 0 or -ENOMEM. */
int script_init(struct script *script, const struct script_opts *opts,
		const struct attr_table *events, struct tracepoints *tracepoints,
		struct writer *out);
void script_deinit(struct script *script);

/* Whether either format prints it. What describes the time before tracing began is left out. */
bool script_shows(const struct script *script, const struct trace_event *event);

/*
 * event comes from resolver_describe(); they resolve its stack if they print it. The text is laid
 * out as that of `perf script`. Both return 0, -ENOMEM or the writer's error.
 */
int script_write_text(const struct script *script, struct resolver *resolver,
		      struct trace_event *event);
int script_write_json(const struct script *script, struct resolver *resolver,
		      struct trace_event *event);

/*
 * For an event that is not to be printed, but may be the entry or the wake-up of one that is.
 * Returns 0 or -ENOMEM.
 */
int script_skip(const struct script *script, struct resolver *resolver, struct trace_event *event);

/*
 * The text has one line for a decoded system call, at its exit. These print the entry of one that
 * has blocked by then (UINT64_MAX for the end), and of one whose exit is not selected.
 */
int script_write_blocked(const struct script *script, uint64_t now_ns);
int script_skip_unselected(const struct script *script, struct resolver *resolver,
			   struct trace_event *event);
