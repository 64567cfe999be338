/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the live views share: a sink, and a thread that turns its records into named events. */
#pragma once

#include "analysis/machine/deaths.h"
#include "analysis/stream/live.h"
#include "record/assets/live_files.h"
#include "record/events/event.h"
#include "record/sinks/live_sink.h"

/* Descriptors to set aside for it, and for one that has no recording to find files in. */
#define LIVE_FEED_FDS 8
#define LONE_FEED_FDS (LIVE_FEED_FDS + LIVE_SINK_FILES + LIVE_FILES_HELD)

/* What the session is given too. */
struct live_source {
	const struct event_list *events;
	struct names *names;
	unsigned int readers;
};

/* All of it is borrowed. Both functions run on the feed's thread, and a failure ends the feed. */
struct live_feed_opts {
	struct live_source source;
	struct sink *inner;	      /* also gets every record; may be NULL */
	const struct output_dir *dir; /* may be NULL */
	size_t queue_size;
	/* As in struct live_opts. */
	int (*visit)(void *context, struct resolver *resolver, struct trace_event *event);
	/* All up to then has been visited. About ten times a second, and last with UINT64_MAX. */
	int (*caught_up)(void *context, uint64_t up_to_ns);
	void *context;
};

struct live_feed;

int live_feed_new(const struct live_feed_opts *opts, struct live_feed **out, struct error *err);
/* Free the session first. */
void live_feed_free(struct live_feed *feed);

struct sink *live_feed_sink(struct live_feed *feed);
const struct attr_table *live_feed_events(const struct live_feed *feed);
/* The recent ones. To be read only from visit(). */
const struct deaths *live_feed_deaths(const struct live_feed *feed);

/* Call it once the session is attached, and so has described what was there before. */
int live_feed_start(struct live_feed *feed, struct error *err);

/*
 * Call it once the session has stopped. It waits for the last events, and returns what ended the
 * feed early, if anything did. After -ETIMEDOUT the thread is stuck in a file of the target, and
 * neither the feed nor its context may be freed.
 */
int live_feed_finish(struct live_feed *feed, struct error *err);

/* These may be called from any thread. */
bool live_feed_has_failed(const struct live_feed *feed);
uint64_t live_feed_dropped(const struct live_feed *feed); /* samples that were never visited */
uint64_t live_feed_late(const struct live_feed *feed);	  /* and those visited out of order */
