/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Analysis of a session that is still running: records go in as they come, and events come out in
 * time order. It forgets what is over, so its memory follows what is alive. One thread at a time.
 */
#pragma once

#include "analysis/machine/resolver.h"

/* All of it is borrowed. */
struct live_opts {
	const struct attr_table *events; /* each has at least SYNTH_SAMPLE_TYPE */
	const struct locate_live *files;
	/*
	 * Calls resolver_stack() itself if it needs to, and keeps no frame or task past its return.
	 * A negative errno ends live_advance(), which returns it.
	 */
	int (*visit)(void *context, struct resolver *resolver, struct trace_event *event);
	void *context;
	struct names *names; /* may be NULL */
};

struct live;

/* Reads the kernel's symbols, so that no event has to wait for that. Returns 0 or -ENOMEM. */
int live_new(const struct live_opts *opts, struct live **out);
void live_free(struct live *live);

/* Takes whole records, in any order, and leaves the buffer empty. Returns 0 or -ENOMEM. */
int live_add(struct live *live, struct buf *records);

/* Visits all that happened up to then. */
int live_advance(struct live *live, uint64_t up_to_ns);

/* Samples that were visited after a later one. */
uint64_t live_late_samples(const struct live *live);
