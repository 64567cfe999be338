/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The track, kept in memory for recordings that start later than the target did: snapshots and the
 * parts of a rotation. Readers only append to it; the main thread condenses it from time to time.
 */
#pragma once

#include "base/buf.h"
#include "perfdata/thread_table.h"

struct track_log;
/* Keeps a thread's names and its process's maps in the log. */
struct track_hold;

/* keeps_past is as in struct condense_opts. */
int track_log_new(unsigned int lanes, bool keeps_past, struct track_log **out);
void track_log_free(struct track_log *log);

/* Any thread may call these. The first takes gap records too. */
int track_log_add(struct track_log *log, const struct buf *records);
/* NULL when out of memory. */
struct track_hold *track_log_hold(struct track_log *log, const struct thread_row *row);
void track_hold_release(struct track_hold *hold);
/* The thread's samples from before this time can no longer be named. */
uint64_t track_hold_named_from(const struct track_hold *hold);
/* The lane has passed on all that happened up to then, and holds each thread born by then. */
void track_log_flush(struct track_log *log, unsigned int lane, uint64_t up_to_ns);

/* The rest is for the main thread. */

/* Whether a quarter of it, and at least that many bytes, have yet to be condensed. */
bool track_log_is_due(struct track_log *log, size_t least_growth);
/*
 * Forgets what no held thread needs from floor_ns on, or from as late as is safe if that is sooner.
 * room_for_ended is as in struct condense_opts. Returns 0 or -ENOMEM.
 */
int track_log_condense(struct track_log *log, uint64_t floor_ns, size_t room_for_ended);
/* The floor that the last of those calls used. */
uint64_t track_log_floor(const struct track_log *log);

/* Of what that call left: its bytes from a time on. */
size_t track_log_size_since(const struct track_log *log, uint64_t time_ns);
/* The time from which it has so many, not counting those that were too recent to condense. */
uint64_t track_log_time_for(const struct track_log *log, size_t size);

/*
 * Appends a track that stands alone, for the threads that were held at held_ns or later, from
 * floor_ns on, or the log's own floor if that is later. All that happened before held_ns must have
 * been added. Returns 0 or -ENOMEM.
 */
int track_log_dump(struct track_log *log, uint64_t floor_ns, uint64_t held_ns, struct buf *out);
/* Appends what was added since that call. */
int track_log_dump_news(struct track_log *log, struct buf *out);
/* The time up to which every lane has flushed. */
uint64_t track_log_settled(const struct track_log *log);
