// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/histogram.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/macros.h"

void histogram_deinit(struct histogram *histogram)
{
	free(histogram->counts);
	*histogram = (struct histogram){ 0 };
}

static int reach(struct histogram *histogram, uint32_t bucket)
{
	uint32_t first, end;
	uint64_t *counts;

	if (bucket - histogram->first < histogram->length)
		return 0;
	if (!histogram->length)
		histogram->first = bucket;
	first = MIN(histogram->first, bucket);
	end = MAX(histogram->first + histogram->length, bucket + 1);
	counts = calloc(MAX(end - first, 1), sizeof(*counts));
	if (!counts)
		return -ENOMEM;
	if (histogram->length)
		memcpy(counts + (histogram->first - first), histogram->counts,
		       histogram->length * sizeof(*counts));
	free(histogram->counts);
	histogram->counts = counts;
	histogram->first = first;
	histogram->length = end - first;
	return 0;
}

int histogram_add_cell(struct histogram *histogram, struct histogram_cell cell)
{
	if (reach(histogram, cell.bucket))
		return -ENOMEM;
	histogram->counts[cell.bucket - histogram->first] += cell.count;
	histogram->count += cell.count;
	histogram->sum_ns += cell.sum_ns;
	histogram->max_ns = MAX(histogram->max_ns, cell.max_ns);
	return 0;
}

int histogram_add(struct histogram *histogram, uint64_t duration_ns)
{
	duration_ns = MIN(duration_ns, (uint64_t)INT64_MAX);
	return histogram_add_cell(histogram, (struct histogram_cell){ hy_bucket_of(duration_ns), 1,
								      duration_ns, duration_ns });
}

int histogram_merge(struct histogram *histogram, const struct histogram *other)
{
	for (uint32_t i = 0; i < other->length; i++)
		if (histogram_add_cell(histogram, (struct histogram_cell){
							  other->first + i, other->counts[i],
							  i ? 0 : other->sum_ns, other->max_ns }))
			return -ENOMEM;
	return 0;
}

uint64_t histogram_percentile(const struct histogram *histogram, unsigned int percent)
{
	uint64_t rank = (histogram->count * percent + 99) / 100, seen = 0;

	for (uint32_t i = 0; rank < histogram->count && i < histogram->length; i++) {
		uint64_t start = hy_bucket_start(histogram->first + i);

		seen += histogram->counts[i];
		if (seen >= rank)
			return MIN(start + (hy_bucket_start(histogram->first + i + 1) - start) / 2,
				   histogram->max_ns);
	}
	return histogram->max_ns;
}

/* Bar 0 has the durations 0 and 1. */
static unsigned int bar_of(uint32_t bucket)
{
	return 63 - __builtin_clzll(hy_bucket_start(bucket) | 1);
}

unsigned int histogram_bars(const struct histogram *histogram,
			    struct histogram_bar out[HISTOGRAM_MOST_BARS])
{
	unsigned int first = bar_of(histogram->first), count = 0;

	for (uint32_t i = 0; i < histogram->length; i++) {
		for (; first + count <= bar_of(histogram->first + i); count++)
			out[count] =
				(struct histogram_bar){ .from_ns = 1ULL << (first + count) & ~1ULL,
							.to_ns = 2ULL << (first + count) };
		out[count - 1].count += histogram->counts[i];
	}
	return count;
}
