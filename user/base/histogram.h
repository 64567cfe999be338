/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Durations added up in the buckets of hytrace/bucket.h. Zero-initialized, it is empty. */
#pragma once

#include <stdint.h>

#include "hytrace/bucket.h"

struct histogram {
	uint64_t count, sum_ns, max_ns;
	uint32_t first, length; /* the buckets that counts has */
	uint64_t *counts;
};

/* Some durations that share a bucket. */
struct histogram_cell {
	uint32_t bucket;
	uint64_t count, sum_ns, max_ns;
};

/* From from_ns up to, but not including, to_ns: a power of two. */
struct histogram_bar {
	uint64_t from_ns, to_ns, count;
};

#define HISTOGRAM_MOST_BARS 64

void histogram_deinit(struct histogram *histogram);

/* These return 0 or -ENOMEM. */
int histogram_add(struct histogram *histogram, uint64_t duration_ns);
int histogram_add_cell(struct histogram *histogram, struct histogram_cell cell);
int histogram_merge(struct histogram *histogram, const struct histogram *other);

/* The least duration that so many percent do not exceed, to within 3.2%. 0 if it is empty. */
uint64_t histogram_percentile(const struct histogram *histogram, unsigned int percent);

/* From the shortest duration to the longest. Returns how many. */
unsigned int histogram_bars(const struct histogram *histogram,
			    struct histogram_bar out[HISTOGRAM_MOST_BARS]);
