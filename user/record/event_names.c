// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/event_names.h"

#include <string.h>

#include "base/text.h"
#include "sys/tracefs.h"

#define SUGGESTIONS 3

static const struct {
	const char *name;
	uint64_t config;
} clocks[] = {
	{ "cpu-clock", PERF_COUNT_SW_CPU_CLOCK },
	{ "task-clock", PERF_COUNT_SW_TASK_CLOCK },
};

char *event_names_split(char **rest)
{
	return strsep(rest, ",");
}

struct suggestions {
	const char *typed;
	const char *names[SUGGESTIONS];
	unsigned int distances[SUGGESTIONS];
};

static void consider(struct suggestions *best, const char *name)
{
	const char *typed_event = strchr(best->typed, ':'), *event = strchr(name, ':');
	unsigned int distance = text_distance(best->typed, name);

	/* The right event with a wrong system, or with none, is a near miss too. */
	typed_event = typed_event ? typed_event + 1 : best->typed;
	if (event)
		distance = MIN(distance, text_distance(typed_event, event + 1) + 1);
	if (distance > 1 + strlen(typed_event) / 4)
		return;
	for (int i = SUGGESTIONS - 1; i >= 0 && (!best->names[i] || distance < best->distances[i]);
	     i--) {
		if (i + 1 < SUGGESTIONS) {
			best->names[i + 1] = best->names[i];
			best->distances[i + 1] = best->distances[i];
		}
		best->names[i] = name;
		best->distances[i] = distance;
	}
}

static int unknown_event(const char *name, struct tracepoints *tracepoints, struct error *err)
{
	CLEANUP(tracefs_names_deinit) struct tracefs_names all = { 0 };
	struct suggestions best = { .typed = name };
	AUTO_BUF list = { 0 };
	int ret;

	for (size_t i = 0; i < ARRAY_SIZE(clocks); i++)
		consider(&best, clocks[i].name);
	if (!tracepoints_open(tracepoints, err))
		tracefs_list(tracepoints->tracefs_fd, "*", "*", &all);
	vec_for_each(known, &all.names)
		consider(&best, *known);
	for (int i = 0; i < SUGGESTIONS && best.names[i]; i++)
		buf_printf(&list, "%s%s", i ? " or " : "", best.names[i]);
	ret = error_set(err, -EINVAL, "unknown event '%s'", name);
	if (list.size)
		error_hint(err, "did you mean %s?", list.data);
	else
		error_hint(
			err,
			"an event is cpu-clock, task-clock or a tracepoint, such as sched:sched_switch");
	return ret;
}

int event_names_add(struct event_list *list, const char *name, struct tracepoints *tracepoints,
		    struct error *err)
{
	int ret = -ENOENT;

	for (size_t i = 0; i < ARRAY_SIZE(clocks); i++) {
		struct event *event;

		if (strcmp(name, clocks[i].name))
			continue;
		event = event_list_add(list, name, EVENT_SAMPLED);
		if (!event)
			return error_no_memory(err);
		event->attr.type = PERF_TYPE_SOFTWARE;
		event->attr.config = clocks[i].config;
		return 0;
	}
	if (strchr(name, ':'))
		ret = tracepoints_add(tracepoints, list, name, err);
	return ret == -ENOENT ? unknown_event(name, tracepoints, err) : ret;
}
