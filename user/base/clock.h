/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Time. Every timestamp in hytrace is CLOCK_MONOTONIC nanoseconds. */
#pragma once

#include <stdint.h>
#include <time.h>

#define NS_PER_US 1000ULL
#define NS_PER_MS 1000000ULL
#define NS_PER_SEC 1000000000ULL

static inline uint64_t clock_timespec_ns(struct timespec time)
{
	return time.tv_sec * NS_PER_SEC + time.tv_nsec;
}

static inline uint64_t clock_read_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return clock_timespec_ns(now);
}

static inline uint64_t clock_now_ns(void)
{
	return clock_read_ns(CLOCK_MONOTONIC);
}
