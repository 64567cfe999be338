/* SPDX-License-Identifier: GPL-2.0-or-later */
/* From what the user typed to the events that the kernel and BPF are told of. */
#pragma once

#include "record/events/event.h"

#define EVENT_DEFAULT "cpu-clock"
#define EVENT_DEFAULT_COUNTS "task-clock,context-switches,page-faults"
#define EVENT_DEFAULT_HZ 999
#define EVENT_HIGHEST_HZ UINT64_MAX /* that the kernel allows */
#define EVENT_DEFAULT_STACK_COPY 8192
/* Of the rest of a stack that BPF cannot finish. */
#define EVENT_UNWOUND_STACK_COPY 16384
#define EVENT_DEFAULT_OFF_CPU_MIN_NS 10000

enum call_graph {
	CALL_GRAPH_DEFAULT, /* auto for sampled events and waits, none for hits */
	CALL_GRAPH_AUTO,
	CALL_GRAPH_FP,
	CALL_GRAPH_DWARF,
	CALL_GRAPH_NONE,
};

/* One -e or --snapshot-on. */
struct event_request {
	const char *names;
	const char *filter; /* may be NULL */
	bool is_trigger;
};

struct event_opts {
	VEC(struct event_request) requests;
	uint64_t frequency_hz, period; /* 0 if not given */
	enum call_graph call_graph;
	uint32_t stack_copy_size;
	bool counts;	    /* for `stat`: nothing is sampled, and no stack is taken */
	bool whole_machine; /* the target is every task */
	bool without_bpf;   /* so auto can only follow frame pointers */
	bool off_cpu, triggers_on_crash, triggers_on_warning;
	uint64_t off_cpu_min_ns;
	bool skips_wakers; /* their event has no samples */
	pid_t root_tid;	   /* a task in whose root a uprobe's path is looked up first; may be 0 */
	bool allows_unchecked_probes;
	bool decodes_calls, has_only_calls;
	struct call_opts calls;
	const struct latency_opts *latency; /* if not NULL, it alone gives the events */
};

/*
 * Fills the list, which is to be deinitialized even on failure. Returns -EINVAL for a request that
 * no machine could meet, or that names no event of this one.
 */
int event_plan(const struct event_opts *opts, struct event_list *list, struct error *err);
