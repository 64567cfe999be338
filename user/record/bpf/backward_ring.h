/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reading a ring that the kernel overwrites, newest record first. */
#pragma once

#include "base/buf.h"
#include "sys/perf_ring.h"

/*
 * Pauses the ring, copies what has been written since `*seen_head`, and lets it go on. Then makes
 * `view` a forward ring of those records, oldest first, that lives in `storage`. Returns whether
 * some had already been overwritten, or a negative errno.
 */
int backward_ring_copy(struct perf_ring *ring, int perf_fd, uint64_t *seen_head,
		       struct buf *storage, struct perf_ring *view);
