// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/core/reader_stats.h"

#include <string.h>

void reader_stats_check(struct reader_stats *stats, int ret)
{
	if (ret && !stats->error)
		stats->error = ret;
}

void reader_stats_note_fill(struct reader_stats *stats, uint32_t tid, unsigned int fill)
{
	size_t at = 0;

	for (size_t i = 0; i < READER_FULLEST; i++) {
		if (stats->fullest[i].tid == tid || !stats->fullest[i].tid) {
			at = i;
			break;
		}
		if (stats->fullest[i].fill < stats->fullest[at].fill)
			at = i;
	}
	if (fill >= stats->fullest[at].fill) {
		stats->fullest[at].tid = tid;
		stats->fullest[at].fill = fill;
	}
}

static void clear_peaks(struct reader_stats *stats)
{
	stats->ringbuf_fill = 0;
	memset(stats->fullest, 0, sizeof(stats->fullest));
}

void reader_stats_publish(struct reader_stats *own, struct reader_stats *published)
{
	struct reader_stats earlier = *published;

	*published = *own;
	published->ringbuf_fill = MAX(earlier.ringbuf_fill, own->ringbuf_fill);
	for (size_t i = 0; i < READER_FULLEST; i++)
		if (earlier.fullest[i].tid)
			reader_stats_note_fill(published, earlier.fullest[i].tid,
					       earlier.fullest[i].fill);
	clear_peaks(own);
}

void reader_stats_read(struct reader_stats *published, bool take_peaks, struct reader_stats *out)
{
	*out = *published;
	if (take_peaks)
		clear_peaks(published);
}
