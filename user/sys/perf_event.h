/* SPDX-License-Identifier: GPL-2.0-or-later */
/* perf_event_open(2) and its ioctls. All return a negative errno on failure. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Returns the fd. The event runs on CLOCK_MONOTONIC, like BPF. */
int perf_event_open(const struct perf_event_attr *attr, pid_t tid, int cpu);

/* The same, with a count of the records that did not fit its ring, from Linux 6.0 on. */
int perf_event_open_counting_drops(const struct perf_event_attr *attr, pid_t tid, int cpu);
/* Returns false if the event has no such count. */
bool perf_event_read_drops(int fd, uint64_t *count);

int perf_event_ioctl(int fd, unsigned long request, unsigned long argument);

/* The value of /proc/sys/kernel/NAME, or fallback. */
long perf_event_sysctl(const char *name, long fallback);

/* 0 if perf may watch this thread or CPU; otherwise -EACCES, -ESRCH or the like. */
int perf_event_try(pid_t tid, int cpu, bool is_user_only);
