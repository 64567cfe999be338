/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What `hytrace record` says about its progress, and at its end. */
#pragma once

#include "cli/tracer.h"

struct record_status {
	int terminal_watch; /* sees a launched command's output; -1 if there is none */
	bool is_hidden;
	uint64_t next_stats_ns;
	struct reader_stats earlier[HY_MAX_READERS];
};

void record_status_init(struct record_status *status, const struct tracer *tracer);
void record_status_deinit(struct record_status *status);

/* The status line, on a terminal, until a launched command starts to write there. */
void record_status_show(struct record_status *status, struct tracer *tracer, uint64_t size);

/* A line for each reader, if a second has passed since the last ones. */
void record_status_show_readers(struct record_status *status, struct tracer *tracer);

void record_status_summarize(const struct tracer *tracer, const struct session_totals *totals,
			     int dir_fd, const char *path);
