/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the width of a stack stands for: one event's samples or periods, time off CPU, or wall time.
 */
#pragma once

#include "analysis/aggregate/profile.h"
#include "output/export/export.h"

/* In wall time, the innermost frame of each stack that waited. */
#define MEASURE_OFF_CPU_FRAME "[off-cpu]"

/* The two events that add up to wall time. */
struct wall_events {
	const struct attr_entry *clock, *off_cpu;
};

/* Among the selected events. Each is NULL if there is none. */
struct wall_events measure_wall_events(const struct analysis *analysis);
/* Fails, saying how to record them, unless both are there. */
int measure_check_wall(const struct analysis *analysis, struct error *err);

/* web/common.js has the same order. */
enum measure_unit {
	MEASURE_SAMPLES,
	MEASURE_TIME,	/* periods, in nanoseconds */
	MEASURE_EVENTS, /* periods */
};

/*
 * Samples are counted only while each stands for as much as any other. At a given frequency the
 * kernel keeps changing a counter's period, and a sample may stand for one cycle or a million.
 */
enum measure_unit measure_unit_of(const struct analysis *analysis, const struct attr_entry *event);

struct measure {
	const struct attr_table *events;
	bool is_wall;
	enum measure_unit unit;
	struct profile profile;
	VEC(const struct profile_stack *) stacks; /* sorted by measure_compare() */
};

/* Narrows the selection to what job asks for, and adds it up. Deinitialize out in any case. */
int measure_take(const struct export_job *job, struct measure *out, struct error *err);
void measure_deinit(struct measure *measure);

/* By thread name, then by function names from the outermost in; 0 if they read the same. */
int measure_compare(const struct measure *measure, const struct profile_stack *a,
		    const struct profile_stack *b);

static inline const struct attr_entry *measure_event(const struct measure *measure,
						     const struct profile_stack *stack)
{
	return measure->events->entries.items[stack->key.event];
}

/* Whether the stack ends in MEASURE_OFF_CPU_FRAME. */
static inline bool measure_marks(const struct measure *measure, const struct profile_stack *stack)
{
	return measure->is_wall && measure_event(measure, stack)->is_off_cpu;
}

static inline uint64_t measure_weight(const struct measure *measure,
				      const struct profile_stack *stack)
{
	return measure->unit == MEASURE_SAMPLES ? stack->samples : stack->period;
}
