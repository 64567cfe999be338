/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The memory, descriptors and mappings that all readers' rings may take. Any thread. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "record/core/notes.h"
#include "record/core/options.h"

/* What only the engine knows. */
struct ring_limits {
	long fds_reserved;
	uint64_t lockable_bytes; /* 0 to find the limit by meeting it */
};

struct ring_budget {
	size_t smallest, largest; /* sizes of a ring's data */
	long total_bytes;
	pthread_mutex_t lock;
	long bytes, rings;		     /* left */
	long withheld_bytes, withheld_rings; /* since the kernel refused a ring */
	uint64_t restore_ns, retry_after_ns;
	struct notes *notes;
	const char *ring_limit; /* what bounds their number */
	const char *memory_limit;
	bool has_no_bridge;
};

void ring_budget_init(struct ring_budget *budget, const struct session_opts *opts,
		      const struct ring_limits *limits);

/*
 * Takes a ring of at most the wanted size. Returns its size, or 0 having noted which limit is met.
 */
size_t ring_budget_take(struct ring_budget *budget, size_t wanted);
void ring_budget_give_back(struct ring_budget *budget, size_t size);

/*
 * The kernel refused a ring of this size, which is yet to be given back, with `cause`. If that
 * means a limit, lowers the budget to what is in use for a while, and returns true.
 */
bool ring_budget_refused(struct ring_budget *budget, size_t size, int cause);
