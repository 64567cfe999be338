/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A queue in front of a sink that writes to a disk. Creating or writing a file can stall for longer
 * than the kernel's buffers last, so each lane has a thread that does that for its reader.
 */
#pragma once

#include "record/core/sink.h"

struct spool_sink;

/* Borrows `to`. The track goes straight there. */
int spool_sink_new(unsigned int lanes, struct sink *to, struct spool_sink **out);
/* Passes on what is left. */
void spool_sink_free(struct spool_sink *sink);

struct sink *spool_sink_as_sink(struct spool_sink *sink);

/* Waits until all that was queued has been passed on. Returns the first failure. */
int spool_sink_drain(struct spool_sink *sink);
