/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Output that never makes its producer wait. Text goes in as whole items, such as events, and a
 * thread writes it out. Items that find the queue full, or the output broken, are only counted.
 */
#pragma once

#include <stdbool.h>

#include "base/writer.h"

struct spool;

/* Borrows fd. It queues about `limit` bytes at most. Returns 0 or a negative errno. */
int spool_new(int fd, size_t limit, struct spool **out);
void spool_free(struct spool *spool);

/* These are for one producer at a time. The writer stays the same. */
struct writer *spool_writer(struct spool *spool);
/* Both tell whether the next item should be written. If not, the second has counted it. */
bool spool_has_room(const struct spool *spool);
bool spool_admit(struct spool *spool);
/* Both return 0 or a negative errno. An item may be held back until the next flush. */
int spool_end_item(struct spool *spool);
int spool_flush(struct spool *spool);

/* Waits until all is written, the output has stalled for that long, or stop_fd is readable. */
void spool_finish(struct spool *spool, uint64_t patience_ns, int stop_fd);

/* These may be called from any thread. */
int spool_error(const struct spool *spool);	     /* why the output broke, or 0 */
uint64_t spool_unwritten(const struct spool *spool); /* items; complete after spool_finish() */
