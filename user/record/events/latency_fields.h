/* SPDX-License-Identifier: GPL-2.0-or-later */
/* `latency --filter` and `--by FIELD`: finding fields in the records of a span's two ends. */
#pragma once

#include "record/events/latency_plan.h"

/*
 * Both are for the plan's last WHAT. The first is for a function, with the events of its entry and
 * its return. The second is for any other.
 */
int latency_fields_of_function(struct event_list *list, const struct latency_opts *opts,
			       struct tracepoint_catalog *catalog, struct event *const ends[2],
			       struct error *err);
int latency_fields_of_other(struct event_list *list, const struct latency_opts *opts,
			    struct tracepoint_catalog *catalog, struct error *err);
