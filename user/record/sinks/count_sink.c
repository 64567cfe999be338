// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/sinks/count_sink.h"

#include <pthread.h>
#include <string.h>
#include <sys/queue.h>

#include "perfdata/synth.h"
#include "record/events/sample.h"

struct counter {
	struct thread_row row; /* as last noted */
	TAILQ_ENTRY(counter) list;
	struct count counts[];
};

struct count_sink {
	struct sink sink;
	const struct event_list *events;
	bool per_thread;
	pthread_mutex_t lock;
	TAILQ_HEAD(, counter) counters;
	struct counter *ended; /* the sum of ended threads, without per_thread */
	uint64_t ended_count;
};

DEFINE_AUTO(count_sink)

static struct count_sink *from_sink(struct sink *sink)
{
	return container_of(sink, struct count_sink, sink);
}

static size_t counts_size(const struct count_sink *sink)
{
	return MAX(sink->events->events.count, 1) * sizeof(struct count);
}

static void add_counts(const struct count_sink *sink, struct count *to, const struct count *from)
{
	for (size_t i = 0; i < sink->events->events.count; i++) {
		to[i].value += from[i].value;
		to[i].enabled_ns += from[i].enabled_ns;
		to[i].running_ns += from[i].running_ns;
		to[i].is_incomplete |= from[i].is_incomplete;
	}
}

static struct counter *counter_of(struct count_sink *sink, struct stream *stream)
{
	struct counter *counter = stream->state;

	if (!counter && (counter = stream->state = calloc(1, sizeof(*counter) + counts_size(sink))))
		TAILQ_INSERT_TAIL(&sink->counters, counter, list);
	return counter;
}

/* A hit that was lost has still been counted, if it is known whose it was. */
static void count_loss(const struct count_sink *sink, struct counter *counter, size_t index,
		       uint64_t hits)
{
	const struct event *event = &sink->events->events.items[index];
	size_t events = sink->events->events.count;

	if (index >= HY_LOSS_BUCKETS - 1 && events > HY_LOSS_BUCKETS) {
		for (index = HY_LOSS_BUCKETS - 1; index < events; index++)
			counter->counts[index].is_incomplete = true;
	} else if (event->kind->measure == MEASURE_READINGS || event->bpf.amount_at) {
		counter->counts[index].is_incomplete = true;
	} else {
		counter->counts[index].value += hits;
	}
}

static void count_record(const struct count_sink *sink, struct counter *counter,
			 struct perf_event_header *record)
{
	bool is_sample = record->type == PERF_RECORD_SAMPLE;
	size_t index =
		(is_sample ? ((struct hy_sample *)record)->id : synth_trailer_of(record)->id) - 1;
	const struct event *event = &sink->events->events.items[index];
	struct count *count = &counter->counts[index];
	struct hy_counter_record reading;
	const uint64_t *period;

	if (!is_sample) {
		count_loss(sink, counter, index, *(const uint64_t *)(record + 1));
		return;
	}
	period = sample_period((struct hy_sample *)record, event);
	count->value += *period;
	if (event->kind->measure != MEASURE_READINGS)
		return;
	memcpy(&reading, (const char *)(period + 1) + sizeof(uint32_t), sizeof(reading));
	count->enabled_ns += reading.enabled_ns;
	count->running_ns += reading.running_ns;
}

static int sink_write(struct sink *base, UNUSED unsigned int lane, struct stream *stream,
		      struct batch *batch)
{
	struct count_sink *sink = from_sink(base);
	struct counter *counter;

	pthread_mutex_lock(&sink->lock);
	counter = counter_of(sink, stream);
	for_each_record(record, &batch->records)
		if (counter)
			count_record(sink, counter, record);
	pthread_mutex_unlock(&sink->lock);
	return counter ? 0 : -ENOMEM;
}

static uint64_t usage_of(const struct thread_row *row, const struct event *event)
{
	switch (event->attr.config) {
	case PERF_COUNT_SW_CONTEXT_SWITCHES:
		return row->voluntary_switches + row->involuntary_switches;
	case PERF_COUNT_SW_PAGE_FAULTS:
		return row->minor_faults + row->major_faults;
	default:
		return row->cpu_ns;
	}
}

static int sink_note(struct sink *base, UNUSED unsigned int lane, struct stream *stream)
{
	struct count_sink *sink = from_sink(base);
	const struct event *events = sink->events->events.items;
	struct counter *counter;
	int ret;

	pthread_mutex_lock(&sink->lock);
	counter = counter_of(sink, stream);
	ret = counter ? 0 : -ENOMEM;
	for (size_t i = 0; counter && i < sink->events->events.count; i++)
		if (events[i].kind->measure == MEASURE_USAGE)
			counter->counts[i].value += usage_of(&stream->row, &events[i]) -
						    usage_of(&counter->row, &events[i]);
	if (counter)
		counter->row = stream->row;
	if (counter && stream->row.flags & THREAD_ROW_FINAL && !sink->per_thread) {
		add_counts(sink, sink->ended->counts, counter->counts);
		sink->ended_count++;
		TAILQ_REMOVE(&sink->counters, counter, list);
		free(counter);
	}
	pthread_mutex_unlock(&sink->lock);
	return ret;
}

static int sink_flush(UNUSED struct sink *sink, UNUSED unsigned int lane, UNUSED uint64_t up_to_ns)
{
	return 0;
}

static int sink_write_track(UNUSED struct sink *sink, UNUSED const struct buf *records)
{
	return 0;
}

static const struct sink_ops ops = {
	.write = sink_write,
	.note = sink_note,
	.flush = sink_flush,
	.write_track = sink_write_track,
};

int count_sink_new(const struct event_list *events, bool per_thread, struct count_sink **out)
{
	AUTO(count_sink) *sink = malloc(sizeof(*sink));

	if (!sink)
		return -ENOMEM;
	*sink = (struct count_sink){
		{ &ops }, events, per_thread, .lock = PTHREAD_MUTEX_INITIALIZER
	};
	TAILQ_INIT(&sink->counters);
	sink->ended = calloc(1, sizeof(*sink->ended) + counts_size(sink));
	if (!sink->ended)
		return -ENOMEM;
	*out = TAKE(sink);
	return 0;
}

void count_sink_free(struct count_sink *sink)
{
	if (!sink)
		return;
	for (struct counter *counter = TAILQ_FIRST(&sink->counters), *next; counter;
	     counter = next) {
		next = TAILQ_NEXT(counter, list);
		free(counter);
	}
	free(sink->ended);
	free(sink);
}

struct sink *count_sink_as_sink(struct count_sink *sink)
{
	return &sink->sink;
}

static int take_thread(struct count_sink *sink, struct counter *counter, struct counts *out)
{
	struct thread_counts thread = { .pid = counter->row.pid, .tid = counter->row.tid };

	add_counts(sink, out->totals, counter->counts);
	out->thread_count++;
	if (sink->per_thread) {
		memcpy(thread.comm, counter->row.comm, sizeof(thread.comm));
		thread.counts = malloc(counts_size(sink));
		if (!thread.counts || vec_push(&out->threads, thread)) {
			free(thread.counts);
			return -ENOMEM;
		}
		memcpy(thread.counts, counter->counts, counts_size(sink));
	}
	memset(counter->counts, 0, counts_size(sink));
	if (counter->row.flags & THREAD_ROW_FINAL) {
		TAILQ_REMOVE(&sink->counters, counter, list);
		free(counter);
	}
	return 0;
}

int count_sink_take(struct count_sink *sink, struct counts *out)
{
	int ret = 0;

	*out = (struct counts){ .events = sink->events->events.count,
				.totals = calloc(1, counts_size(sink)) };
	if (!out->totals)
		return -ENOMEM;
	pthread_mutex_lock(&sink->lock);
	add_counts(sink, out->totals, sink->ended->counts);
	memset(sink->ended->counts, 0, counts_size(sink));
	out->thread_count = sink->ended_count;
	sink->ended_count = 0;
	for (struct counter *counter = TAILQ_FIRST(&sink->counters), *next; counter && !ret;
	     counter = next) {
		next = TAILQ_NEXT(counter, list);
		/* One that has yet to be noted has no ids; its counts wait for the next time. */
		if (counter->row.serial)
			ret = take_thread(sink, counter, out);
	}
	pthread_mutex_unlock(&sink->lock);
	return ret;
}

void counts_deinit(struct counts *counts)
{
	vec_for_each(thread, &counts->threads)
		free(thread->counts);
	vec_deinit(&counts->threads);
	free(TAKE(counts->totals));
}

uint64_t count_scaled(const struct count *count)
{
	if (!count->running_ns || count->running_ns >= count->enabled_ns)
		return count->value;
	return (long double)count->value * count->enabled_ns / count->running_ns;
}
