// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/sinks/flight_sink.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/queue.h>

#include "hytrace/notice.h"
#include "perfdata/synth.h"
#include "record/sinks/track_log.h"

#define CHUNK_SIZE (16 * KIB)
/* A thread's last this many bytes outlast the older history of others, however busy those are. */
#define PROTECTED_SIZE (32 * KIB)
/* What a thread with history is charged for its row, and for the maps of a small program. */
#define THREAD_OVERHEAD (3 * KIB)

TAILQ_HEAD(chunk_queue, chunk);

/* Whole records of one thread, all by one path. Never changed, so a snapshot can share it. */
struct chunk {
	atomic_uint references;
	uint32_t size;
	bool is_bridged, is_protected;
	uint64_t last_ns;
	struct history *history;
	TAILQ_ENTRY(chunk) in_history, in_lane;
	uint64_t data[];
};

struct history {
	struct thread_row row;
	struct chunk_queue chunks;
	size_t size, overhead;
	uint64_t unbroken_from_ns; /* something is missing before this */
	TAILQ_ENTRY(history) in_lane;
};

struct lane {
	pthread_mutex_t lock; /* against a snapshot */
	TAILQ_HEAD(, history) histories;
	struct chunk_queue recent, protected; /* each oldest first */
	size_t size, protected_size;
	atomic_uint_fast64_t up_to_ns;
};

struct flight_sink {
	struct sink sink;
	struct track_log *log;
	size_t lane_limit;
	unsigned int lane_count;
	struct lane lanes[];
};

static struct flight_sink *from_sink(struct sink *sink)
{
	return container_of(sink, struct flight_sink, sink);
}

static void chunk_put(struct chunk *chunk)
{
	if (!--chunk->references)
		free(chunk);
}

static size_t cost_of(const struct chunk *chunk)
{
	return sizeof(*chunk) + chunk->size +
	       (chunk->history->size == chunk->size ? chunk->history->overhead : 0);
}

static void drop_if_empty(struct flight_sink *sink, struct lane *lane, struct history *history)
{
	if (history->size || !(history->row.flags & THREAD_ROW_FINAL))
		return;
	track_log_release(sink->log, history->row.pid);
	TAILQ_REMOVE(&lane->histories, history, in_lane);
	free(history);
}

static void drop_oldest(struct lane *lane, struct history *history)
{
	struct chunk *chunk = TAILQ_FIRST(&history->chunks);

	lane->size -= cost_of(chunk);
	if (chunk->is_protected)
		lane->protected_size -= chunk->size + history->overhead;
	history->size -= chunk->size;
	history->unbroken_from_ns = MAX(history->unbroken_from_ns, chunk->last_ns + 1);
	TAILQ_REMOVE(&history->chunks, chunk, in_history);
	TAILQ_REMOVE(chunk->is_protected ? &lane->protected : &lane->recent, chunk, in_lane);
	chunk_put(chunk);
}

static void make_room(struct flight_sink *sink, struct lane *lane)
{
	while (lane->size > sink->lane_limit) {
		bool from_protected =
			lane->protected_size > sink->lane_limit / 2 || TAILQ_EMPTY(&lane->recent);
		struct chunk *chunk =
			TAILQ_FIRST(from_protected ? &lane->protected : &lane->recent);
		struct history *history = chunk->history;

		if (from_protected || history->size - chunk->size >= PROTECTED_SIZE) {
			drop_oldest(lane, history);
			drop_if_empty(sink, lane, history);
			continue;
		}
		TAILQ_REMOVE(&lane->recent, chunk, in_lane);
		TAILQ_INSERT_TAIL(&lane->protected, chunk, in_lane);
		chunk->is_protected = true;
		lane->protected_size += chunk->size + history->overhead;
	}
}

static struct history *history_of(struct flight_sink *sink, struct lane *lane,
				  struct stream *stream)
{
	struct history *history = stream->state;

	if (history)
		return history;
	history = calloc(1, sizeof(*history));
	if (!history || track_log_hold(sink->log, stream->row.pid)) {
		free(history);
		return NULL;
	}
	history->row = stream->row;
	history->row.flags &= ~THREAD_ROW_FINAL;
	history->overhead = THREAD_OVERHEAD;
	/* A new process gets a copy of its parent's maps. */
	if (stream->row.pid == stream->row.tid && !(stream->row.flags & THREAD_ROW_PREEXISTING))
		history->overhead +=
			MIN(track_log_size(sink->log, stream->row.ppid), sink->lane_limit / 16);
	TAILQ_INIT(&history->chunks);
	TAILQ_INSERT_TAIL(&lane->histories, history, in_lane);
	return stream->state = history;
}

static int add_chunks(struct lane *lane, struct history *history, const struct batch *batch)
{
	const char *start = batch->records.data, *end = start + batch->records.size;

	for_each_record(record, &batch->records) {
		const char *next = (const char *)record + record->size;
		struct chunk *chunk;

		if (next < end && (size_t)(next - start) < CHUNK_SIZE)
			continue;
		chunk = malloc(sizeof(*chunk) + (next - start));
		if (!chunk)
			return -ENOMEM;
		*chunk = (struct chunk){ 1,	next - start,	       !!batch->tally.bridged,
					 false, synth_time_of(record), .history = history };
		memcpy(chunk->data, start, chunk->size);
		TAILQ_INSERT_TAIL(&history->chunks, chunk, in_history);
		TAILQ_INSERT_TAIL(&lane->recent, chunk, in_lane);
		history->size += chunk->size;
		lane->size += cost_of(chunk);
		start = next;
	}
	return 0;
}

static int sink_write(struct sink *base, unsigned int index, struct stream *stream,
		      struct batch *batch)
{
	struct flight_sink *sink = from_sink(base);
	struct lane *lane = &sink->lanes[index];
	struct history *history;
	int ret;

	pthread_mutex_lock(&lane->lock);
	history = history_of(sink, lane, stream);
	ret = history ? add_chunks(lane, history, batch) : -ENOMEM;
	if (history)
		history->unbroken_from_ns =
			MAX(history->unbroken_from_ns, stream->unbroken_from_ns);
	make_room(sink, lane);
	pthread_mutex_unlock(&lane->lock);
	return ret;
}

static int sink_note(struct sink *base, unsigned int index, struct stream *stream)
{
	struct flight_sink *sink = from_sink(base);
	struct lane *lane = &sink->lanes[index];
	struct history *history;

	pthread_mutex_lock(&lane->lock);
	history = history_of(sink, lane, stream);
	if (history) {
		history->row = stream->row;
		history->unbroken_from_ns =
			MAX(history->unbroken_from_ns, stream->unbroken_from_ns);
		drop_if_empty(sink, lane, history);
	}
	pthread_mutex_unlock(&lane->lock);
	return history ? 0 : -ENOMEM;
}

static int sink_flush(struct sink *base, unsigned int index, uint64_t up_to_ns)
{
	struct flight_sink *sink = from_sink(base);

	sink->lanes[index].up_to_ns = up_to_ns;
	if (index)
		return 0;
	for (unsigned int i = 1; i < sink->lane_count; i++)
		up_to_ns = MIN(up_to_ns, (uint64_t)sink->lanes[i].up_to_ns);
	track_log_prune(sink->log, up_to_ns);
	return 0;
}

static int sink_write_track(struct sink *base, const struct buf *records)
{
	return track_log_add(from_sink(base)->log, records);
}

static const struct sink_ops ops = { sink_write, sink_note, sink_flush, sink_write_track };

int flight_sink_new(unsigned int lanes, uint64_t history_bytes, struct flight_sink **out)
{
	AUTO_FREE struct flight_sink *sink =
		calloc(1, sizeof(*sink) + lanes * sizeof(*sink->lanes));

	if (!sink || track_log_new(&sink->log))
		return -ENOMEM;
	sink->sink.ops = &ops;
	sink->lane_limit = history_bytes / lanes;
	sink->lane_count = lanes;
	for (struct lane *lane = sink->lanes; lane < sink->lanes + lanes; lane++) {
		pthread_mutex_init(&lane->lock, NULL);
		TAILQ_INIT(&lane->histories);
		TAILQ_INIT(&lane->recent);
		TAILQ_INIT(&lane->protected);
	}
	*out = TAKE(sink);
	return 0;
}

void flight_sink_free(struct flight_sink *sink)
{
	if (!sink)
		return;
	for (struct lane *lane = sink->lanes; lane < sink->lanes + sink->lane_count; lane++) {
		for (struct history *history; (history = TAILQ_FIRST(&lane->histories));
		     free(history)) {
			while (history->size)
				drop_oldest(lane, history);
			TAILQ_REMOVE(&lane->histories, history, in_lane);
		}
	}
	track_log_free(sink->log);
	free(sink);
}

struct sink *flight_sink_as_sink(struct flight_sink *sink)
{
	return &sink->sink;
}

/* A thread's history as of a snapshot. Its chunks are a run of those in struct frozen. */
struct frozen_thread {
	struct thread_row row;
	uint64_t unbroken_from_ns;
	size_t first_chunk, end_chunk;
};

struct placed_record {
	uint64_t time_ns;
	const struct perf_event_header *record;
	bool is_bridged;
};

struct frozen {
	VEC(struct frozen_thread) threads;
	VEC(struct chunk *) chunks;
	VEC(struct placed_record) order;
	struct buf track;
};

static void frozen_deinit(struct frozen *frozen)
{
	vec_for_each(chunk, &frozen->chunks)
		chunk_put(*chunk);
	vec_deinit(&frozen->threads);
	vec_deinit(&frozen->chunks);
	vec_deinit(&frozen->order);
	buf_deinit(&frozen->track);
}

static int freeze_lane(struct flight_sink *sink, struct lane *lane, struct frozen *frozen)
{
	struct history *history;
	struct chunk *chunk;

	TAILQ_FOREACH(history, &lane->histories, in_lane) {
		struct frozen_thread thread = {
			history->row,
			MAX(history->unbroken_from_ns,
			    track_log_valid_from(sink->log, history->row.pid)),
			.first_chunk = frozen->chunks.count,
		};

		TAILQ_FOREACH(chunk, &history->chunks, in_history) {
			if (vec_push(&frozen->chunks, chunk))
				return -ENOMEM;
			chunk->references++;
		}
		thread.end_chunk = frozen->chunks.count;
		if (vec_push(&frozen->threads, thread))
			return -ENOMEM;
	}
	return 0;
}

static int compare_times(const void *left, const void *right)
{
	const struct placed_record *a = left, *b = right;

	return COMPARE(a->time_ns, b->time_ns) ?: COMPARE(a->record, b->record);
}

/* A ring's records arrive later than the bridge's of the same time. */
static int put_in_order(struct frozen *frozen, const struct frozen_thread *thread,
			uint64_t until_ns)
{
	bool is_sorted = true;
	uint64_t last_ns = 0;

	frozen->order.count = 0;
	for (size_t i = thread->first_chunk; i < thread->end_chunk; i++) {
		const struct chunk *chunk = frozen->chunks.items[i];
		const struct buf records = { .data = (char *)chunk->data, .size = chunk->size };

		for_each_record(record, &records) {
			uint64_t time_ns = synth_time_of(record);

			if (time_ns < thread->unbroken_from_ns || time_ns > until_ns)
				continue;
			is_sorted &= time_ns >= last_ns;
			last_ns = time_ns;
			if (vec_push(&frozen->order,
				     (struct placed_record){ time_ns, record, chunk->is_bridged }))
				return -ENOMEM;
		}
	}
	if (!is_sorted)
		vec_sort(&frozen->order, compare_times);
	return 0;
}

static int write_thread(struct frozen *frozen, const struct frozen_thread *thread,
			uint64_t until_ns, struct sink *to, struct tally *written)
{
	struct stream stream = { .row = thread->row };
	int ret = put_in_order(frozen, thread, until_ns), noted;
	struct batch batch = { 0 };

	if (!(stream.row.flags & THREAD_ROW_FINAL))
		stream.row.end_ns = MAX(until_ns, stream.row.start_ns);
	stream.row.flags |= THREAD_ROW_FINAL;
	for (size_t i = 0; !ret && i < frozen->order.count; i++) {
		const struct placed_record *placed = &frozen->order.items[i];
		bool is_sample = placed->record->type == PERF_RECORD_SAMPLE;

		buf_add(&batch.records, placed->record, placed->record->size);
		tally_add(
			&batch.tally,
			&(struct tally){
				.samples = is_sample,
				.bridged = is_sample && placed->is_bridged,
				.lost = is_sample ? 0 : *(const uint64_t *)(placed->record + 1) });
		if (batch.records.size < 16 * CHUNK_SIZE && i + 1 < frozen->order.count)
			continue;
		ret = to->ops->write(to, 0, &stream, &batch);
		tally_add(written, &batch.tally);
		batch.records.size = 0;
		batch.tally = (struct tally){ 0 };
	}
	buf_deinit(&batch.records);
	track_log_introduce(&thread->row, &frozen->track);
	noted = to->ops->note(to, 0, &stream);
	return ret ?: noted;
}

int flight_sink_dump(struct flight_sink *sink, uint64_t until_ns, struct sink *to,
		     struct tally *written)
{
	CLEANUP(frozen_deinit) struct frozen frozen = { 0 };
	int ret = 0;

	for (struct lane *lane = sink->lanes; !ret && lane < sink->lanes + sink->lane_count;
	     lane++) {
		pthread_mutex_lock(&lane->lock);
		ret = freeze_lane(sink, lane, &frozen);
		pthread_mutex_unlock(&lane->lock);
	}
	track_log_dump(sink->log, &frozen.track);
	vec_for_each(thread, &frozen.threads)
		ret = ret ?: write_thread(&frozen, thread, until_ns, to, written);
	ret = ret ?: to->ops->write_track(to, &frozen.track);
	return ret ?: to->ops->flush(to, 0, until_ns);
}
