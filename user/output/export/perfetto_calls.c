// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/export/perfetto_calls.h"

#include "base/text.h"

#define NAMED_CALLS "syscalls:"
#define ENTER ":sys_enter"
#define EXIT ":sys_exit"

/*
 * One thread's calls of one family. An entry is held until its exit shows that it begins a slice.
 */
struct lane {
	uint64_t thread_track, track;
	bool has_gaps;			/* an earlier entry had no exit, as under --filter */
	const struct attr_entry *entry; /* NULL if none is held */
	uint64_t entry_ns;
	struct buf held;
};

void perfetto_calls_init(struct perfetto_calls *calls, struct timeline *timeline,
			 struct tracepoints *tracepoints, const struct analysis *analysis)
{
	*calls = (struct perfetto_calls){ .timeline = timeline,
					  .tracepoints = tracepoints,
					  .analysis = analysis };
	vec_for_each(event, &analysis->recording->header.events.entries)
		calls->has_named_calls |= text_starts_with((*event)->name, NAMED_CALLS) &&
					  analysis->selection->events[(*event)->index];
}

void perfetto_calls_deinit(struct perfetto_calls *calls)
{
	u64map_for_each(entry, &calls->by_thread)
		buf_deinit(&((struct lane *)entry->value)->held);
	u64map_deinit_values(&calls->by_thread);
}

static uint64_t key_of(const struct trace_event *event, bool is_raw)
{
	return (uint64_t)event->record->tid << 1 | is_raw;
}

static bool is_raw_call(const struct trace_event *event)
{
	return !text_starts_with(event->record->event->name, NAMED_CALLS);
}

static void release(struct perfetto_calls *calls, struct lane *lane, enum perfetto_event_type type)
{
	if (!lane || !lane->entry)
		return;
	buf_add(&calls->timeline->event, lane->held.data, lane->held.size);
	timeline_write(calls->timeline, type, lane->track, lane->entry_ns);
	lane->has_gaps |= type == TYPE_INSTANT;
	lane->entry = NULL;
}

static bool is_exit_recorded(const struct perfetto_calls *calls, const struct attr_entry *entry)
{
	const char *call = strstr(entry->name, ENTER);

	vec_for_each(event, &calls->analysis->recording->header.events.entries) {
		const char *other = strstr((*event)->name, EXIT);

		if (call && other && !strcmp(call + strlen(ENTER), other + strlen(EXIT)))
			return calls->analysis->selection->events[(*event)->index];
	}
	return false;
}

/* A slice up to end_ns, if no exit can have gone unseen. */
static void abandon(struct perfetto_calls *calls, struct lane *lane, uint64_t end_ns)
{
	if (!lane || !lane->entry)
		return;
	if (lane->has_gaps || calls->analysis->index->totals.lost ||
	    !is_exit_recorded(calls, lane->entry)) {
		release(calls, lane, TYPE_INSTANT);
		return;
	}
	release(calls, lane, TYPE_BEGIN);
	timeline_number(calls->timeline, "unfinished", ANNOTATION_BOOL, true);
	timeline_write(calls->timeline, TYPE_END, lane->track, MAX(end_ns, lane->entry_ns));
}

/* NULL when out of memory. Raw calls get a track of their own where named ones would cross them. */
static struct lane *lane_for(struct perfetto_calls *calls, const struct trace_event *event)
{
	uint64_t track = timeline_thread_track(calls->timeline, event);
	uint64_t key = key_of(event, is_raw_call(event));
	struct lane *lane = u64map_get(&calls->by_thread, key);
	char name[32];

	if (!lane) {
		lane = calloc(1, sizeof(*lane));
		if (!lane || u64map_put(&calls->by_thread, key, lane)) {
			free(lane);
			return NULL;
		}
	}
	if (lane->thread_track == track)
		return lane;
	release(calls, lane, TYPE_INSTANT);
	*lane = (struct lane){ track, track, .held = lane->held };
	snprintf(name, sizeof(name), "raw_syscalls %d", (int)event->record->tid);
	if (is_raw_call(event) && calls->has_named_calls)
		lane->track = timeline_add_track(calls->timeline, track, name);
	return lane;
}

static int add_end(struct perfetto_calls *calls, const struct trace_event *event,
		   const struct syscall_end *end)
{
	const struct decoded_record *record = event->record;
	struct timeline *timeline = calls->timeline;
	struct lane *lane = lane_for(calls, event);
	bool ends_slice;

	if (!lane)
		return -ENOMEM;
	ends_slice =
		end->is_exit && end->entry && lane->entry && end->entry->time == lane->entry_ns;
	release(calls, lane, ends_slice ? TYPE_BEGIN : TYPE_INSTANT);
	/* With a name or category of its own, the end of a slice would end nothing. */
	if (!ends_slice)
		timeline_name(timeline, record->event->name, end->name ?: "syscall");
	if (!ends_slice && event->has_stack)
		timeline_stack(timeline, event->stack, event->depth);
	timeline_fields(timeline, tracepoints_fields(calls->tracepoints, record), record);
	if (end->is_exit) {
		if (syscall_error_name(end->result))
			timeline_text(timeline, "error", syscall_error_name(end->result));
		timeline_write(timeline, ends_slice ? TYPE_END : TYPE_INSTANT, lane->track,
			       record->time);
		return 0;
	}
	lane->entry = record->event;
	lane->entry_ns = record->time;
	lane->held.size = 0;
	buf_add(&lane->held, timeline->event.data, timeline->event.size);
	timeline->event.size = 0;
	return lane->held.failed ? -ENOMEM : 0;
}

/* Returns as syscall_log_note(). */
static int follow(struct perfetto_calls *calls, struct resolver *resolver,
		  const struct trace_event *event, struct syscall_end *out)
{
	uint64_t time_ns = MIN(event->record->time, calls->analysis->selection->to_ns);

	for (int is_raw = 0; event->kind == TRACE_EXIT && is_raw < 2; is_raw++)
		abandon(calls, u64map_get(&calls->by_thread, key_of(event, is_raw)), time_ns);
	return syscall_log_note(tracepoints_syscalls(calls->tracepoints), resolver, event, out);
}

int perfetto_calls_note(struct perfetto_calls *calls, struct resolver *resolver,
			const struct trace_event *event)
{
	struct syscall_end end;
	int ret = follow(calls, resolver, event, &end);

	if (ret <= 0)
		return ret;
	return add_end(calls, event, &end) ?: 1;
}

int perfetto_calls_skip(struct perfetto_calls *calls, struct resolver *resolver,
			const struct trace_event *event)
{
	struct syscall_end end;
	int ret = follow(calls, resolver, event, &end);

	if (ret > 0 && event->record->time <= calls->analysis->selection->to_ns)
		release(calls, u64map_get(&calls->by_thread, key_of(event, is_raw_call(event))),
			TYPE_INSTANT);
	return MIN(ret, 0);
}

void perfetto_calls_finish(struct perfetto_calls *calls)
{
	const struct analysis *analysis = calls->analysis;
	uint64_t end_ns =
		MAX(analysis->recording->manifest.end_ns, analysis->index->totals.last_ns);

	u64map_for_each(entry, &calls->by_thread)
		abandon(calls, entry->value, MIN(end_ns, analysis->selection->to_ns));
}
