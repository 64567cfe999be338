/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The kernel's event sources, as sysfs describes them. sources_fd is a directory like PMU_SOURCES.
 */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>

#include "base/error.h"

#define PMU_SOURCES "/sys/bus/event_source/devices"

/*
 * Sets attr's type and configs from terms such as "event=0x3c,umask=1,inv" or an event's name.
 * Returns -ENODEV, and leaves err, if there is no such PMU.
 */
int pmu_encode(int sources_fd, const char *pmu, const char *terms, struct perf_event_attr *attr,
	       struct error *err);

/* Each kind of core in a hybrid processor has a PMU of its own, which the others do not have. */
bool pmu_serves_cpu(const char *pmu, int cpu);
bool pmu_is_hybrid(void);

/* Calls visit with each named event. */
void pmu_for_each_event(int sources_fd,
			void (*visit)(const char *pmu, const char *event, void *context),
			void *context);
