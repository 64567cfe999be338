/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Time. Every timestamp in hytrace is in nanoseconds of the kernel's own CLOCK_MONOTONIC, as BPF
 * and perf give them. A time namespace shifts the clocks that a process sees, but not those stamps,
 * so this module takes the shift out.
 */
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

/* How far ahead a process, named as in /proc, sees "monotonic" or "boottime"; 0 if it is gone. */
int64_t clock_shift_ns(const char *process, const char *clock);

/* The kernel's time, for one that it has shown to this process, as in /proc. */
uint64_t clock_unshift_ns(clockid_t clock, uint64_t shown_ns);

uint64_t clock_read_ns(clockid_t clock);

static inline uint64_t clock_now_ns(void)
{
	return clock_read_ns(CLOCK_MONOTONIC);
}

/* A timeout for poll() that ends just after that time, or after most_ms. */
int clock_ms_until(uint64_t time_ns, int most_ms);

/* A timestamp in the form that a wait until a CLOCK_MONOTONIC time takes. */
struct timespec clock_deadline(uint64_t time_ns);
