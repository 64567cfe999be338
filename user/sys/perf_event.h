/* SPDX-License-Identifier: GPL-2.0-or-later */
/* perf_event_open(2) and its ioctls. All return a negative errno on failure. */
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>
#include <sys/types.h>

/* Returns the fd. The event runs on CLOCK_MONOTONIC, like BPF. */
int perf_event_open(const struct perf_event_attr *attr, pid_t tid, int cpu);

int perf_event_ioctl(int fd, unsigned long request, unsigned long argument);

/* The value of /proc/sys/kernel/NAME, or fallback. */
long perf_event_sysctl(const char *name, long fallback);
