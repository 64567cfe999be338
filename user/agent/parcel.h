/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finished profiles, and how a window becomes some. */
#pragma once

#include <sys/queue.h>

#include "agent/subjects.h"
#include "agent/window.h"

struct parcel {
	struct buf body; /* pprof, gzipped */
	struct label_set labels;
	bool is_wait;
	uint64_t wall_ns, duration_ns; /* of its window */
	TAILQ_ENTRY(parcel) queued;
};

void parcel_free(struct parcel *parcel);
DEFINE_AUTO(parcel)

/* NULL when out of memory. */
struct parcel *parcel_copy(const struct parcel *parcel);

struct packing {
	struct subjects *subjects;
	uint64_t period_ns; /* of the timer */
	/* One parcel for all that fit, of any size, in place of one or more for each subject. */
	bool is_merged, of_waits;
	const char *container, *pod; /* for that; NULL for any */
	/* Takes the parcel. */
	void (*take)(void *context, struct parcel *parcel);
	void *context;
};

/*
 * *unplaced gains the samples of cgroups that turned out not to be wanted. Returns 0, -ENOMEM, or
 * -ENOENT if nothing is known by the name that is asked for.
 */
int parcel_pack(const struct window *window, const struct packing *packing, uint64_t *unplaced);
