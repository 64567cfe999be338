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
#include "calls/call_plan.h"
#include "record/events/event_kind.h"
#include "record/events/filter.h"

/* One of the places in which a probe is set. */
struct probe_site {
	uint64_t offset; /* in the file, or from the kernel's function */
	bool is_address; /* rather, since the function's name is not its alone */
	uint64_t semaphore_offset;
	uint32_t plan; /* HY_PROBE_PLAN(), or 0 */
};

struct event {
	char *name;
	const struct event_kind *kind;
	struct perf_event_attr attr;
	struct hy_event bpf;
	char *system, *format; /* of its raw record, if it has one */
	const char *filter;
	uint64_t own_period, own_frequency_hz;	       /* from NAME/period=N/ or /freq=N/; else 0 */
	char *pmu;				       /* if it was named by one */
	int syscall;				       /* its number, if it shares a tracepoint */
	uint16_t syscall_number_at, syscall_values_at; /* offsets in a syscall's record */
	char *probe_place; /* the function or path that the kernel is given */
	int probe_fd;
	char *probe_fields; /* as they were asked for; may be NULL */
	VEC(struct probe_site) sites;
	bool is_of_glob;	/* a probe that may be left out, with a warning */
	bool lacks_result_type; /* so retval is the whole register */
	bool wants_stack;	/* even without -g */
};

/* Zero-initialized, it is empty. */
struct event_list {
	VEC(struct event) events;
	struct buf tracing_data;
	struct filter_code filters;
	VEC(struct hy_fetch) probe_steps;
	const struct call_opts *calls; /* NULL unless system calls are decoded */
	struct call_plans *call_plans;
	struct latency_plan *latency; /* NULL except for `latency` */
	bool triggers_on_crash;
	size_t ever_added;
	uint64_t off_cpu_min_ns;
	bool skips_wakers;
};

void event_deinit(struct event *event);
void event_list_deinit(struct event_list *list);

/* Adds a zeroed event, with a copy of name. The pointer holds until the next call. */
struct event *event_list_add(struct event_list *list, const char *name,
			     const struct event_kind *kind);

/* Whether some event has a copy of the user stack in every sample. */
bool event_list_copies_stacks(const struct event_list *list);
/* Whether BPF unwinds some event's stacks. */
bool event_list_unwinds(const struct event_list *list);

/* The event as a recording's header describes it. */
struct perf_event_attr event_recorded_attr(const struct event *event);
/* The event as it is opened to run a BPF program. */
struct perf_event_attr event_source_attr(const struct event *event);

static inline const char *event_program(const struct event_list *list, const struct event *event)
{
	return (list->latency ? event->kind->timing_program : NULL) ?: event->kind->program;
}

/* Whether it overflows now and then, rather than telling of each thing that happens. */
static inline bool event_is_sampled(const struct event *event)
{
	return event->kind->measure == MEASURE_PERIODS;
}

static inline bool event_shares_syscall_tracepoint(const struct event *event)
{
	return event->bpf.flags & HY_EVENT_SYSCALL && event->kind->reach == REACH_NONE;
}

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
