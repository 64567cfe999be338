// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/engine/ring_budget.h"

#include <fcntl.h>

#include "base/clock.h"
#include "base/io.h"
#include "record/events/event.h"

#define DEFAULT_BYTES (256 * MIB)
#define SMALLEST_RING (16 * KIB)
#define LARGEST_RING (4 * MIB)
#define SAMPLES_PER_RING 32
/* Without the bridge, a small ring is better than none. */
#define FEWEST_SAMPLES_PER_RING 3
/* In a flight recorder, this many threads can have the largest ring. */
#define FULL_SIZE_RINGS 16
/* What the kernel refused is asked for again after this long, and then twice as long. */
#define FIRST_RETRY_NS NS_PER_SEC
#define LAST_RETRY_NS (64 * NS_PER_SEC)
/* Left for the C library, the stacks and the ringbufs. */
#define MAPPINGS_RESERVED 1000

#define DESCRIPTOR_LIMIT "descriptors (ulimit -n)"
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

void ring_budget_init(struct ring_budget *budget, const struct session_opts *opts,
		      const struct ring_limits *limits)
{
	const struct record_options *options = opts->options;
	bool has_no_bridge = opts->fallback;
	/* Without BPF, each event writes to the ring by itself. */
	long fds_per_ring = has_no_bridge ? MAX(opts->events->events.count, 1) : 1;
	long by_fds = (opts->fd_limit - limits->fds_reserved) / fds_per_ring;
	long by_mappings = INT32_MAX;
	size_t smallest = MAX(has_no_bridge ? 0 : SMALLEST_RING, (size_t)getpagesize());
	size_t samples = has_no_bridge ? FEWEST_SAMPLES_PER_RING : SAMPLES_PER_RING;

	io_read_long(AT_FDCWD, "/proc/sys/vm/max_map_count", &by_mappings);
	by_mappings -= MAPPINGS_RESERVED;
	vec_for_each(event, &opts->events->events)
		while (smallest < samples * event_sample_size(event))
			smallest *= 2;
	*budget = (struct ring_budget){ .lock = PTHREAD_MUTEX_INITIALIZER };
	budget->smallest = options->ring_size ?: smallest;
	budget->largest = options->ring_size ?: MAX(smallest, LARGEST_RING);
	budget->total_bytes = MAX(DEFAULT_BYTES, 16 * options->ring_size);
	if (options->overwrite_bytes) {
		budget->total_bytes = options->overwrite_bytes;
		while (budget->largest > budget->smallest &&
		       budget->largest * FULL_SIZE_RINGS > options->overwrite_bytes)
			budget->largest /= 2;
	}
	budget->memory_limit = "memory set aside for them";
	if (limits->lockable_bytes && limits->lockable_bytes < (uint64_t)budget->total_bytes) {
		budget->total_bytes = limits->lockable_bytes;
		budget->memory_limit = LOCKED_LIMIT;
	}
	budget->has_no_bridge = has_no_bridge;
	budget->notes = opts->notes;
	budget->ring_limit =
		by_fds < by_mappings ? DESCRIPTOR_LIMIT : "mappings (vm.max_map_count)";
	budget->bytes = budget->total_bytes;
	budget->rings = MIN(by_fds, by_mappings);
	budget->retry_after_ns = FIRST_RETRY_NS;
}

static long cost_of(size_t size)
{
	return size + getpagesize();
}

/* A limit that the kernel told of may have passed. */
static void restore_if_due(struct ring_budget *budget)
{
	if (!budget->restore_ns || clock_now_ns() < budget->restore_ns)
		return;
	budget->rings += budget->withheld_rings;
	budget->bytes += budget->withheld_bytes;
	budget->withheld_rings = budget->withheld_bytes = 0;
	budget->restore_ns = 0;
}

static size_t take(struct ring_budget *budget, size_t wanted)
{
	size_t size = budget->smallest;

	restore_if_due(budget);
	while (size < MIN(wanted, budget->largest))
		size *= 2;
	/* Large rings leave a quarter of the memory to threads that have none yet. */
	while (size > budget->smallest && budget->bytes - cost_of(size) < budget->total_bytes / 4)
		size /= 2;
	if (budget->rings > 0 && budget->bytes >= cost_of(size)) {
		budget->rings--;
		budget->bytes -= cost_of(size);
		return size;
	}
	note_limit(budget, budget->rings > 0 ? budget->memory_limit : budget->ring_limit);
	return 0;
}

size_t ring_budget_take(struct ring_budget *budget, size_t wanted)
{
	size_t size;

	pthread_mutex_lock(&budget->lock);
	size = take(budget, wanted);
	pthread_mutex_unlock(&budget->lock);
	return size;
}

void ring_budget_give_back(struct ring_budget *budget, size_t size)
{
	pthread_mutex_lock(&budget->lock);
	budget->bytes += cost_of(size);
	budget->rings++;
	pthread_mutex_unlock(&budget->lock);
}

static void withhold(long *left, long *withheld, long at_most)
{
	if (*left <= at_most)
		return;
	*withheld += *left - at_most;
	*left = at_most;
}

bool ring_budget_refused(struct ring_budget *budget, size_t size, int cause)
{
	bool lacks_fds = cause == -EMFILE || cause == -ENFILE;

	if (!lacks_fds && cause != -EPERM && cause != -ENOMEM)
		return false;
	pthread_mutex_lock(&budget->lock);
	/* Below zero, so that the recording's files get a few descriptors back. */
	if (lacks_fds)
		withhold(&budget->rings, &budget->withheld_rings, MIN(budget->rings - 1, -4));
	else
		withhold(&budget->bytes, &budget->withheld_bytes,
			 MIN(budget->bytes, 0) - (long)size / 2);
	if (!budget->restore_ns) {
		budget->restore_ns = clock_now_ns() + budget->retry_after_ns;
		budget->retry_after_ns = MIN(2 * budget->retry_after_ns, LAST_RETRY_NS);
	}
	if (lacks_fds)
		budget->ring_limit = DESCRIPTOR_LIMIT;
	else
		budget->memory_limit =
			cause == -EPERM ? LOCKED_LIMIT : "memory or mappings (vm.max_map_count)";
	if (lacks_fds || size == budget->smallest)
		note_limit(budget, lacks_fds ? budget->ring_limit : budget->memory_limit);
	pthread_mutex_unlock(&budget->lock);
	return true;
}
