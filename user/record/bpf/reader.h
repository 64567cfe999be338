/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A reader thread. It owns the threads that BPF deals to it: it drains its BPF ringbuf and their
 * rings into their batches, and gives those to the sink.
 */
#pragma once

#include "base/clock.h"
#include "record/bpf/policy.h"
#include "record/engine/reader_stats.h"
#include "record/bpf/track.h"

/* For the readers of both engines: how often they flush, and their priority. */
#define READER_TICK_NS (100 * NS_PER_MS)
#define READER_NICE (-20)

/* Shared by all readers, which only borrow it. */
struct reader_opts {
	struct programs *programs;
	const struct event_list *events;
	struct sources *sources;
	struct ring_budget *budget;
	struct notes *notes;
	struct sink *sink;
	struct track *track; /* reader 0 drains it */
	enum ring_mode mode;
	uint64_t start_ns; /* of tracing */
	int attention_fd;  /* an eventfd: the target is gone, or a reader has failed */
};

struct reader;

/* Starts the thread. */
int reader_new(const struct reader_opts *opts, unsigned int index, struct reader **out,
	       struct error *err);
/* Drains everything, ends the threads that are left, and joins the thread. */
void reader_stop(struct reader *reader);
void reader_free(struct reader *reader);

/* Returns once all that happened before the call has gone to the sink. */
void reader_sync(struct reader *reader);

/* As of the reader's last tick. */
void reader_get_stats(struct reader *reader, bool take_peaks, struct reader_stats *out);
