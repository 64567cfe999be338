// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A Perfetto trace. Each sample becomes either a PerfSample, in a sequence for its event, or one
 * track event: the end of a system call's slice, or one whose category is the name of its event.
 */
#include "output/export/export.h"

#include "output/export/perfetto_calls.h"
#include "output/export/perfetto_waits.h"

#define TIMELINE_SEQUENCE 1

struct perfetto {
	const struct export_job *job;
	struct tracepoints *tracepoints;
	struct timeline timeline;
	struct perfetto_waits waits;
	struct perfetto_calls calls;
	VEC(struct perfetto_sequence) sequences; /* by attr_entry.index */
	struct intern counts; /* by event and CPU: the sum of the periods so far */
	struct buf message;
};

static void perfetto_deinit(struct perfetto *trace)
{
	tracepoints_free(trace->tracepoints);
	timeline_deinit(&trace->timeline);
	perfetto_waits_deinit(&trace->waits);
	perfetto_calls_deinit(&trace->calls);
	vec_for_each(sequence, &trace->sequences)
		perfetto_sequence_deinit(sequence);
	vec_deinit(&trace->sequences);
	intern_deinit(&trace->counts);
	buf_deinit(&trace->message);
}

/* Returns 0 or -ENOMEM. */
static int perfetto_init(struct perfetto *trace, const struct export_job *job)
{
	struct analysis *analysis = job->analysis;
	const struct header_info *header = &analysis->recording->header;

	*trace = (struct perfetto){ .job = job, .counts.value_size = sizeof(uint64_t) };
	timeline_init(&trace->timeline);
	for (size_t i = 0; i < header->events.entries.count; i++)
		if (vec_push(&trace->sequences, (struct perfetto_sequence){ 0 }))
			return -ENOMEM;
	if (tracepoints_new(&header->events, &header->tracing_data, false, &analysis->warnings,
			    &trace->tracepoints))
		return -ENOMEM;
	trace->waits.timeline = &trace->timeline;
	trace->waits.tracepoints = trace->tracepoints;
	perfetto_calls_init(&trace->calls, &trace->timeline, trace->tracepoints, analysis);
	return container_map_init(&trace->timeline.containers, analysis->recording,
				  &analysis->warnings);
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

static void start_samples(struct perfetto *trace, struct perfetto_sequence *sequence,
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
	perfetto_sequence_start(sequence, trace->job->out, TIMELINE_SEQUENCE + 1 + event->index,
				defaults);
}

static unsigned int mode_of(const struct perf_event_header *header)
{
	switch (header->misc & PERF_RECORD_MISC_CPUMODE_MASK) {
	case PERF_RECORD_MISC_KERNEL:
		return MODE_KERNEL;
	case PERF_RECORD_MISC_USER:
		return MODE_USER;
	default:
		return MODE_UNKNOWN;
	}
}

static int add_sampled(struct perfetto *trace, const struct trace_event *event)
{
	const struct decoded_record *record = event->record;
	uint32_t cpu = record->cpu == DECODED_NONE ? 0 : record->cpu;
	const uint32_t key[] = { record->event->index, cpu };
	struct intern_entry *entry = intern_add(&trace->counts, key, sizeof(key));
	struct perfetto_sequence *sequence = &trace->sequences.items[record->event->index];
	struct buf *sample = &trace->message;
	uint64_t *count;

	if (!entry)
		return -ENOMEM;
	count = (uint64_t *)entry->value;
	*count += record->period;
	timeline_thread_track(&trace->timeline, event);
	if (!sequence->number)
		start_samples(trace, sequence, record->event);
	sample->size = 0;
	protobuf_number(sample, PERF_CPU, cpu);
	protobuf_number(sample, PERF_PID, record->pid);
	protobuf_number(sample, PERF_TID, record->tid);
	protobuf_number(sample, PERF_CALLSTACK,
			perfetto_sequence_stack(sequence, event->stack, event->depth));
	protobuf_number(sample, PERF_MODE, mode_of(record->header));
	protobuf_number(sample, PERF_COUNT, *count);
	perfetto_sequence_write(sequence, record->time, PACKET_PERF_SAMPLE, sample);
	return 0;
}

static void add_hit(struct perfetto *trace, const struct trace_event *event)
{
	const struct decoded_record *record = event->record;
	struct timeline *timeline = &trace->timeline;
	uint64_t track = timeline_thread_track(timeline, event);

	timeline_name(timeline, record->event->name, record->event->name);
	timeline_fields(timeline, tracepoints_fields(trace->tracepoints, record), record);
	if (event->has_stack)
		timeline_stack(timeline, event->stack, event->depth);
	timeline_write(timeline, TYPE_INSTANT, track, record->time);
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

static int add_event(struct perfetto *trace, struct resolver *resolver, struct trace_event *event)
{
	const struct attr_entry *source = event->record->event;
	int is_call = perfetto_calls_note(&trace->calls, resolver, event);
	const struct wake *wake;

	if (is_call)
		return MIN(is_call, 0);
	if (wake_log_note(tracepoints_wakes(trace->tracepoints), resolver, event, &wake))
		return -ENOMEM;
	if (event->kind == TRACE_OTHER)
		return 0;
	if (event->kind != TRACE_SAMPLE)
		add_task_event(trace, event);
	else if (wake)
		perfetto_waits_add_wake(&trace->waits, event, wake);
	else if (source->is_off_cpu)
		return perfetto_waits_add(&trace->waits, event,
					  trace->job->analysis->index->totals.last_ns);
	else if (source->attr.type == PERF_TYPE_TRACEPOINT ||
		 tracepoints_fields(trace->tracepoints, event->record))
		add_hit(trace, event);
	else
		return add_sampled(trace, event);
	return 0;
}

static int visit(void *context, UNUSED unsigned int worker, struct resolver *resolver,
		 struct trace_event *event)
{
	struct perfetto *trace = context;

	return add_event(trace, resolver, event) ?: trace->job->out->error;
}

static int skip(void *context, struct resolver *resolver, struct trace_event *event)
{
	return perfetto_calls_skip(&((struct perfetto *)context)->calls, resolver, event);
}

static int write_perfetto(const struct export_job *job, struct error *err)
{
	CLEANUP(perfetto_deinit) struct perfetto trace;
	struct visitor visitor = {
		.resolve = job->resolve,
		.shows_progress = true,
		.visit = visit,
		.skip = skip,
		.context = &trace,
	};
	int ret;

	if (perfetto_init(&trace, job))
		return error_no_memory(err);
	if (job->analysis->recording->is_hytrace)
		write_clocks(&trace);
	perfetto_sequence_start(&trace.timeline.sequence, job->out, TIMELINE_SEQUENCE,
				begin_defaults(&trace));
	ret = analysis_visit_in_order(job->analysis, &visitor, err);
	if (!ret)
		perfetto_calls_finish(&trace.calls);
	return ret;
}

const struct export_format perfetto_format = {
	.name = "perfetto",
	.is_binary = true,
	.has_no_shares = true,
	.write = write_perfetto,
};
