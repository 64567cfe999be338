// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/events/event.h"

#include <string.h>

#include "base/clock.h"
#include "record/events/latency_plan.h"

void event_deinit(struct event *event)
{
	free(event->name);
	free(event->system);
	free(event->format);
	free(event->pmu);
	free(event->probe_place);
	free(event->probe_fields);
	vec_deinit(&event->sites);
	close_at(&event->probe_fd);
}

void event_list_deinit(struct event_list *list)
{
	vec_for_each(event, &list->events)
		event_deinit(event);
	filter_code_deinit(&list->filters);
	vec_deinit(&list->probe_steps);
	free(TAKE(list->call_plans));
	latency_plan_free(TAKE(list->latency));
	vec_deinit(&list->events);
	buf_deinit(&list->tracing_data);
}

struct event *event_list_add(struct event_list *list, const char *name,
			     const struct event_kind *kind)
{
	struct event event = { .name = strdup(name),
			       .kind = kind,
			       .probe_fd = -1,
			       .bpf.first_test = HY_FILTER_ACCEPT,
			       .bpf.trigger_test = HY_FILTER_REJECT };

	list->ever_added++;
	if (event.name && !vec_push(&list->events, event))
		return &list->events.items[list->events.count - 1];
	free(event.name);
	return NULL;
}

static bool always_copies_stack(const struct event *event)
{
	return event->attr.sample_stack_user && !(event->bpf.flags & HY_EVENT_UNWIND);
}

bool event_list_copies_stacks(const struct event_list *list)
{
	vec_for_each(event, &list->events)
		if (always_copies_stack(event))
			return true;
	return false;
}

bool event_list_unwinds(const struct event_list *list)
{
	vec_for_each(event, &list->events)
		if (event->bpf.flags & HY_EVENT_UNWIND)
			return true;
	return false;
}

struct perf_event_attr event_recorded_attr(const struct event *event)
{
	struct perf_event_attr attr = event->attr;

	if (event->format) {
		attr.type = PERF_TYPE_TRACEPOINT;
		attr.config = event->bpf.tracepoint_id;
		attr.config1 = attr.config2 = 0;
	}
	return attr;
}

struct perf_event_attr event_source_attr(const struct event *event)
{
	struct perf_event_attr attr = event->attr;

	/*
	 * The program collects all that a sample needs; with these the kernel would, for any task.
	 */
	attr.sample_type = PERF_SAMPLE_PERIOD;
	/* But a precise event has to: its registers are no place to start unwinding from. */
	if (attr.precise_ip) {
		attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
		attr.exclude_callchain_user = 0;
	}
	attr.exclude_idle = event_is_clock(event);
	return attr;
}

uint64_t event_period_ns(const struct event *event)
{
	if (event->attr.freq)
		return NS_PER_SEC / event->attr.sample_freq;
	return event_is_clock(event) ? event->attr.sample_period : 0;
}

size_t event_sample_size(const struct event *event)
{
	size_t size = 80 + event->bpf.fixed_size + (event->bpf.tails[0].kind ? 64 : 0);

	if (event->attr.sample_type & PERF_SAMPLE_CALLCHAIN)
		size += 192;
	if (always_copies_stack(event))
		size += 8 * (HY_MAX_USER_REGS + 3) + event->attr.sample_stack_user;
	return size;
}
