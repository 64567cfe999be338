/* SPDX-License-Identifier: GPL-2.0-or-later */
/* `hytrace latency` at work: it empties BPF's tables, waits for their labels, and prints. */
#pragma once

#include "base/clock.h"
#include "cli/trace_flags.h"
#include "record/events/latency_plan.h"

struct latency_settings {
	struct trace_settings trace;
	struct latency_opts opts;
	uint64_t interval_ns, most_rows;
	bool draws_each_row, is_json;
	const char *path;
};

/* Returns the exit status. */
int latency_run(struct latency_settings *settings);
