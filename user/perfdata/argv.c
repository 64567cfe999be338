// SPDX-License-Identifier: GPL-2.0-or-later
#include "perfdata/argv.h"

#include "base/cursor.h"

#define MAGIC 0x76677261 /* "argv" */

/* The words follow, padded with zeros, and then the trailer. */
struct argv_record {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint32_t magic;
	uint16_t size;
	uint8_t origin, is_cut;
};

const char *argv_line(const struct argv *argv, char *out, size_t size)
{
	size_t length = MIN(argv->size - 1, size - sizeof(ARGV_CUT_MARK));

	for (size_t i = 0; i < length; i++)
		out[i] = argv->words[i] ?: ' ';
	out[length] = '\0';
	if (argv->is_cut || length < argv->size - 1)
		memcpy(out + length, ARGV_CUT_MARK, sizeof(ARGV_CUT_MARK));
	return out;
}

void argv_add_record(struct buf *out, enum argv_origin origin, const char *bytes, size_t size,
		     bool is_cut, const struct synth_trailer *trailer)
{
	size_t length = size - (size && !bytes[size - 1]);
	struct {
		struct argv_record start;
		char words[HY_ARGV_LIMIT];
	} record = { { .header.type = PERF_RECORD_ITRACE_START,
		       .pid = trailer->pid,
		       .tid = trailer->tid,
		       .magic = MAGIC,
		       .size = MIN(length + 1, HY_ARGV_LIMIT),
		       .origin = origin,
		       .is_cut = is_cut || length >= HY_ARGV_LIMIT },
		     "" };

	memcpy(record.words, bytes, record.start.size - 1);
	synth_record(out, &record, sizeof(record.start) + ALIGN_UP(record.start.size, 8), NULL,
		     trailer);
}

bool argv_from_record(const struct perf_event_header *header, struct argv *out,
		      enum argv_origin *origin)
{
	struct cursor in = cursor_over(header, header->size);
	struct argv_record record;

	if (header->type != PERF_RECORD_ITRACE_START)
		return false;
	cursor_copy(&in, &record, sizeof(record));
	*out = (struct argv){ cursor_bytes(&in, record.size), record.size, record.is_cut };
	*origin = record.origin ? ARGV_SEEN : ARGV_OF_EXEC;
	return !in.failed && record.magic == MAGIC && out->size && out->size <= HY_ARGV_LIMIT &&
	       !out->words[out->size - 1];
}
