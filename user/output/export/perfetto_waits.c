// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/export/perfetto_waits.h"

#define TID_BITS 22

/* Waits have a track beside their thread's, as they need not nest in its system calls. */
struct wait_track {
	uint64_t uuid, end_ns;
};

void perfetto_waits_deinit(struct perfetto_waits *waits)
{
	u64map_deinit_values(&waits->by_track);
}

/* NULL when out of memory. */
static struct wait_track *track_for(struct perfetto_waits *waits, const struct trace_event *event)
{
	uint64_t thread = timeline_thread_track(waits->timeline, event);
	struct wait_track *track = u64map_get(&waits->by_track, thread);
	char name[32];

	if (track)
		return track;
	track = calloc(1, sizeof(*track));
	if (!track || u64map_put(&waits->by_track, thread, track)) {
		free(track);
		return NULL;
	}
	snprintf(name, sizeof(name), "off CPU %d", (int)event->record->tid);
	track->uuid = timeline_add_track(waits->timeline, thread, name);
	return track;
}

static uint64_t flow_of(const struct wake *wake)
{
	return wake->time << TID_BITS ^ wake->wakee_tid;
}

/* Only later versions of Perfetto show the stack of a slice, so one function is named as well. */
static void add_place(struct timeline *timeline, const struct trace_event *event)
{
	if (event->depth < 2 && event->stack[0].frame->function->object->kind == CODE_UNKNOWN)
		return;
	timeline_stack(timeline, event->stack, event->depth);
	for (size_t i = 0; i < event->depth; i++) {
		const struct function *function = event->stack[i].frame->function;

		if (function->object->kind != CODE_KERNEL &&
		    function->object->kind != CODE_UNKNOWN) {
			timeline_text(timeline, "in", function->name);
			return;
		}
	}
}

static void add_interval(struct timeline *timeline, struct wait_track *track,
			 const struct trace_event *event, const struct wait *wait)
{
	const struct decoded_record *record = event->record;
	uint64_t end_ns = record->time;
	uint64_t start_ns = MIN(MAX(end_ns - MIN(record->period, end_ns), track->end_ns), end_ns);
	uint64_t queued_ns = end_ns - MIN(wait->runnable_ns, end_ns - start_ns);

	timeline_name(timeline, record->event->name,
		      !wait->is_preempted  ? "blocked"
		      : wait->is_throttled ? "throttled"
					   : "preempted");
	add_place(timeline, event);
	if (wait->is_unended)
		timeline_number(timeline, "unfinished", ANNOTATION_BOOL, true);
	timeline_write(timeline, TYPE_BEGIN, track->uuid, start_ns);
	if (!wait->is_preempted && queued_ns < end_ns) {
		timeline_write(timeline, TYPE_END, track->uuid, queued_ns);
		timeline_name(timeline, NULL, wait->is_throttled ? "throttled" : "runnable");
		timeline_write(timeline, TYPE_BEGIN, track->uuid, queued_ns);
	}
	/* A flow runs forward in time, and only the end is sure to follow the wake-up. */
	if (wait->wake)
		protobuf_fixed64(&timeline->event, EVENT_ENDS_FLOW, flow_of(wait->wake));
	timeline_write(timeline, TYPE_END, track->uuid, end_ns);
	track->end_ns = end_ns;
}

int perfetto_waits_add(struct perfetto_waits *waits, const struct trace_event *event,
		       uint64_t last_ns)
{
	const struct decoded_record *record = event->record;
	struct wait wait = wake_log_wait(tracepoints_wakes(waits->tracepoints), record);
	struct wait_track *track = track_for(waits, event);
	/* perf's own are totals by stack, at made-up times. */
	bool is_total = record->time > last_ns;

	if (!track)
		return -ENOMEM;
	if (!is_total && !wait.is_summed) {
		add_interval(waits->timeline, track, event, &wait);
		return 0;
	}
	timeline_name(waits->timeline, record->event->name, is_total ? "waits" : "short waits");
	timeline_number(waits->timeline, "total_ns", ANNOTATION_UNSIGNED, record->period);
	add_place(waits->timeline, event);
	timeline_write(waits->timeline, TYPE_INSTANT, track->uuid, MIN(record->time, last_ns));
	return 0;
}

static uint64_t shared_track(struct perfetto_waits *waits, uint64_t *uuid, const char *name)
{
	if (!*uuid)
		*uuid = timeline_add_track(waits->timeline, 0, name);
	return *uuid;
}

void perfetto_waits_add_wake(struct perfetto_waits *waits, const struct trace_event *event,
			     const struct wake *wake)
{
	struct timeline *timeline = waits->timeline;
	uint64_t track;

	if (wake->kind == WAKER_INTERRUPT)
		track = shared_track(waits, &waits->interrupt_track, "interrupts");
	else if (wake->kind == WAKER_TASK && wake->in_target)
		track = timeline_thread_track(timeline, event);
	else
		track = shared_track(waits, &waits->outsider_track, "other wakers");
	timeline_name(timeline, event->record->event->name, "wake-up");
	timeline_number(timeline, "wakee_tid", ANNOTATION_UNSIGNED, wake->wakee_tid);
	timeline_text(timeline, "waker", waker_kind_name(wake->kind));
	if (wake->kind != WAKER_INTERRUPT) {
		timeline_number(timeline, "waker_tid", ANNOTATION_UNSIGNED, wake->tid);
		timeline_text(timeline, "waker_comm", wake->comm);
	}
	timeline_stack(timeline, event->stack, wake->stack->depth);
	protobuf_fixed64(&timeline->event, EVENT_STARTS_FLOW, flow_of(wake));
	timeline_write(timeline, TYPE_INSTANT, track, wake->time);
}
