// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/engine/ring_budget.h"

#include <fcntl.h>

#include "base/io.h"

#define DEFAULT_BYTES (256 * MIB)
#define SMALLEST_RING (16 * KIB)
#define LARGEST_RING (4 * MIB)
#define SAMPLES_PER_RING 32
/* Without the bridge, a small ring is better than none. */
#define FEWEST_SAMPLES_PER_RING 3
/* A ring that overwrites cannot grow, so the first threads get large ones. */
#define FULL_SIZE_RINGS 32
/* Left for the C library, the stacks and the ringbufs. */
#define MAPPINGS_RESERVED 1000

#define LOCKED_LIMIT \
	"locked memory (ulimit -l and kernel.perf_event_mlock_kb, without CAP_IPC_LOCK)"

static void note_limit(const struct ring_budget *budget, const char *limit)
{
	notes_add(budget->notes, "%s: rings have used up the %s",
		  budget->has_no_bridge
			  ? "some threads are not traced until others end"
			  : "some threads stay on the bridge, which records them all the same",
		  limit);
}

void ring_budget_init(struct ring_budget *budget, const struct ring_budget_opts *opts,
		      struct notes *notes)
{
	long by_fds = (opts->fd_limit - opts->fds_reserved) / (opts->fds_per_ring ?: 1);
	long by_mappings = INT32_MAX;
	size_t smallest = MAX(opts->has_no_bridge ? 0 : SMALLEST_RING, (size_t)getpagesize());
	size_t samples = opts->has_no_bridge ? FEWEST_SAMPLES_PER_RING : SAMPLES_PER_RING;

	io_read_long(AT_FDCWD, "/proc/sys/vm/max_map_count", &by_mappings);
	by_mappings -= MAPPINGS_RESERVED;
	while (smallest < samples * opts->sample_size)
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
	budget->memory_limit = "memory set aside for them";
	if (opts->lockable_bytes && opts->lockable_bytes < (uint64_t)budget->total_bytes) {
		budget->total_bytes = opts->lockable_bytes;
		budget->memory_limit = LOCKED_LIMIT;
	}
	budget->has_no_bridge = opts->has_no_bridge;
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
		note_limit(budget, budget->ring_limit);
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
	note_limit(budget, budget->memory_limit);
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
			limit = LOCKED_LIMIT;
	} else {
		return false;
	}
	if (size == budget->smallest)
		note_limit(budget, limit);
	return true;
}
