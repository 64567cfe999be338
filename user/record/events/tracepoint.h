/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Tracepoints as events: finding them in tracefs, and reading what their formats say. */
#pragma once

#include "record/events/event.h"

/* tracefs is opened when it is first needed; until then its fd is -1. */
struct tracepoint_catalog {
	int tracefs_fd;
	struct tep_handle *parser;
	bool kernel_writes; /* the records, rather than BPF, so they can have no further fields */
};

void tracepoint_catalog_deinit(struct tracepoint_catalog *catalog);
int tracepoint_catalog_open(struct tracepoint_catalog *catalog, struct error *err);

/*
 * Adds those that match "SYSTEM:EVENT", two globs. Returns -ENOENT, and leaves err, if none does.
 */
int tracepoint_catalog_add(struct tracepoint_catalog *catalog, struct event_list *list,
			   const char *pattern, struct error *err);

/* For an event that has a format. The result lives as long as the catalog. */
int tracepoint_catalog_parse(struct tracepoint_catalog *catalog, const struct event *event,
			     struct tep_event **out, struct error *err);

/* Gives a filter, which it borrows, to an event that has a format. */
int tracepoint_catalog_filter(struct tracepoint_catalog *catalog, struct event_list *list,
			      struct event *event, const char *filter, struct error *err);

/* Fills list->tracing_data from the formats of its events. */
int tracepoint_catalog_describe(struct tracepoint_catalog *catalog, struct event_list *list,
				struct error *err);
