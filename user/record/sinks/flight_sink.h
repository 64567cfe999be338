/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The flight recorder's sink: it keeps the recent past in memory, and writes nothing. The oldest
 * records go first, whichever thread's they are, so that all threads cover one window of time.
 * Each thread's last few are spared for longer.
 */
#pragma once

#include "record/sinks/snapshot.h"

struct flight_sink;

/* The budget covers records, maps and names, also while a snapshot is being written. */
int flight_sink_new(unsigned int lanes, uint64_t budget, struct flight_sink **out);
/* After its snapshots. */
void flight_sink_free(struct flight_sink *sink);

struct sink *flight_sink_as_sink(struct flight_sink *sink);

/* The main thread calls these, while the readers go on. Those with a result return 0 or -ENOMEM. */

/* Forgets the maps and names that are no longer needed. Call it several times a second. */
int flight_sink_tidy(struct flight_sink *sink);
/*
 * Keeps the past up to now until the next freeze. If what comes meanwhile finds no room, that
 * snapshot ends sooner than it is told to.
 */
void flight_sink_expect_snapshot(struct flight_sink *sink);
/* Fills an empty snapshot with the records that it holds, up to a time. Deinit that even on
 * failure. */
int flight_sink_freeze(struct flight_sink *sink, uint64_t until_ns, struct snapshot *out);
/* Adds the maps and names that those need. No tidying may come in between. */
int flight_sink_add_track(struct flight_sink *sink, struct snapshot *snapshot);
