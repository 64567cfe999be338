// SPDX-License-Identifier: GPL-2.0-or-later
#include "perfdata/sample_parts.h"

static struct cursor part_of(struct cursor *in, uint64_t size)
{
	const void *bytes = cursor_bytes(in, size);

	return cursor_over(bytes, bytes ? size : 0);
}

static size_t times_size(uint64_t format)
{
	return sizeof(uint64_t) * __builtin_popcountll(format & (PERF_FORMAT_TOTAL_TIME_ENABLED |
								 PERF_FORMAT_TOTAL_TIME_RUNNING));
}

/* A group has its times before all values, and a lone counter between its value and its id. */
static struct cursor take_counts(struct cursor *in, uint64_t format)
{
	size_t size =
		sizeof(uint64_t) * (1 + !!(format & PERF_FORMAT_ID) + !!(format & FORMAT_LOST));
	uint64_t count;

	if (!(format & PERF_FORMAT_GROUP))
		return part_of(in, size + times_size(format));
	count = cursor_u64(in);
	cursor_bytes(in, times_size(format));
	return part_of(in, count * size);
}

struct sample_parts sample_parts_of(const struct decoded_record *record)
{
	const struct perf_event_header *header = record->header;
	struct cursor in = cursor_over(header + 1, header->size - sizeof(*header));
	uint64_t type = record->event->attr.sample_type;
	struct sample_parts parts = {
		.misc = header->misc,
		.pid = record->pid,
		.tid = record->tid,
		.cpu = record->cpu,
		.id = cursor_u64_if(&in, type & PERF_SAMPLE_IDENTIFIER),
		.ip = record->ip,
		.time = record->time,
		.address = record->address,
		.period = record->period,
	};

	cursor_array(&in,
		     __builtin_popcountll(type & (PERF_SAMPLE_IP | PERF_SAMPLE_TID |
						  PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR)),
		     sizeof(uint64_t));
	parts.id = cursor_u64_if(&in, type & PERF_SAMPLE_ID) ?: parts.id;
	parts.stream_id = cursor_u64_if(&in, type & PERF_SAMPLE_STREAM_ID);
	cursor_u64_if(&in, type & PERF_SAMPLE_CPU);
	cursor_u64_if(&in, type & PERF_SAMPLE_PERIOD);
	if (type & PERF_SAMPLE_READ)
		parts.counts = take_counts(&in, record->event->attr.read_format);
	if (type & PERF_SAMPLE_CALLCHAIN)
		parts.chain = part_of(&in, cursor_u64(&in) * sizeof(uint64_t));
	if (type & PERF_SAMPLE_RAW)
		parts.raw = part_of(&in, ALIGN_UP(sizeof(uint32_t) + record->raw_size, 8));
	parts.rest = part_of(&in, cursor_left(&in));
	return parts;
}

bool sample_parts_next_count(struct sample_parts *parts, const struct perf_event_attr *attr,
			     struct sample_count *out)
{
	struct cursor *in = &parts->counts;

	out->value = cursor_u64(in);
	if (!(attr->read_format & PERF_FORMAT_GROUP))
		cursor_bytes(in, times_size(attr->read_format));
	out->id = cursor_u64_if(in, attr->read_format & PERF_FORMAT_ID);
	cursor_u64_if(in, attr->read_format & FORMAT_LOST);
	return !in->failed;
}

bool sample_parts_write(const struct sample_parts *parts, uint64_t sample_type, struct buf *out)
{
	const uint32_t task[] = { parts->pid, parts->tid }, cpu[] = { parts->cpu, 0 };
	const struct {
		uint64_t bit;
		const void *word;
	} fields[] = {
		{ PERF_SAMPLE_IDENTIFIER, &parts->id },
		{ PERF_SAMPLE_IP, &parts->ip },
		{ PERF_SAMPLE_TID, task },
		{ PERF_SAMPLE_TIME, &parts->time },
		{ PERF_SAMPLE_ADDR, &parts->address },
		{ PERF_SAMPLE_ID, &parts->id },
		{ PERF_SAMPLE_STREAM_ID, &parts->stream_id },
		{ PERF_SAMPLE_CPU, cpu },
		{ PERF_SAMPLE_PERIOD, &parts->period },
	};
	struct perf_event_header header = { PERF_RECORD_SAMPLE, parts->misc, 0 };
	size_t raw_size = sample_type & PERF_SAMPLE_RAW ? parts->raw.size : 0, chain_size = 0;
	size_t size =
		sizeof(header) + raw_size + parts->rest.size +
		sizeof(uint64_t) *
			__builtin_popcountll(sample_type & (FIXED_FIELDS | PERF_SAMPLE_CALLCHAIN));

	if (size > SAMPLE_MAX_SIZE)
		return false;
	if (sample_type & PERF_SAMPLE_CALLCHAIN)
		chain_size = MIN(parts->chain.size, SAMPLE_MAX_SIZE - size);
	header.size = size + chain_size;
	buf_add(out, &header, sizeof(header));
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		if (sample_type & fields[i].bit)
			buf_add(out, fields[i].word, sizeof(uint64_t));
	if (sample_type & PERF_SAMPLE_CALLCHAIN)
		buf_add_u64(out, chain_size / sizeof(uint64_t));
	buf_add(out, parts->chain.data, chain_size);
	buf_add(out, parts->raw.data, raw_size);
	buf_add(out, parts->rest.data, parts->rest.size);
	return true;
}
