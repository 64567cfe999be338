/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One of the kernel's perf records, checked and taken apart. */
#pragma once

#include "hytrace/runtime_frame.h"
#include "hytrace/notice.h"
#include "perfdata/attr_table.h"

/* Types from here on are added by perf, and have no trailer. */
#define PERF_RECORD_FIRST_USER_TYPE 64
#define DECODED_NONE UINT32_MAX

/* The fields of a sample that take a word each, and those that also end other records. */
#define TRAILER_FIELDS                                                                 \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | \
	 PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)
#define FIXED_FIELDS (TRAILER_FIELDS | PERF_SAMPLE_IP | PERF_SAMPLE_ADDR | PERF_SAMPLE_PERIOD)
/* Newer than the oldest headers that this builds with. */
#define FORMAT_LOST (1U << 4)

/* Points into the record. A field that the record lacks is 0 or NULL unless it says otherwise. */
struct decoded_record {
	/* May be cast to the struct of its type in perfdata/format.h: the size has been checked. */
	const struct perf_event_header *header;
	const struct attr_entry *event;
	uint64_t time;
	uint32_t pid, tid, cpu; /* or DECODED_NONE */
	uint32_t call_count;	/* of calls, below */

	const char *name; /* of MMAP, MMAP2, COMM and KSYMBOL; ends inside the record */
	uint64_t lost;	  /* of LOST and LOST_SAMPLES */

	/* Of samples. */
	uint64_t ip, address, cgroup_id;
	uint64_t period; /* the event's own if the sample has none, else 1 */
	const uint64_t *callchain;
	const struct perf_branch_entry *calls; /* of `--call-graph lbr`; innermost first */
	const void *raw;
	const uint64_t *user_registers; /* one for each bit of attr.sample_regs_user */
	const void *user_stack;
	const struct hy_runtime_frame *runtime_frames;
	uint32_t runtime_frame_count;
	uint32_t callchain_length, raw_size, user_stack_size, user_abi;
};

/*
 * header is aligned to 8, with header->size readable bytes; table is not empty. Returns 0, -ENOENT
 * if its id is unknown, or -EBADMSG if it is too short for its content. Any thread may call it.
 */
int decode_record(const struct attr_table *table, const struct perf_event_header *header,
		  struct decoded_record *out);

/* "hardirq" or "softirq" for a tracepoint's hit in one, whose task is only a bystander; or NULL. */
static inline const char *decoded_interrupt(const struct decoded_record *record)
{
	uint8_t flags = record->raw_size > 2 && record->event->attr.type == PERF_TYPE_TRACEPOINT
				? ((const uint8_t *)record->raw)[2]
				: 0;

	return flags & HY_IN_HARDIRQ ? "hardirq" : flags & HY_IN_SOFTIRQ ? "softirq" : NULL;
}
