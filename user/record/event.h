/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The events of a recording, from what the user typed to what the kernel and BPF are told. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/buf.h"
#include "base/error.h"
#include "base/vec.h"
#include "record/filter.h"

#define EVENT_DEFAULT "cpu-clock"
#define EVENT_DEFAULT_COUNTS "task-clock,context-switches,page-faults"
#define EVENT_DEFAULT_HZ 999
#define EVENT_DEFAULT_STACK_COPY 8192
#define EVENT_DEFAULT_OFF_CPU_MIN_NS 10000

enum call_graph {
	CALL_GRAPH_DEFAULT, /* frame pointers for sampled events, none for hits */
	CALL_GRAPH_NONE,
	CALL_GRAPH_FP,
	CALL_GRAPH_DWARF,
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
	bool counts; /* for `stat`: nothing is sampled, and no stack is taken */
	bool off_cpu, triggers_on_crash;
	uint64_t off_cpu_min_ns;
	pid_t root_tid; /* a task in whose root a uprobe's path is looked up first; may be 0 */
};

enum event_class {
	EVENT_SAMPLED, /* a clock or counter that overflows now and then */
	/* Of the others, each hit counts. */
	EVENT_TRACEPOINT,
	EVENT_COUNTED, /* a software event or a breakpoint */
	EVENT_KPROBE,
	EVENT_UPROBE,
	EVENT_READ, /* a hardware counter that is read at every switch */
	/* These take no perf event. */
	EVENT_USAGE,	  /* what the scheduler counts anyway */
	EVENT_DISPATCHED, /* a syscall's tracepoint, recorded from the one that all syscalls share
			   */
	EVENT_OFF_CPU,
	EVENT_WAKER,
};

struct event {
	char *name;
	enum event_class class;
	struct perf_event_attr attr;
	struct hy_event bpf;
	char *system, *format; /* of its raw record, if it has one */
	const char *filter;
	bool filters_text;
	int syscall;	   /* its number, if it is dispatched */
	char *probe_place; /* the function or path that the kernel is given */
	int probe_fd;
};

struct event_list {
	VEC(struct event) events;
	uint16_t ring_events[HY_MAX_RING_EVENTS]; /* indexes of those that use rings */
	unsigned int ring_event_count;
	struct buf tracing_data;
	struct filter_code filters;
	bool triggers_on_crash;
	size_t ever_added;
	uint64_t off_cpu_min_ns;
};

/* Returns -EINVAL for a request that no machine could meet, or that names no event of this one. */
int event_list_init(struct event_list *list, const struct event_opts *opts, struct error *err);
void event_list_deinit(struct event_list *list);

/* Adds a zeroed event, with a copy of name. The pointer holds until the next call. */
struct event *event_list_add(struct event_list *list, const char *name, enum event_class class);

/* Whether any sample has a copy of the user stack. */
bool event_list_copies_stacks(const struct event_list *list);

/* The event as a recording's header describes it. */
struct perf_event_attr event_recorded_attr(const struct event *event);

static inline bool event_has_source(const struct event *event)
{
	return event->class < EVENT_USAGE;
}

/* Whether it takes a perf event on every CPU, rather than one or none. */
bool event_is_per_cpu(const struct event *event);
bool event_is_clock(const struct event *event);
/* About how long a sampled event takes to overflow; 0 if that is not known. */
uint64_t event_period_ns(const struct event *event);
/* About how many bytes a sample takes in a ring. */
size_t event_sample_size(const struct event *event);
