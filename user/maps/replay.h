/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The recorder's own track records, played into a task table, and made again from it. */
#pragma once

#include "base/intern.h"
#include "maps/task_table.h"
#include "perfdata/synth.h"

struct replay {
	struct task_table table;
	struct intern files;	       /* the table's sources: MMAP2 records without their place */
	struct address_space ksymbols; /* each source is the KSYMBOL record itself */
	VEC(const struct perf_event_header *) unplayed; /* the kernel's maps, and recent gaps */
};

/*
 * Borrows the track, whose records may be in any order. It leaves gaps from recent_ns on unplayed,
 * since maps that they must spare may yet come. Deinit it even on failure.
 */
int replay_init(struct replay *replay, const struct buf *track, uint64_t recent_ns);
void replay_deinit(struct replay *replay);

/* Appends the MMAP2 record for one of the table's mappings, or the gap record for a hole. */
void replay_add_mapping(struct buf *out, uint32_t pid, const struct mapping *mapping);

/* Appends the records in time order, and those of one time in the order that they have. */
int replay_sort(const struct buf *records, struct buf *out);
