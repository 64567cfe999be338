/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Printing the counts of `hytrace stat`. */
#pragma once

#include "base/writer.h"
#include "record/sinks/count_sink.h"

struct stat_period {
	uint64_t end_ns; /* since the start */
	uint64_t length_ns;
	bool is_interval;
};

void stat_print_text(const struct event_list *events, const struct counts *counts,
		     const struct stat_period *period, struct writer *out);
/* One line. */
void stat_print_json(const struct event_list *events, const struct counts *counts,
		     const struct stat_period *period, struct writer *out);
