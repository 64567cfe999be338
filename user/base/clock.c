// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/clock.h"

#include <inttypes.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/macros.h"

static int64_t monotonic_shift_ns, boottime_shift_ns;

int64_t clock_shift_ns(const char *process, const char *clock)
{
	AUTO_FCLOSE FILE *offsets = NULL;
	int64_t seconds, nanoseconds;
	char path[48], name[16];

	snprintf(path, sizeof(path), "/proc/%s/timens_offsets", process);
	offsets = fopen(path, "re");
	while (offsets &&
	       fscanf(offsets, "%15s %" SCNd64 " %" SCNd64, name, &seconds, &nanoseconds) == 3)
		if (!strcmp(name, clock))
			return seconds * (int64_t)NS_PER_SEC + nanoseconds;
	return 0;
}

/* A namespace's shifts are fixed once it has a process, so they are read before any thread runs. */
__attribute__((constructor)) static void read_shifts(void)
{
	monotonic_shift_ns = clock_shift_ns("self", "monotonic");
	boottime_shift_ns = clock_shift_ns("self", "boottime");
}

uint64_t clock_unshift_ns(clockid_t clock, uint64_t shown_ns)
{
	int64_t shift_ns = clock == CLOCK_MONOTONIC  ? monotonic_shift_ns
			   : clock == CLOCK_BOOTTIME ? boottime_shift_ns
						     : 0;

	/*
	 * A time from before the namespace's zero has wrapped around, and wraps back here. One that
	 * was rounded down may then lie just before the boot.
	 */
	return MAX((int64_t)(shown_ns - shift_ns), 0);
}

uint64_t clock_read_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return clock_unshift_ns(clock, clock_timespec_ns(now));
}

int clock_ms_until(uint64_t time_ns, int most_ms)
{
	uint64_t now_ns = clock_now_ns();

	return MIN((time_ns - MIN(time_ns, now_ns)) / NS_PER_MS + 1, (uint64_t)most_ms);
}

struct timespec clock_deadline(uint64_t time_ns)
{
	uint64_t shown_ns = MAX((int64_t)(time_ns + monotonic_shift_ns), 0);

	return (struct timespec){ .tv_sec = shown_ns / NS_PER_SEC,
				  .tv_nsec = shown_ns % NS_PER_SEC };
}
