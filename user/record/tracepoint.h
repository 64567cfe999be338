/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Tracepoints as events: finding them in tracefs, and reading what their formats say. */
#pragma once

#include "record/event.h"

/* tracefs is opened when it is first needed. */
struct tracepoints {
	int tracefs_fd;
	struct tep_handle *parser;
};

#define TRACEPOINTS_INIT         \
	{                        \
		.tracefs_fd = -1 \
	}
void tracepoints_deinit(struct tracepoints *tracepoints);
int tracepoints_open(struct tracepoints *tracepoints, struct error *err);

/* Adds those that match "SYSTEM:EVENT", two globs. Returns -ENOENT, and leaves err, if none does.
 */
int tracepoints_add(struct tracepoints *tracepoints, struct event_list *list, const char *pattern,
		    struct error *err);

/* Gives a filter, which it borrows, to an event that has a format. */
int tracepoints_filter(struct tracepoints *tracepoints, struct event_list *list,
		       struct event *event, const char *filter, struct error *err);

/* Fills list->tracing_data from the formats of its events. */
int tracepoints_describe(struct tracepoints *tracepoints, struct event_list *list,
			 struct error *err);
