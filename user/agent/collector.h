/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The windows that are open: one for each interval, and one for each profile that has been asked
 * for. The live feed fills them, and closes each once all of its samples have come.
 */
#pragma once

#include "agent/parcel.h"
#include "analysis/machine/resolver.h"

#define COLLECTOR_MOST_REQUESTS 4

/* All of it is borrowed. */
struct collector_opts {
	struct subjects *subjects;
	uint64_t interval_ns; /* 0 if profiles are made only on request */
	uint64_t period_ns;
	unsigned int details;
	bool has_waits;
	void (*take)(void *context, struct parcel *parcel);
	void *context;
};

struct collector;

int collector_new(const struct collector_opts *opts, struct collector **out);
void collector_free(struct collector *collector);

/* Before the first feed starts. A profile must not claim the time that attaching took. */
void collector_begin(struct collector *collector, uint64_t start_ns);

/* For struct live_feed_opts. A feed that ends closes no window, so that another can follow it. */
int collector_visit(void *context, struct resolver *resolver, struct trace_event *event);
int collector_catch_up(void *context, uint64_t up_to_ns);

/*
 * A wait is sent only when it ends. So a window closes only after the session has cut those that go
 * on: the first says whether that is due, and the second up to when it has been done.
 */
bool collector_awaits_cut(struct collector *collector, uint64_t now_ns);
void collector_note_cut(struct collector *collector, uint64_t cut_ns);

/* No open window starts before this. */
uint64_t collector_horizon_ns(struct collector *collector);

/* After the last feed: closes every window there and then. */
void collector_finish(struct collector *collector, uint64_t end_ns);

struct request {
	uint64_t duration_ns;
	const char *container, *pod; /* NULL for any */
	bool of_waits;
};

/* Waits that long for a profile. Returns -EBUSY if too many are under way, -ETIMEDOUT, or as
 * parcel_pack(). */
int collector_request(struct collector *collector, const struct request *request,
		      struct parcel **out);

struct collector_counts {
	uint64_t samples, waits, whole, cut, folded, unplaced, late;
	uint64_t fed_ns; /* when the feed was last heard from */
};

struct collector_counts collector_count(struct collector *collector);
