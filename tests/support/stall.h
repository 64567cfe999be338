/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Tells when the machine itself stood still. A real-time thread on each CPU wakes every few
 * milliseconds. Nothing that a test starts can keep it waiting, so if it is late, the CPU was gone.
 * Without the right to real-time priority, no stall is ever seen.
 */
#pragma once

#include "support/test.h"

struct stalls;

/* Stop the watch before asking what it saw, which is then freed when the test ends. */
struct stalls *stalls_watch(void);
void stalls_stop(struct stalls *stalls);

/* The longest that any one CPU stood still, in all, between two CLOCK_MONOTONIC times. */
long stalls_between(const struct stalls *stalls, long from_ns, long to_ns);
/* The sum over all CPUs, for the whole watch. */
long stalls_total_ns(const struct stalls *stalls);
