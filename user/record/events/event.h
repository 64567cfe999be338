/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The events of a recording, as the kernel and BPF are told of them. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/buf.h"
#include "base/error.h"
#include "base/vec.h"
#include "record/events/filter.h"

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
	int syscall;				       /* its number, if it is dispatched */
	uint16_t syscall_number_at, syscall_values_at; /* offsets in a syscall's record */
	char *probe_place; /* the function or path that the kernel is given */
	int probe_fd;
};

/* Zero-initialized, it is empty. */
struct event_list {
	VEC(struct event) events;
	struct buf tracing_data;
	struct filter_code filters;
	bool triggers_on_crash;
	size_t ever_added;
	uint64_t off_cpu_min_ns;
};

void event_deinit(struct event *event);
void event_list_deinit(struct event_list *list);

/* Adds a zeroed event, with a copy of name. The pointer holds until the next call. */
struct event *event_list_add(struct event_list *list, const char *name, enum event_class class);

/* Whether any sample has a copy of the user stack. */
bool event_list_copies_stacks(const struct event_list *list);

/* The event as a recording's header describes it. */
struct perf_event_attr event_recorded_attr(const struct event *event);
/* The event as it is opened to run a BPF program. */
struct perf_event_attr event_source_attr(const struct event *event);

static inline bool event_has_source(const struct event *event)
{
	return event->class < EVENT_USAGE;
}

/* Whether it takes a perf event on every CPU, rather than one or none. */
bool event_is_per_cpu(const struct event *event);

static inline bool event_is_clock(const struct event *event)
{
	return event->attr.type == PERF_TYPE_SOFTWARE &&
	       (event->attr.config == PERF_COUNT_SW_CPU_CLOCK ||
		event->attr.config == PERF_COUNT_SW_TASK_CLOCK);
}

/* About how long a sampled event takes to overflow; 0 if that is not known. */
uint64_t event_period_ns(const struct event *event);
/* About how many bytes a sample takes in a ring. */
size_t event_sample_size(const struct event *event);
