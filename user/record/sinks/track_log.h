/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The maps and names of each process, kept in memory for recordings that start later than the
 * process did: snapshots and the parts of a rotation. A process's log stands alone, without its
 * parent's, and goes once no thread holds it. Any thread.
 */
#pragma once

#include "base/buf.h"
#include "perfdata/thread_table.h"

struct track_log;

int track_log_new(struct track_log **out);
void track_log_free(struct track_log *log);

int track_log_add(struct track_log *log, const struct buf *records);

int track_log_hold(struct track_log *log, uint32_t pid);
void track_log_release(struct track_log *log, uint32_t pid);
/*
 * Forgets the processes that nobody holds. Every thread born before settled_ns has made its hold.
 */
void track_log_prune(struct track_log *log, uint64_t settled_ns);

void track_log_dump(struct track_log *log, struct buf *out);
/* The memory that a process's log takes. */
size_t track_log_size(struct track_log *log, uint32_t pid);
/* Samples of the process from before this time can no longer be named. */
uint64_t track_log_valid_from(struct track_log *log, uint32_t pid);

/* The log leaves single threads out. This appends a thread's birth, name and exit from its row. */
void track_log_introduce(const struct thread_row *row, struct buf *out);
