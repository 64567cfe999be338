/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Rewrites a track (maps, names, births and exits) as a shorter one that reads the same for some
 * threads, from some time on. Before that time a reader may find no map for an address, but never
 * a wrong one.
 */
#pragma once

#include "base/buf.h"
#include "maps/task_table.h"

struct wanted_thread {
	uint32_t pid, tid;
	uint64_t start_ns;
	/* Set by condense(): its samples before this have lost their thread's name. */
	uint64_t named_from_ns;
};

struct condense_opts {
	/* All that happened since then stays, whichever thread it is about. */
	uint64_t recent_ns;
	/* For wanted threads, all since then stays. Not after recent_ns. */
	uint64_t floor_ns;
	/* So does their earlier past, where there is little of it. */
	bool keeps_past;
	/* Roughly the bytes for wanted threads that ended before the floor; the newest come first.
	 */
	size_t room_for_ended;
	/* Whether the result will be condensed again, and so needs the gap records. */
	bool keeps_gaps;
};

/*
 * Takes whole records that the recorder made, in any order, and appends to out in time order. A
 * gap record that comes later than this call may reach back no further than GAP_LONGEST_LOOK_NS
 * before recent_ns. Returns 0 or -ENOMEM.
 */
int condense(const struct buf *track, const struct condense_opts *opts,
	     struct wanted_thread *wanted, size_t wanted_count, struct buf *out);
