// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/perfetto_waits.h"

#include <fnmatch.h>

#include "base/text.h"
#include "perfdata/layout.h"

/* Waits have a track beside their thread's, as they need not nest in its system calls. */
struct wait_track {
	uint64_t uuid, end_ns;
};

struct wakeup {
	uint64_t flow, time_ns;
};

void perfetto_waits_deinit(struct perfetto_waits *waits)
{
	u64map_deinit_values(&waits->by_track);
	u64map_deinit_values(&waits->wakeups_by_tid);
}

/* Zeros at first; NULL when out of memory. */
static void *value_for(struct u64map *map, uint64_t key, size_t size)
{
	void *value = u64map_get(map, key);

	if (value)
		return value;
	value = calloc(1, size);
	if (value && !u64map_put(map, key, value))
		return value;
	free(value);
	return NULL;
}

static struct wait_track *track_for(struct perfetto_waits *waits, const struct trace_event *event)
{
	uint64_t thread = timeline_thread_track(waits->timeline, event);
	struct wait_track *track = value_for(&waits->by_track, thread, sizeof(*track));
	char name[32];

	if (!track || track->uuid)
		return track;
	snprintf(name, sizeof(name), "off CPU %d", (int)event->record->tid);
	track->uuid = timeline_add_track(waits->timeline, thread, name);
	return track;
}

/* Only later versions of Perfetto show the stack of a slice, so one function is named as well. */
static void add_place(struct timeline *timeline, const struct trace_event *event)
{
	if (event->depth < 2 && event->stack[0].frame->function->object->kind == CODE_UNKNOWN)
		return;
	timeline_stack(timeline, event->stack, event->depth);
	for (size_t i = 0; i < event->depth; i++) {
		const struct function *function = event->stack[i].frame->function;

		if (function->object->kind == CODE_USER || function->object->kind == CODE_JIT) {
			timeline_text(timeline, "in", function->name);
			return;
		}
	}
}

static void add_interval(struct perfetto_waits *waits, struct wait_track *track,
			 const struct trace_event *event)
{
	const struct decoded_record *record = event->record;
	struct wakeup *wakeup = u64map_get(&waits->wakeups_by_tid, record->tid);
	uint64_t end_ns = record->time, length_ns = MIN(record->period, end_ns);
	uint64_t runnable_ns = MIN(record->address & OFF_CPU_RUNNABLE_NS_MASK, length_ns);
	uint64_t start_ns = MIN(MAX(end_ns - length_ns, track->end_ns), end_ns);
	uint64_t queued_ns = MAX(end_ns - runnable_ns, start_ns);
	bool is_preempted = record->address & OFF_CPU_PREEMPTED;
	struct timeline *timeline = waits->timeline;

	timeline_name(timeline, record->event->name, is_preempted ? "preempted" : "blocked");
	add_place(timeline, event);
	if (record->address & OFF_CPU_UNENDED)
		timeline_number(timeline, "unfinished", ANNOTATION_BOOL, true);
	timeline_write(timeline, TYPE_BEGIN, track->uuid, start_ns);
	if (!is_preempted && queued_ns < end_ns) {
		timeline_write(timeline, TYPE_END, track->uuid, queued_ns);
		timeline_name(timeline, NULL, "runnable");
		timeline_write(timeline, TYPE_BEGIN, track->uuid, queued_ns);
	}
	/* A flow runs forward in time, and only the end is sure to follow the wake-up. */
	if (wakeup && wakeup->flow && !is_preempted && wakeup->time_ns >= start_ns)
		protobuf_fixed64(&timeline->event, EVENT_ENDS_FLOW, wakeup->flow);
	timeline_write(timeline, TYPE_END, track->uuid, end_ns);
	track->end_ns = end_ns;
	if (wakeup)
		wakeup->flow = 0;
}

int perfetto_waits_add(struct perfetto_waits *waits, const struct trace_event *event,
		       uint64_t last_ns)
{
	const struct decoded_record *record = event->record;
	struct wait_track *track = track_for(waits, event);
	/* perf's own are totals by stack, at made-up times. */
	bool is_total = record->time > last_ns;

	if (!track)
		return -ENOMEM;
	if (!is_total && !(record->address & OFF_CPU_SUMMED)) {
		add_interval(waits, track, event);
		return 0;
	}
	timeline_name(waits->timeline, record->event->name, is_total ? "waits" : "short waits");
	timeline_number(waits->timeline, "total_ns", ANNOTATION_UNSIGNED, record->period);
	add_place(waits->timeline, event);
	timeline_write(waits->timeline, TYPE_INSTANT, track->uuid, MIN(record->time, last_ns));
	return 0;
}

/* How many frames, from the innermost, are an interrupt's; 0 if it is in none. */
static size_t interrupt_depth(const struct trace_event *event)
{
	static const char *const entries[] = { "asm_sysvec_*", "asm_common_interrupt", "*softirq*",
					       "el[01]*_irq*", "el[01]_interrupt" };

	for (size_t depth = event->depth; depth; depth--) {
		const struct function *function = event->stack[depth - 1].frame->function;

		for (size_t i = 0; function->object->kind == CODE_KERNEL && i < ARRAY_SIZE(entries);
		     i++)
			if (!fnmatch(entries[i], function->name, 0))
				return depth;
	}
	return 0;
}

static bool has_kernel_names(const struct trace_event *event)
{
	for (size_t i = 0; i < event->depth; i++) {
		const struct function *function = event->stack[i].frame->function;

		if (function->object->kind == CODE_KERNEL && function->is_named)
			return event->depth > 1;
	}
	return false;
}

static uint64_t number_in(const struct tep_format_field *field, const char *name,
			  const struct decoded_record *record)
{
	for (; field; field = field->next)
		if (!strcmp(field->name, name))
			return field_read(field, record).number;
	return 0;
}

static uint64_t shared_track(struct perfetto_waits *waits, uint64_t *uuid, const char *name)
{
	if (!*uuid)
		*uuid = timeline_add_track(waits->timeline, 0, name);
	return *uuid;
}

int perfetto_waits_add_wakeup(struct perfetto_waits *waits, const struct trace_event *event,
			      const struct tep_format_field *fields)
{
	const struct decoded_record *record = event->record;
	struct wakeup *wakeup = value_for(&waits->wakeups_by_tid,
					  number_in(fields, "wakee_tid", record), sizeof(*wakeup));
	size_t interrupt = interrupt_depth(event);
	/* The record names whichever task was on the CPU, and only the stack tells if it acted. */
	bool is_by_task = !interrupt && has_kernel_names(event);
	struct timeline *timeline = waits->timeline;
	uint64_t track;

	if (!wakeup)
		return -ENOMEM;
	*wakeup = (struct wakeup){ ++waits->last_flow, record->time };
	if (interrupt)
		track = shared_track(waits, &waits->interrupt_track, "interrupts");
	else if (is_by_task && number_in(fields, "in_target", record))
		track = timeline_thread_track(timeline, event);
	else
		track = shared_track(waits, &waits->outsider_track, "other wakers");
	timeline_name(timeline, record->event->name, "wake-up");
	for (const struct tep_format_field *field = fields; field; field = field->next)
		if (is_by_task || text_starts_with(field->name, "wakee_"))
			timeline_field(timeline, field->name, field_read(field, record));
	if (event->has_stack)
		timeline_stack(timeline, event->stack, interrupt ?: event->depth);
	protobuf_fixed64(&timeline->event, EVENT_STARTS_FLOW, wakeup->flow);
	timeline_write(timeline, TYPE_INSTANT, track, record->time);
	return 0;
}
