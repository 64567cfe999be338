// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/export/perfetto_calls.h"

#include "base/text.h"

/* Several may be recorded at once. The first of those goes on the thread's own track. */
enum family {
	FAMILY_DECODED,
	FAMILY_NAMED,
	FAMILY_RAW,
	FAMILIES,
};

static const char *const systems[] = { HY_CALL_SYSTEM ":", "syscalls:", "raw_syscalls:" };

static enum family family_of(const struct attr_entry *event)
{
	enum family family = 0;

	while (family < FAMILY_RAW && !text_starts_with(event->name, systems[family]))
		family++;
	return family;
}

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
					  .analysis = analysis,
					  .first_family = FAMILY_RAW };
	vec_for_each(event, &analysis->recording->header.events.entries)
		if (analysis->selection->events[(*event)->index])
			calls->first_family = MIN(calls->first_family, family_of(*event));
}

void perfetto_calls_deinit(struct perfetto_calls *calls)
{
	u64map_for_each(entry, &calls->by_thread)
		buf_deinit(&((struct lane *)entry->value)->held);
	u64map_deinit_values(&calls->by_thread);
	call_text_deinit(&calls->text);
}

static uint64_t key_of(const struct trace_event *event, enum family family)
{
	return (uint64_t)event->record->tid * FAMILIES + family;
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
	const char *call = strstr(entry->name, "enter");

	vec_for_each(event, &calls->analysis->recording->header.events.entries) {
		const char *other = strstr((*event)->name, "exit");

		if (call && other && other - (*event)->name == call - entry->name &&
		    !strcmp(call + strlen("enter"), other + strlen("exit")))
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

/* NULL when out of memory. A family gets a track of its own where another would cross it. */
static struct lane *lane_for(struct perfetto_calls *calls, const struct trace_event *event)
{
	uint64_t track = timeline_thread_track(calls->timeline, event);
	enum family family = family_of(event->record->event);
	uint64_t key = key_of(event, family);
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
	snprintf(name, sizeof(name), "%.*s %d", (int)strlen(systems[family]) - 1, systems[family],
		 (int)event->record->tid);
	if (family != calls->first_family)
		lane->track = timeline_add_track(calls->timeline, track, name);
	return lane;
}

/* An entry has its own text, since its exit may never come. */
static int add_decoded(struct perfetto_calls *calls, const struct call *call)
{
	if (call_text_format(&calls->text, call))
		return -ENOMEM;
	if (call->has_entry)
		timeline_text(calls->timeline, call->has_exit ? "args" : "args_at_entry",
			      buf_text(&calls->text.args));
	if (call->has_exit)
		timeline_text(calls->timeline, "result", buf_text(&calls->text.result));
	return 0;
}

static bool is_exit_of(const struct syscall_end *end, const struct lane *lane)
{
	if (!end->is_exit || !lane->entry)
		return false;
	return end->decoded ? end->decoded->call.has_entry
			    : end->entry && end->entry->time == lane->entry_ns;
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
	ends_slice = is_exit_of(end, lane);
	release(calls, lane, ends_slice ? TYPE_BEGIN : TYPE_INSTANT);
	/* With a name or category of its own, the end of a slice would end nothing. */
	if (!ends_slice)
		timeline_name(timeline, record->event->name, end->name ?: "syscall");
	if (!ends_slice && event->has_stack)
		timeline_stack(timeline, event->stack, event->depth);
	if (!end->decoded)
		timeline_fields(timeline, tracepoints_fields(calls->tracepoints, record), record);
	else if (add_decoded(calls, &end->decoded->call))
		return -ENOMEM;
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

	for (enum family family = 0; event->kind == TRACE_EXIT && family < FAMILIES; family++)
		abandon(calls, u64map_get(&calls->by_thread, key_of(event, family)), time_ns);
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
		release(calls,
			u64map_get(&calls->by_thread,
				   key_of(event, family_of(event->record->event))),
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
