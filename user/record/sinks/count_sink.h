/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The sink of `hytrace stat`: it adds each thread's samples up, and keeps none. */
#pragma once

#include "record/events/event.h"
#include "record/core/sink.h"

struct count {
	uint64_t value;
	uint64_t enabled_ns, running_ns; /* of a hardware counter */
	bool is_incomplete;		 /* some of its readings were lost */
};

struct thread_counts {
	uint32_t pid, tid;
	char comm[16];
	struct count *counts; /* by event */
};

/* What has been counted since the last ones were taken. */
struct counts {
	size_t events;
	struct count *totals;
	VEC(struct thread_counts) threads; /* with per_thread */
	uint64_t thread_count;
};

struct count_sink;

/* Borrows events. */
int count_sink_new(const struct event_list *events, bool per_thread, struct count_sink **out);
void count_sink_free(struct count_sink *sink);
struct sink *count_sink_as_sink(struct count_sink *sink);

/* Any thread. Deinit `out` even on failure. */
int count_sink_take(struct count_sink *sink, struct counts *out);
void counts_deinit(struct counts *counts);

/* The value, made up for the time in which the counter had to share the hardware. */
uint64_t count_scaled(const struct count *count);
