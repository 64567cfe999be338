/* SPDX-License-Identifier: GPL-2.0-or-later */
/* `hytrace latency`: one interval's histograms, as text or as a line of JSON. */
#pragma once

#include "base/writer.h"
#include "latency/rows.h"

struct latency_view {
	struct writer *out;
	const struct latency_rows *rows; /* sorted */
	const struct latency_gaps *gaps; /* of each WHAT, in this interval */
	uint64_t end_ns, length_ns;	 /* the end is counted from the start of tracing */
	uint64_t most_rows;		 /* in a table of the text */
	bool is_interval, draws_each_row;
};

/* Both return 0 or -ENOMEM. */
int latency_write_text(const struct latency_view *view);
int latency_write_json(const struct latency_view *view);
