/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The syntax of -e. */
#pragma once

#include "record/events/probe.h"
#include "record/events/tracepoint.h"

/* Where names are looked up. */
struct event_sources {
	struct tracepoint_catalog catalog;
	struct probe_opts probes;
};

void event_sources_deinit(struct event_sources *sources);

/*
 * Makes a plain list of perf's groups, {a,b}, in place. A group only keeps its counters on the PMU
 * at the same times.
 */
int event_names_drop_braces(char *names, struct error *err);

/* Cuts the next name off a comma-separated list, in place. *rest is NULL after the last. */
char *event_names_split(char **rest);

/* Adds the events that one name stands for. */
int event_names_add(struct event_list *list, const char *name, struct event_sources *sources,
		    struct error *err);
