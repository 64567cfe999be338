// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/ring_budget.h"

#include <fcntl.h>

#include "base/io.h"

#define DEFAULT_BYTES (256 * MIB)
#define SMALLEST_RING (16 * KIB)
#define LARGEST_RING (4 * MIB)
#define SAMPLES_PER_RING 32
/* A ring that overwrites cannot grow, so the first threads get large ones. */
#define FULL_SIZE_RINGS 32
/* Left for the C library, the stacks and the ringbufs. */
#define MAPPINGS_RESERVED 1000

#define STAY_BRIDGED "some threads stay on the bridge, which records them all the same: "

void ring_budget_init(struct ring_budget *budget, const struct ring_budget_opts *opts,
		      struct notes *notes)
{
	long by_fds = (opts->fd_limit - opts->fds_reserved) / (opts->fds_per_ring ?: 1);
	long by_mappings = INT32_MAX;
	size_t smallest = MAX(SMALLEST_RING, (size_t)getpagesize());

	io_read_long(AT_FDCWD, "/proc/sys/vm/max_map_count", &by_mappings);
	by_mappings -= MAPPINGS_RESERVED;
	while (smallest < SAMPLES_PER_RING * opts->sample_size)
		smallest *= 2;
	budget->smallest = opts->fixed_size ?: smallest;
	budget->largest = opts->fixed_size ?: MAX(smallest, LARGEST_RING);
	budget->total_bytes = MAX(DEFAULT_BYTES, 16 * opts->fixed_size);
	if (opts->overwrite_bytes) {
		budget->total_bytes = opts->overwrite_bytes;
		while (budget->largest > budget->smallest &&
		       budget->largest * FULL_SIZE_RINGS > opts->overwrite_bytes)
			budget->largest /= 2;
	}
	budget->notes = notes;
	budget->ring_limit =
		by_fds < by_mappings ? "descriptors (ulimit -n)" : "mappings (vm.max_map_count)";
	atomic_init(&budget->bytes, budget->total_bytes);
	atomic_init(&budget->rings, MIN(by_fds, by_mappings));
}

static long cost_of(size_t size)
{
	return size + getpagesize();
}

static bool take(atomic_long *left, long amount, long keep)
{
	if (atomic_fetch_sub(left, amount) >= amount + keep)
		return true;
	atomic_fetch_add(left, amount);
	return false;
}

size_t ring_budget_take(struct ring_budget *budget, size_t wanted)
{
	size_t size = budget->smallest;

	if (!take(&budget->rings, 1, 0)) {
		notes_add(budget->notes, STAY_BRIDGED "rings have used up the %s",
			  budget->ring_limit);
		return 0;
	}
	while (size < MIN(wanted, budget->largest))
		size *= 2;
	/* Large rings leave a quarter of the memory to threads that have none yet. */
	for (; size >= budget->smallest; size /= 2)
		if (take(&budget->bytes, cost_of(size),
			 size > budget->smallest ? budget->total_bytes / 4 : 0))
			return size;
	atomic_fetch_add(&budget->rings, 1);
	notes_add(budget->notes, STAY_BRIDGED "rings have used up the %s",
		  "memory set aside for them");
	return 0;
}

void ring_budget_give_back(struct ring_budget *budget, size_t size)
{
	atomic_fetch_add(&budget->bytes, cost_of(size));
	atomic_fetch_add(&budget->rings, 1);
}

bool ring_budget_refused(struct ring_budget *budget, size_t size, int cause)
{
	const char *limit = "memory or mappings (vm.max_map_count)";

	if (cause == -EMFILE || cause == -ENFILE) {
		/* Below zero, so that the recording's files get a few descriptors back. */
		atomic_store(&budget->rings, -4);
		limit = "descriptors (ulimit -n)";
	} else if (cause == -EPERM || cause == -ENOMEM) {
		atomic_store(&budget->bytes, MIN(atomic_load(&budget->bytes), (long)size / 2));
		if (cause == -EPERM)
			limit = "locked memory (ulimit -l, without CAP_IPC_LOCK)";
	} else {
		return false;
	}
	if (size == budget->smallest)
		notes_add(budget->notes, STAY_BRIDGED "rings have used up the %s", limit);
	return true;
}
