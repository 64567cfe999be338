/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The agent's counts, in Prometheus's text format. */
#pragma once

#include "agent/collector.h"
#include "agent/outbox.h"

/* What only the session knows, over all sessions so far. */
struct session_counts {
	atomic_uint_fast64_t lost, lost_maps, live_threads, restarts;
};

/* All of it is borrowed. An outbox may be NULL. */
struct metric_sources {
	struct session_counts *session;
	struct subjects *subjects;
	struct collector *collector;
	struct outbox *pushes, *files;
};

void metrics_write(const struct metric_sources *sources, struct buf *out);

/* Whether samples still reach the profiles. A store that is down does not count against that. */
bool metrics_are_healthy(const struct metric_sources *sources);
