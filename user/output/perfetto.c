// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A Perfetto trace. Each sample becomes either a PerfSample, in a sequence for its event, or one
 * track event: the end of a system call's slice, or one whose category is the name of its event.
 */
#include "output/export.h"

#include <sys/utsname.h>

#include "analysis/tracepoint.h"
#include "base/syscalls.h"
#include "base/text.h"
#include "output/perfetto_waits.h"
#include "perfdata/layout.h"

#define TIMELINE_SEQUENCE 1

enum role {
	ROLE_SAMPLED,
	ROLE_WAIT,
	ROLE_WAKEUP,
	ROLE_HIT,
	ROLE_ENTER,
	ROLE_EXIT
};

struct source {
	enum role role;
	const char *call; /* of an enter or exit: its name, or "" for raw_syscalls */
	bool has_exit;	  /* of an enter: its exits are in the selection */
	struct perfetto_sequence sequence;
};

/* An entry is held until its exit shows that it begins a slice. */
struct open_call {
	const struct source *source; /* NULL if none is open */
	uint64_t track, time_ns, number;
	struct buf event;
};

struct perfetto {
	const struct export_job *job;
	struct tracepoints *tracepoints;
	struct timeline timeline;
	struct perfetto_waits waits;
	VEC(struct source) sources; /* by attr_entry.index */
	struct u64map calls;	    /* by call_key() */
	struct intern counts;	    /* by event and CPU: the sum of the periods so far */
	struct buf message;
	bool has_named_calls, is_own_arch;
};

static void perfetto_deinit(struct perfetto *trace)
{
	tracepoints_free(trace->tracepoints);
	timeline_deinit(&trace->timeline);
	perfetto_waits_deinit(&trace->waits);
	vec_for_each(source, &trace->sources)
		perfetto_sequence_deinit(&source->sequence);
	vec_deinit(&trace->sources);
	u64map_for_each(entry, &trace->calls)
		buf_deinit(&((struct open_call *)entry->value)->event);
	u64map_deinit_values(&trace->calls);
	intern_deinit(&trace->counts);
	buf_deinit(&trace->message);
}

static struct source source_of(const struct attr_entry *event)
{
	static const struct {
		const char *prefix;
		enum role role;
	} calls[] = {
		{ "syscalls:sys_enter_", ROLE_ENTER },
		{ "syscalls:sys_exit_", ROLE_EXIT },
		{ "raw_syscalls:sys_enter", ROLE_ENTER },
		{ "raw_syscalls:sys_exit", ROLE_EXIT },
	};

	if (event->is_off_cpu)
		return (struct source){ .role = ROLE_WAIT };
	if (event->attr.type != PERF_TYPE_TRACEPOINT)
		return (struct source){ .role = ROLE_SAMPLED };
	for (size_t i = 0; i < ARRAY_SIZE(calls); i++)
		if (text_starts_with(event->name, calls[i].prefix))
			return (struct source){ .role = calls[i].role,
						.call = event->name + strlen(calls[i].prefix) };
	return (struct source){ .role = strcmp(event->name, OFF_CPU_WAKER_EVENT_NAME)
						? ROLE_HIT
						: ROLE_WAKEUP };
}

static int list_sources(struct perfetto *trace)
{
	const struct analysis *analysis = trace->job->analysis;

	vec_for_each(entry, &analysis->recording->header.events.entries)
		if (vec_push(&trace->sources, source_of(*entry)))
			return -ENOMEM;
	vec_for_each(source, &trace->sources) {
		trace->has_named_calls |= source->call && *source->call;
		for (size_t i = 0; source->role == ROLE_ENTER && i < trace->sources.count; i++)
			source->has_exit |= trace->sources.items[i].role == ROLE_EXIT &&
					    analysis->selection->events[i] &&
					    !strcmp(trace->sources.items[i].call, source->call);
	}
	return 0;
}

/* perf's own clock is none that Perfetto knows, so its times are left without one. */
static struct buf *begin_defaults(struct perfetto *trace)
{
	trace->message.size = 0;
	if (trace->job->analysis->recording->is_hytrace)
		protobuf_number(&trace->message, DEFAULTS_CLOCK, BUILTIN_MONOTONIC);
	return &trace->message;
}

static void add_reading(struct buf *snapshot, unsigned int clock, uint64_t time_ns)
{
	size_t start = protobuf_begin(snapshot, SNAPSHOT_CLOCK);

	protobuf_number(snapshot, READING_CLOCK, clock);
	protobuf_number(snapshot, READING_TIME, time_ns);
	protobuf_end(snapshot, start);
}

/* The clocks come first, and on no sequence of ours, because every sequence refers to them. */
static void write_clocks(struct perfetto *trace)
{
	const struct manifest *manifest = &trace->job->analysis->recording->manifest;
	struct buf *to = &trace->message;
	size_t packet = protobuf_begin(to, TRACE_PACKET);
	size_t snapshot = protobuf_begin(to, PACKET_CLOCK_SNAPSHOT);

	add_reading(to, BUILTIN_MONOTONIC, manifest->start_ns);
	add_reading(to, BUILTIN_REALTIME, manifest->wall_start_ns);
	protobuf_number(to, SNAPSHOT_PRIMARY, BUILTIN_MONOTONIC);
	protobuf_end(to, snapshot);
	protobuf_end(to, packet);
	if (!to->failed)
		writer_add(trace->job->out, to->data, to->size);
}

static void start_samples(struct perfetto *trace, struct source *source,
			  const struct attr_entry *event)
{
	struct buf *defaults = begin_defaults(trace);
	size_t outer = protobuf_begin(defaults, DEFAULTS_PERF_SAMPLE);
	size_t timebase = protobuf_begin(defaults, PERF_DEFAULTS_TIMEBASE);

	protobuf_number(defaults, event->attr.freq ? TIMEBASE_FREQUENCY : TIMEBASE_PERIOD,
			event->attr.sample_period);
	protobuf_text(defaults, TIMEBASE_NAME, event->name);
	protobuf_end(defaults, timebase);
	protobuf_end(defaults, outer);
	perfetto_sequence_start(&source->sequence, trace->job->out,
				TIMELINE_SEQUENCE + 1 + event->index, defaults);
}

static int add_sampled(struct perfetto *trace, struct source *source,
		       const struct trace_event *event)
{
	const struct decoded_record *record = event->record;
	unsigned int mode = record->header->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	uint32_t cpu = record->cpu == DECODED_NONE ? 0 : record->cpu;
	const uint32_t key[] = { record->event->index, cpu };
	struct intern_entry *entry = intern_add(&trace->counts, key, sizeof(key));
	struct buf *sample = &trace->message;
	uint64_t *count;

	if (!entry)
		return -ENOMEM;
	count = (uint64_t *)entry->value;
	*count += record->period;
	timeline_thread_track(&trace->timeline, event);
	if (!source->sequence.number)
		start_samples(trace, source, record->event);
	sample->size = 0;
	protobuf_number(sample, PERF_CPU, cpu);
	protobuf_number(sample, PERF_PID, record->pid);
	protobuf_number(sample, PERF_TID, record->tid);
	protobuf_number(sample, PERF_CALLSTACK,
			perfetto_sequence_stack(&source->sequence, event->stack, event->depth));
	protobuf_number(sample, PERF_MODE,
			mode == PERF_RECORD_MISC_KERNEL ? MODE_KERNEL
			: mode == PERF_RECORD_MISC_USER ? MODE_USER
							: MODE_UNKNOWN);
	protobuf_number(sample, PERF_COUNT, *count);
	perfetto_sequence_write(&source->sequence, record->time, PACKET_PERF_SAMPLE, sample);
	return 0;
}

/* name is NULL at the end of a slice: with a name or category of its own, it would end nothing. */
static void describe_hit(struct perfetto *trace, const struct trace_event *event, const char *name)
{
	const struct tep_format_field *field =
		tracepoints_fields(trace->tracepoints, event->record);

	if (name)
		timeline_name(&trace->timeline, event->record->event->name, name);
	for (; field; field = field->next)
		if (strcmp(field->name, "__syscall_nr") != 0)
			timeline_field(&trace->timeline, field->name,
				       field_read(field, event->record));
	if (name && event->has_stack)
		timeline_stack(&trace->timeline, event->stack, event->depth);
}

static uint64_t call_key(uint64_t thread_track, bool is_raw)
{
	return thread_track << 1 | is_raw;
}

static void release_call(struct perfetto *trace, struct open_call *call,
			 enum perfetto_event_type type)
{
	if (!call || !call->source)
		return;
	buf_add(&trace->timeline.event, call->event.data, call->event.size);
	timeline_write(&trace->timeline, type, call->track, call->time_ns);
	call->source = NULL;
}

/* It never returned, unless its exit was lost or filtered out. */
static void abandon_call(struct perfetto *trace, struct open_call *call, uint64_t end_ns)
{
	const struct analysis *analysis = trace->job->analysis;

	if (!call || !call->source || analysis->index->totals.lost ||
	    analysis->selection->comms.count) {
		release_call(trace, call, TYPE_INSTANT);
		return;
	}
	release_call(trace, call, TYPE_BEGIN);
	timeline_number(&trace->timeline, "unfinished", ANNOTATION_BOOL, true);
	timeline_write(&trace->timeline, TYPE_END, call->track, MAX(end_ns, call->time_ns));
}

/* NULL when out of memory. Raw calls need a track of their own where named ones would cross them.
 */
static struct open_call *call_slot(struct perfetto *trace, const struct trace_event *event,
				   bool is_raw)
{
	uint64_t track = timeline_thread_track(&trace->timeline, event);
	struct open_call *call = u64map_get(&trace->calls, call_key(track, is_raw));
	char name[32];

	if (call)
		return call;
	call = calloc(1, sizeof(*call));
	if (!call || u64map_put(&trace->calls, call_key(track, is_raw), call)) {
		free(call);
		return NULL;
	}
	call->track = track;
	snprintf(name, sizeof(name), "raw_syscalls %d", (int)event->record->tid);
	if (is_raw && trace->has_named_calls)
		call->track = timeline_add_track(&trace->timeline, track, name);
	return call;
}

static int add_call(struct perfetto *trace, const struct source *source,
		    const struct trace_event *event)
{
	const struct decoded_record *record = event->record;
	const struct tep_format_field *first = tracepoints_fields(trace->tracepoints, record);
	bool is_raw = !*source->call;
	uint64_t number = is_raw && first ? field_read(first, record).number : UINT64_MAX;
	struct open_call *call = call_slot(trace, event, is_raw);
	struct timeline *timeline = &trace->timeline;
	const char *name = is_raw ? NULL : source->call;

	if (!call)
		return -ENOMEM;
	if (source->role == ROLE_EXIT && call->source && call->number == number &&
	    !strcmp(call->source->call, source->call)) {
		release_call(trace, call, TYPE_BEGIN);
		describe_hit(trace, event, NULL);
		timeline_write(timeline, TYPE_END, call->track, record->time);
		return 0;
	}
	release_call(trace, call, TYPE_INSTANT);
	if (is_raw && trace->is_own_arch)
		name = syscall_name(number);
	describe_hit(trace, event, name ?: "syscall");
	if (!source->has_exit) {
		timeline_write(timeline, TYPE_INSTANT, call->track, record->time);
		return 0;
	}
	call->source = source;
	call->time_ns = record->time;
	call->number = number;
	call->event.size = 0;
	buf_add(&call->event, timeline->event.data, timeline->event.size);
	timeline->event.size = 0;
	return call->event.failed ? -ENOMEM : 0;
}

static int add_sample(struct perfetto *trace, const struct trace_event *event)
{
	const struct decoded_record *record = event->record;
	struct source *source = &trace->sources.items[record->event->index];
	uint64_t track;

	switch (source->role) {
	case ROLE_SAMPLED:
		return add_sampled(trace, source, event);
	case ROLE_WAIT:
		return perfetto_waits_add(&trace->waits, event,
					  trace->job->analysis->index->totals.last_ns);
	case ROLE_WAKEUP:
		return perfetto_waits_add_wakeup(&trace->waits, event,
						 tracepoints_fields(trace->tracepoints, record));
	case ROLE_HIT:
		track = timeline_thread_track(&trace->timeline, event);
		describe_hit(trace, event, record->event->name);
		timeline_write(&trace->timeline, TYPE_INSTANT, track, record->time);
		return 0;
	default:
		return add_call(trace, source, event);
	}
}

static void add_task_event(struct perfetto *trace, const struct trace_event *event)
{
	static const char *const names[] = {
		[TRACE_FORK] = "born",	    [TRACE_EXIT] = "exited",	   [TRACE_EXEC] = "exec",
		[TRACE_RENAME] = "renamed", [TRACE_LOST] = "lost samples",
	};
	const struct decoded_record *record = event->record;
	const struct perf_record_task *birth = (const void *)record->header;
	struct timeline *timeline = &trace->timeline;
	uint64_t track = timeline_thread_track(timeline, event);

	for (int is_raw = 0; is_raw < 2; is_raw++) {
		struct open_call *call = u64map_get(&trace->calls, call_key(track, is_raw));

		if (event->kind == TRACE_EXIT)
			abandon_call(trace, call, record->time);
		/* The next exit may be that of another call. */
		else if (event->kind == TRACE_LOST)
			release_call(trace, call, TYPE_INSTANT);
	}
	/* What was there before the recording has no time. */
	if (!record->time)
		return;
	timeline_name(timeline, "task", names[event->kind]);
	if (event->kind == TRACE_FORK) {
		timeline_number(timeline, "parent_tid", ANNOTATION_SIGNED, (int32_t)birth->ptid);
	} else if (event->kind == TRACE_LOST) {
		timeline_text(timeline, "event", record->event->name);
		timeline_number(timeline, "count", ANNOTATION_UNSIGNED, record->lost);
	} else if (event->kind != TRACE_EXIT) {
		timeline_text(timeline, "comm", record->name);
	}
	timeline_write(timeline, TYPE_INSTANT, track, record->time);
}

static int add_event(void *context, UNUSED unsigned int worker, UNUSED struct resolver *resolver,
		     struct trace_event *event)
{
	struct perfetto *trace = context;
	int ret = 0;

	if (event->kind == TRACE_SAMPLE)
		ret = add_sample(trace, event);
	else if (event->kind != TRACE_OTHER)
		add_task_event(trace, event);
	return ret ?: trace->job->out->error;
}

static int write_perfetto(const struct export_job *job, struct error *err)
{
	struct analysis *analysis = job->analysis;
	const struct header_info *header = &analysis->recording->header;
	uint64_t end_ns =
		MAX(analysis->recording->manifest.end_ns, analysis->index->totals.last_ns);
	CLEANUP(perfetto_deinit)
	struct perfetto trace = { job, .waits.timeline = &trace.timeline,
				  .counts.value_size = sizeof(uint64_t) };
	struct visitor visitor = { job->resolve, .shows_progress = true, .visit = add_event,
				   .context = &trace };
	struct utsname own;
	int ret;

	timeline_init(&trace.timeline);
	trace.is_own_arch = header->arch && !uname(&own) && !strcmp(header->arch, own.machine);
	if (list_sources(&trace) ||
	    tracepoints_new(&header->events, &header->tracing_data, false, &analysis->warnings,
			    &trace.tracepoints) ||
	    container_map_init(&trace.timeline.containers, analysis->recording,
			       &analysis->warnings))
		return error_no_memory(err);
	if (analysis->recording->is_hytrace)
		write_clocks(&trace);
	perfetto_sequence_start(&trace.timeline.sequence, job->out, TIMELINE_SEQUENCE,
				begin_defaults(&trace));
	ret = analysis_visit_in_order(analysis, &visitor, err);
	if (ret)
		return ret;
	u64map_for_each(entry, &trace.calls)
		abandon_call(&trace, entry->value, MIN(end_ns, analysis->selection->to_ns));
	return 0;
}

const struct export_format perfetto_format = {
	.name = "perfetto",
	.is_binary = true,
	.write = write_perfetto,
};
