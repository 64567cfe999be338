/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Where records go. Each reader has a lane of its own and calls from its own thread, so a sink
 * needs no lock but for the track. All return 0 or a negative errno; the first failure ends the
 * recording.
 */
#pragma once

#include <stdint.h>

#include "base/buf.h"
#include "perfdata/thread_table.h"

struct tally {
	uint64_t samples, bridged, lost;
};

static inline void tally_add(struct tally *to, const struct tally *more)
{
	to->samples += more->samples;
	to->bridged += more->bridged;
	to->lost += more->lost;
}

/* Whole records of one thread, in time order. */
struct batch {
	struct buf records;
	struct tally tally;
};

/* One thread's output. The reader fills in the row, but for its file and its tally. */
struct stream {
	struct thread_row row;
	uint64_t unbroken_from_ns; /* a ring has overwritten some of what came before this */
	void *state;		   /* the sink's; NULL at first */
};

struct sink;

struct sink_ops {
	/* It may keep the batch's buffer, and leave an empty one in its place. */
	int (*write)(struct sink *sink, unsigned int lane, struct stream *stream,
		     struct batch *batch);
	/* The row is new or has changed. With THREAD_ROW_FINAL this is the stream's last call. */
	int (*note)(struct sink *sink, unsigned int lane, struct stream *stream);
	/* The lane has passed on all that happened before up_to_ns. Called ten times a second. */
	int (*flush)(struct sink *sink, unsigned int lane, uint64_t up_to_ns);
	/* Maps, names, births and exits. Any thread. */
	int (*write_track)(struct sink *sink, const struct buf *records);
	/* Gap records (maps/gap.h). Any thread. NULL unless the sink keeps maps in memory. */
	int (*write_gaps)(struct sink *sink, const struct buf *records);
	/* A series of struct jit_news (assets/jit_maps.h). NULL unless the sink names code. */
	int (*write_jit_news)(struct sink *sink, const struct buf *news);
	/* The same: borrows a file that the target has just mapped, and may not keep for long. */
	void (*offer_file)(struct sink *sink, int fd);
};

struct sink {
	const struct sink_ops *ops;
};
