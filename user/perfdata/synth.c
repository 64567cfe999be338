// SPDX-License-Identifier: GPL-2.0-or-later
#include "perfdata/synth.h"

#include <limits.h>
#include <string.h>

void synth_record(struct buf *out, const void *start, size_t size, const char *text,
		  const struct synth_trailer *trailer)
{
	size_t length = text ? strnlen(text, PATH_MAX - 1) : 0, at = out->size;

	buf_add(out, start, size);
	if (text) {
		buf_add(out, text, length);
		buf_add_zeros(out, ALIGN_UP(length + 1, 8) - length);
	}
	buf_add(out, trailer, sizeof(*trailer));
	if (out->failed)
		out->size = at;
	else
		((struct perf_event_header *)(out->data + at))->size = out->size - at;
}

void synth_comm(struct buf *out, const char *comm, uint16_t misc,
		const struct synth_trailer *trailer)
{
	struct perf_record_comm record = { { PERF_RECORD_COMM, misc, 0 },
					   trailer->pid,
					   trailer->tid };

	synth_record(out, &record, sizeof(record), comm, trailer);
}

void synth_task(struct buf *out, uint32_t type, uint16_t misc, uint32_t ppid, uint32_t ptid,
		const struct synth_trailer *trailer)
{
	struct perf_record_task record = {
		{ type, misc, 0 }, trailer->pid, ppid, trailer->tid, ptid, trailer->time_ns,
	};

	synth_record(out, &record, sizeof(record), NULL, trailer);
}

void synth_lost_samples(struct buf *out, uint64_t count, const struct synth_trailer *trailer)
{
	struct {
		struct perf_event_header header;
		uint64_t count;
	} record = { { PERF_RECORD_LOST_SAMPLES, 0, 0 }, count };

	synth_record(out, &record, sizeof(record), NULL, trailer);
}

void synth_lost_track(struct buf *out, uint64_t count, uint64_t time_ns)
{
	struct perf_record_lost record = { { PERF_RECORD_LOST, LOST_MISC_TRACK, 0 }, 1, count };

	synth_record(out, &record, sizeof(record), NULL,
		     &(struct synth_trailer){ .time_ns = time_ns, .id = 1 });
}
