/* SPDX-License-Identifier: GPL-2.0-or-later */
/* System calls as Perfetto slices. An entry or exit that lacks its other end is an instant. */
#pragma once

#include "analysis/stream/analysis.h"
#include "analysis/fields/tracepoint.h"
#include "calls/call_text.h"
#include "output/export/perfetto_timeline.h"

struct perfetto_calls {
	struct timeline *timeline;
	struct tracepoints *tracepoints;
	const struct analysis *analysis;
	struct u64map by_thread;
	struct call_text text;
	unsigned int first_family;
};

/* Borrows all three. */
void perfetto_calls_init(struct perfetto_calls *calls, struct timeline *timeline,
			 struct tracepoints *tracepoints, const struct analysis *analysis);
void perfetto_calls_deinit(struct perfetto_calls *calls);

/*
 * Takes selected events of any kind, by time. Returns 1 if it was a call's, 0 if not, or -ENOMEM.
 */
int perfetto_calls_note(struct perfetto_calls *calls, struct resolver *resolver,
			const struct trace_event *event);
/* Takes those between them that are not selected. Returns 0 or -ENOMEM. */
int perfetto_calls_skip(struct perfetto_calls *calls, struct resolver *resolver,
			const struct trace_event *event);

/* Writes the calls that have not returned. */
void perfetto_calls_finish(struct perfetto_calls *calls);
