// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/sinks/flight_sink.h"

#include <pthread.h>
#include <string.h>

#include "base/clock.h"
#include "base/heap.h"
#include "perfdata/synth.h"
#include "record/sinks/track_log.h"

#define CHUNK_SIZE (16 * KIB)
/* A thread's last this many bytes outlast the older history of others, however busy those are. */
#define SPARED_SIZE (32 * KIB)
/* For a thread's row and its hold, here and in a snapshot. */
#define THREAD_COST 512

/* Of the budget: for what arrives while a snapshot holds on to what would have made room. */
#define SNAPSHOT_SHARE(budget) ((budget) / 7)
/* Of the rest: for spared chunks, and for the maps and names of the window. */
#define SPARED_SHARE(limit) ((limit) / 4)
#define TRACK_SHARE(limit) ((limit) / 8)
/* Maps from before the window are kept, for spared chunks, until they take this much. */
#define OLD_TRACK_SHARE(limit) ((limit) / 64)
/* The log grows between two tidyings, and is in memory more than once during one. */
#define TRACK_COST(size, limit) MIN(5 * (size), (limit) / 4 * 3)
#define LEAST_TRACK_GROWTH(limit) MIN(256 * KIB, TRACK_SHARE(limit) / 2)

TAILQ_HEAD(chunk_queue, chunk);

struct history {
	struct thread_row row;
	struct track_hold *hold;
	struct chunk_queue spared, recent;
	size_t size;		   /* of the records in both */
	uint64_t unbroken_from_ns; /* something is missing before this */
	uint64_t refused_until_ns; /* and before this, for snapshots after the one that is expected
				    */
	TAILQ_ENTRY(history) in_sink;
};

/* All lanes share one, or a busy thread's lane would have a shorter past than the others. */
struct flight_sink {
	struct sink sink;
	struct track_log *log;
	size_t budget, limit;
	uint64_t review_ns;	 /* when the main thread next looks for old maps */
	atomic_size_t lingering; /* the cost of chunks that only a snapshot still holds */

	pthread_mutex_t lock; /* of all the rest */
	TAILQ_HEAD(, history) histories;
	struct heap recent; /* chunks, by their last time */
	struct chunk_queue spared;
	size_t cost, spared_cost, track_cost; /* the first includes the second */
	uint64_t chunks_made;
	uint64_t window_start_ns; /* the latest unbroken_from_ns that any history has had */

	/* While a snapshot is expected; else 0. */
	uint64_t asked_ns;
	uint64_t refused_from_ns, refused_until_ns; /* of the later records that found no room */
	bool is_overtaken;			    /* for the next snapshot */
};

static struct flight_sink *from_sink(struct sink *sink)
{
	return container_of(sink, struct flight_sink, sink);
}

static void break_before(struct flight_sink *sink, struct history *history, uint64_t time_ns)
{
	history->unbroken_from_ns = MAX(history->unbroken_from_ns, time_ns);
	sink->window_start_ns = MAX(sink->window_start_ns, time_ns);
}

static void drop_if_empty(struct flight_sink *sink, struct history *history)
{
	if (history->size || !(history->row.flags & THREAD_ROW_FINAL))
		return;
	track_hold_release(history->hold);
	TAILQ_REMOVE(&sink->histories, history, in_sink);
	free(history);
}

static void drop_first_spared(struct flight_sink *sink, struct history *history)
{
	struct chunk *chunk = TAILQ_FIRST(&history->spared);

	TAILQ_REMOVE(&history->spared, chunk, in_history);
	TAILQ_REMOVE(&sink->spared, chunk, in_spared);
	history->size -= chunk->size;
	sink->cost -= chunk_cost(chunk) + (history->size ? 0 : THREAD_COST);
	sink->spared_cost -= chunk_cost(chunk) + (TAILQ_EMPTY(&history->spared) ? THREAD_COST : 0);
	break_before(sink, history, chunk->last_ns + 1);
	sink->lingering += chunk_cost(chunk);
	chunk_put(chunk, &sink->lingering);
}

static void drop_oldest_spared(struct flight_sink *sink)
{
	struct history *history = TAILQ_FIRST(&sink->spared)->history;

	drop_first_spared(sink, history);
	drop_if_empty(sink, history);
}

/* Takes the oldest chunk out of the window. It stays if its thread has little else. */
static void retire_oldest(struct flight_sink *sink)
{
	struct chunk *chunk = sink->recent.items[0].value;
	struct history *history = chunk->history;

	heap_pop(&sink->recent);
	sink->spared_cost += chunk_cost(chunk) + (TAILQ_EMPTY(&history->spared) ? THREAD_COST : 0);
	TAILQ_REMOVE(&history->recent, chunk, in_history);
	TAILQ_INSERT_TAIL(&history->spared, chunk, in_history);
	TAILQ_INSERT_TAIL(&sink->spared, chunk, in_spared);
	while ((chunk = TAILQ_FIRST(&history->spared)) &&
	       history->size - chunk->size >= SPARED_SIZE)
		drop_first_spared(sink, history);
}

static void make_room(struct flight_sink *sink)
{
	size_t limit = sink->asked_ns ? sink->budget : sink->limit;

	for (;;) {
		size_t cost = sink->cost + sink->track_cost;
		size_t most_spared = SPARED_SHARE(sink->limit - sink->track_cost);

		if (cost <= limit && cost + sink->lingering <= sink->budget)
			return;
		if (sink->spared_cost > most_spared)
			drop_oldest_spared(sink);
		else if (sink->recent.count)
			retire_oldest(sink);
		else
			return;
	}
}

/* What was refused is a hole, so later snapshots begin after it. */
static void end_expecting(struct flight_sink *sink)
{
	struct history *history;

	TAILQ_FOREACH(history, &sink->histories, in_sink)
		break_before(sink, history, history->refused_until_ns);
	sink->window_start_ns = MAX(sink->window_start_ns, sink->refused_until_ns);
	sink->asked_ns = sink->refused_from_ns = sink->refused_until_ns = 0;
}

/* Once a ring has overwritten the moment of the request, what follows it is all that is left. */
static void follow_stream(struct flight_sink *sink, struct history *history,
			  const struct stream *stream)
{
	break_before(sink, history, stream->unbroken_from_ns);
	if (!sink->asked_ns || stream->unbroken_from_ns <= sink->asked_ns)
		return;
	end_expecting(sink);
	sink->is_overtaken = true;
}

static struct history *history_of(struct flight_sink *sink, struct stream *stream)
{
	struct history *history = stream->state;

	if (history) {
		follow_stream(sink, history, stream);
		return history;
	}
	history = calloc(1, sizeof(*history));
	if (!history || !(history->hold = track_log_hold(sink->log, &stream->row))) {
		free(history);
		return NULL;
	}
	history->row = stream->row;
	history->row.flags &= ~THREAD_ROW_FINAL;
	TAILQ_INIT(&history->spared);
	TAILQ_INIT(&history->recent);
	TAILQ_INSERT_TAIL(&sink->histories, history, in_sink);
	follow_stream(sink, history, stream);
	return stream->state = history;
}

static int cut_into_chunks(const struct batch *batch, struct chunk_queue *out)
{
	const char *start = batch->records.data, *end = start + batch->records.size;
	uint64_t bridged = batch->tally.bridged, samples = 0;

	for_each_record(record, &batch->records) {
		const char *next = (const char *)record + record->size;
		struct chunk *chunk;

		samples += record->type == PERF_RECORD_SAMPLE;
		if (next < end && (size_t)(next - start) < CHUNK_SIZE &&
		    synth_time_of((const void *)next) >= synth_time_of(record))
			continue;
		chunk = malloc(sizeof(*chunk) + (next - start));
		if (!chunk)
			return -ENOMEM;
		*chunk = (struct chunk){ .references = 1,
					 .size = next - start,
					 .bridged = MIN(bridged, samples),
					 .last_ns = synth_time_of(record) };
		memcpy(chunk->data, start, chunk->size);
		TAILQ_INSERT_TAIL(out, chunk, in_history);
		bridged -= chunk->bridged;
		samples = 0;
		start = next;
	}
	return 0;
}

/* A flood must not push out what a snapshot was asked for, however long that takes to collect. */
static bool refuse(struct flight_sink *sink, struct history *history, const struct chunk *chunk)
{
	uint64_t first_ns = synth_time_of((const void *)chunk->data);
	size_t cost = sink->cost + sink->track_cost + chunk_cost(chunk) + THREAD_COST;

	if (!sink->asked_ns || first_ns <= sink->asked_ns || cost <= sink->budget)
		return false;
	sink->refused_from_ns = MIN(sink->refused_from_ns ?: first_ns, first_ns);
	sink->refused_until_ns = MAX(sink->refused_until_ns, chunk->last_ns + 1);
	history->refused_until_ns = MAX(history->refused_until_ns, chunk->last_ns + 1);
	return true;
}

static int add_chunk(struct flight_sink *sink, struct history *history, struct chunk *chunk)
{
	struct heap_item item = { .key = chunk->last_ns,
				  .tie = sink->chunks_made++,
				  .value = chunk };

	if (heap_push(&sink->recent, item))
		return -ENOMEM;
	chunk->history = history;
	TAILQ_INSERT_TAIL(&history->recent, chunk, in_history);
	sink->cost += chunk_cost(chunk) + (history->size ? 0 : THREAD_COST);
	history->size += chunk->size;
	return 0;
}

static int sink_write(struct sink *base, UNUSED unsigned int lane, struct stream *stream,
		      struct batch *batch)
{
	struct chunk_queue chunks = TAILQ_HEAD_INITIALIZER(chunks);
	struct flight_sink *sink = from_sink(base);
	int ret = cut_into_chunks(batch, &chunks);
	struct history *history;

	pthread_mutex_lock(&sink->lock);
	history = history_of(sink, stream);
	for (struct chunk *chunk = TAILQ_FIRST(&chunks), *next; chunk; chunk = next) {
		next = TAILQ_NEXT(chunk, in_history);
		if (!history)
			ret = -ENOMEM;
		if (ret || refuse(sink, history, chunk) || (ret = add_chunk(sink, history, chunk)))
			free(chunk);
	}
	make_room(sink);
	pthread_mutex_unlock(&sink->lock);
	return ret;
}

static int sink_note(struct sink *base, UNUSED unsigned int lane, struct stream *stream)
{
	struct flight_sink *sink = from_sink(base);
	struct history *history;
	int ret = -ENOMEM;

	pthread_mutex_lock(&sink->lock);
	history = history_of(sink, stream);
	if (history) {
		history->row = stream->row;
		drop_if_empty(sink, history);
		ret = 0;
	}
	pthread_mutex_unlock(&sink->lock);
	return ret;
}

static int sink_flush(struct sink *base, unsigned int lane, uint64_t up_to_ns)
{
	track_log_flush(from_sink(base)->log, lane, up_to_ns);
	return 0;
}

static int sink_write_track(struct sink *base, const struct buf *records)
{
	return track_log_add(from_sink(base)->log, records);
}

static const struct sink_ops ops = {
	.write = sink_write,
	.note = sink_note,
	.flush = sink_flush,
	.write_track = sink_write_track,
	.write_gaps = sink_write_track,
};

int flight_sink_new(unsigned int lanes, uint64_t budget, struct flight_sink **out)
{
	AUTO_FREE struct flight_sink *sink = calloc(1, sizeof(*sink));

	if (!sink || track_log_new(lanes, true, &sink->log))
		return -ENOMEM;
	sink->sink.ops = &ops;
	sink->budget = budget;
	sink->limit = budget - SNAPSHOT_SHARE(budget);
	pthread_mutex_init(&sink->lock, NULL);
	TAILQ_INIT(&sink->histories);
	TAILQ_INIT(&sink->spared);
	*out = TAKE(sink);
	return 0;
}

void flight_sink_free(struct flight_sink *sink)
{
	if (!sink)
		return;
	for (size_t i = 0; i < sink->recent.count; i++)
		free(sink->recent.items[i].value);
	for (struct chunk *chunk = TAILQ_FIRST(&sink->spared), *next; chunk; chunk = next) {
		next = TAILQ_NEXT(chunk, in_spared);
		free(chunk);
	}
	for (struct history *history = TAILQ_FIRST(&sink->histories), *next; history;
	     history = next) {
		next = TAILQ_NEXT(history, in_sink);
		free(history);
	}
	heap_deinit(&sink->recent);
	track_log_free(sink->log);
	free(sink);
}

struct sink *flight_sink_as_sink(struct flight_sink *sink)
{
	return &sink->sink;
}

/* From when on the log is to keep every map. Too many of them shorten the window. */
static uint64_t choose_floor(struct flight_sink *sink)
{
	uint64_t floor_ns = track_log_floor(sink->log), window_start_ns;

	pthread_mutex_lock(&sink->lock);
	window_start_ns = sink->window_start_ns;
	pthread_mutex_unlock(&sink->lock);
	if (track_log_size_since(sink->log, floor_ns + 1) >
	    track_log_size_since(sink->log, window_start_ns + 1) + OLD_TRACK_SHARE(sink->limit))
		floor_ns = window_start_ns;
	return MAX(floor_ns, track_log_time_for(sink->log, TRACK_SHARE(sink->limit) / 2));
}

/* Drops the records that the log can no longer name. */
static void follow_log(struct flight_sink *sink)
{
	uint64_t floor_ns = track_log_floor(sink->log);

	sink->window_start_ns = MAX(sink->window_start_ns, floor_ns);
	while (sink->recent.count && sink->recent.items[0].key < floor_ns)
		retire_oldest(sink);
	for (struct history *history = TAILQ_FIRST(&sink->histories), *next; history;
	     history = next) {
		next = TAILQ_NEXT(history, in_sink);
		break_before(sink, history, track_hold_named_from(history->hold));
		while (!TAILQ_EMPTY(&history->spared) &&
		       TAILQ_FIRST(&history->spared)->last_ns < history->unbroken_from_ns)
			drop_first_spared(sink, history);
		drop_if_empty(sink, history);
	}
}

/* After a burst of maps the log no longer grows, but the window moves on past them. */
static bool has_old_maps(struct flight_sink *sink)
{
	const struct track_log *log = sink->log;
	size_t old;

	if (clock_now_ns() < sink->review_ns)
		return false;
	sink->review_ns = clock_now_ns() + NS_PER_SEC;
	old = track_log_size_since(log, track_log_floor(log) + 1) -
	      track_log_size_since(log, choose_floor(sink) + 1);
	return old > LEAST_TRACK_GROWTH(sink->limit) && old > track_log_size_since(log, 0) / 4;
}

int flight_sink_tidy(struct flight_sink *sink)
{
	if (!track_log_is_due(sink->log, LEAST_TRACK_GROWTH(sink->limit)) && !has_old_maps(sink))
		return 0;
	if (track_log_condense(sink->log, choose_floor(sink), TRACK_SHARE(sink->limit) / 4))
		return -ENOMEM;
	pthread_mutex_lock(&sink->lock);
	sink->track_cost = TRACK_COST(track_log_size_since(sink->log, 0), sink->limit);
	follow_log(sink);
	make_room(sink);
	pthread_mutex_unlock(&sink->lock);
	return 0;
}

static int freeze_chunks(const struct chunk_queue *chunks, struct snapshot *out)
{
	struct chunk *chunk;

	TAILQ_FOREACH(chunk, chunks, in_history) {
		if (vec_push(&out->chunks, chunk))
			return -ENOMEM;
		chunk->references++;
	}
	return 0;
}

/* What a busy thread has from before the window is only the rest of a chunk, and of no use. */
static bool has_enough_in_window(const struct history *history, uint64_t window_start_ns)
{
	const struct chunk *chunk;
	size_t size = 0;

	TAILQ_FOREACH_REVERSE(chunk, &history->recent, chunk_queue, in_history)
	{
		if (synth_time_of((const void *)chunk->data) >= window_start_ns)
			size += chunk->size;
		if (size >= SPARED_SIZE)
			return true;
	}
	return false;
}

static int freeze_histories(struct flight_sink *sink, struct snapshot *out)
{
	struct history *history;

	out->window_start_ns = MIN(sink->window_start_ns, out->until_ns);
	TAILQ_FOREACH(history, &sink->histories, in_sink) {
		struct snapshot_thread thread = { .row = history->row,
						  .unbroken_from_ns = history->unbroken_from_ns,
						  .hold = history->hold,
						  .first_chunk = out->chunks.count };

		if (has_enough_in_window(history, sink->window_start_ns))
			thread.unbroken_from_ns = sink->window_start_ns;
		if (freeze_chunks(&history->spared, out) || freeze_chunks(&history->recent, out))
			return -ENOMEM;
		thread.end_chunk = out->chunks.count;
		if (vec_push(&out->threads, thread))
			return -ENOMEM;
	}
	return 0;
}

void flight_sink_expect_snapshot(struct flight_sink *sink)
{
	pthread_mutex_lock(&sink->lock);
	sink->asked_ns = clock_now_ns();
	pthread_mutex_unlock(&sink->lock);
}

int flight_sink_freeze(struct flight_sink *sink, uint64_t until_ns, struct snapshot *out)
{
	int ret;

	out->lingering = &sink->lingering;
	pthread_mutex_lock(&sink->lock);
	out->until_ns = sink->refused_from_ns ? MIN(until_ns, sink->refused_from_ns - 1) : until_ns;
	out->is_overtaken = sink->is_overtaken;
	sink->is_overtaken = false;
	ret = freeze_histories(sink, out);
	end_expecting(sink);
	pthread_mutex_unlock(&sink->lock);
	return ret;
}

int flight_sink_add_track(struct flight_sink *sink, struct snapshot *snapshot)
{
	int ret = track_log_dump(sink->log, 0, snapshot->until_ns, &snapshot->track);

	vec_for_each(thread, &snapshot->threads)
		thread->unbroken_from_ns =
			MAX(thread->unbroken_from_ns, track_hold_named_from(thread->hold));
	return ret;
}
