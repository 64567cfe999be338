/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A record with its names filled in: what every view and export consumes. */
#pragma once

#include "analysis/code/frame.h"
#include "analysis/machine/ending.h"
#include "perfdata/decode.h"

enum trace_event_kind {
	TRACE_SAMPLE,
	TRACE_FORK, /* pid and tid are the new thread's */
	TRACE_EXIT,
	TRACE_EXEC,
	TRACE_RENAME,
	TRACE_LOST,
	TRACE_OTHER, /* a map, a switch, a throttle: see record->header */
};

struct stack_entry {
	const struct frame *frame;
	uint64_t address;
	bool is_return; /* address follows a call, and frame describes the byte before it */
};

/* Valid until its resolver is used again; frames and task last as long as the machine. */
struct trace_event {
	enum trace_event_kind kind;
	const struct decoded_record *record; /* time, pid, tid, cpu, period, event, raw */
	const struct machine_task *task;     /* may be NULL */
	const char *comm; /* at that time; 16 bytes padded with zeros; untrusted */

	/*
	 * Of a sample, after resolver_stack(): innermost first, with the sampled address at least.
	 */
	const struct stack_entry *stack;
	size_t depth;
	bool has_stack; /* its event records callers */
	enum ending ending;
};
