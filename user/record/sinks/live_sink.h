/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The sink behind the live views. It passes everything on to another sink, and queues copies for
 * one consumer. Writers never wait for that consumer: what does not fit is dropped and counted.
 */
#pragma once

#include "record/core/sink.h"

/* Marks an EXIT that only this sink makes: the thread is no longer traced, but may be alive. */
#define LIVE_MISC_UNTRACED (1 << 15)

struct live_sink_opts {
	struct sink *inner; /* borrowed; may be NULL */
	unsigned int lanes;
	size_t queue_size; /* bytes that all lanes together may queue; the track may queue as many
			    */
};

struct live_sink;

int live_sink_new(const struct live_sink_opts *opts, struct live_sink **out);
void live_sink_free(struct live_sink *sink);

struct sink *live_sink_as_sink(struct live_sink *sink);

/* Says that nothing more will be written. */
void live_sink_close(struct live_sink *sink);

/* Waits until every lane is past after_ns. Returns how far they all are; UINT64_MAX once closed. */
uint64_t live_sink_wait(struct live_sink *sink, uint64_t after_ns);

/* These move a queue into out, which must be empty. */
void live_sink_take_lane(struct live_sink *sink, unsigned int lane, struct buf *out);
/* A struct thread_row for each thread that a signal killed. */
void live_sink_take_deaths(struct live_sink *sink, struct buf *out);
void live_sink_take_jit_news(struct live_sink *sink, struct buf *out);
/* Descriptors, which are then the caller's, of up to so many files that were mapped. */
#define LIVE_SINK_FILES 64
void live_sink_take_files(struct live_sink *sink, struct buf *out);
/* Returns -ENOBUFS once a track record has been dropped, after which names would be wrong. */
int live_sink_take_track(struct live_sink *sink, struct buf *out);

/* Samples that did not fit. Any thread. */
uint64_t live_sink_dropped(const struct live_sink *sink);
