// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/sinks/live_sink.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "perfdata/synth.h"

/* The most that a reader writes at once, with room to spare. */
#define SMALLEST_QUEUE (4 * MIB)
/* Beyond its limit, for the records that mark what was dropped. */
#define GAP_ROOM MIB
/* What is dropped of any later event is charged to the first. */
#define EVENTS_TOLD_APART 8

struct queue {
	pthread_mutex_t lock;
	struct buf records;
	size_t limit;
	uint64_t passed_ns; /* under the sink's lock */
};

struct live_sink {
	struct sink sink;
	struct live_sink_opts opts;
	atomic_uint_fast64_t dropped;
	atomic_bool has_dropped_track;
	pthread_mutex_t lock;
	pthread_cond_t advanced;
	bool is_closed;
	struct queue track, deaths, jit_news, files, lanes[];
};

static struct live_sink *from_sink(struct sink *sink)
{
	return container_of(sink, struct live_sink, sink);
}

/* place may be NULL. */
static bool queue_add_at(struct queue *queue, const struct place_record *place,
			 const struct buf *records, size_t extra_room)
{
	bool fits;

	pthread_mutex_lock(&queue->lock);
	fits = !records->failed && queue->records.size + records->size <= queue->limit + extra_room;
	if (fits && place)
		buf_add(&queue->records, place, sizeof(*place));
	if (fits && records->size)
		buf_add(&queue->records, records->data, records->size);
	fits = fits && !queue->records.failed;
	pthread_mutex_unlock(&queue->lock);
	return fits;
}

static bool queue_add(struct queue *queue, const struct buf *records, size_t extra_room)
{
	return queue_add_at(queue, NULL, records, extra_room);
}

static void queue_take(struct queue *queue, struct buf *out)
{
	pthread_mutex_lock(&queue->lock);
	*out = queue->records;
	queue->records = (struct buf){ 0 };
	pthread_mutex_unlock(&queue->lock);
}

/* Without a mark, the exit of one system call could be joined to the entry of another. */
static void drop_batch(struct live_sink *sink, unsigned int lane, const struct thread_row *row,
		       const struct batch *batch)
{
	uint64_t counts[EVENTS_TOLD_APART] = { 0 };
	const struct buf *records = &batch->records;
	AUTO_BUF gap = { 0 };

	sink->dropped += batch->tally.samples;
	for (size_t at = 0; at < records->size;) {
		const struct perf_event_header *header = (const void *)(records->data + at);
		const uint64_t *words = (const void *)header;
		bool is_sample = header->type == PERF_RECORD_SAMPLE;
		/* The id is a sample's first word, and any other record's last. */
		uint64_t id = words[is_sample ? 1 : header->size / sizeof(*words) - 1];

		if (is_sample || header->type == PERF_RECORD_LOST_SAMPLES)
			counts[id - 1 < EVENTS_TOLD_APART ? id - 1 : 0] += is_sample ? 1 : words[1];
		at += header->size;
	}
	for (size_t i = 0; i < EVENTS_TOLD_APART; i++)
		if (counts[i])
			synth_lost_samples(
				&gap, counts[i],
				&(struct synth_trailer){ row->pid, row->tid,
							 synth_time_of((const void *)records->data),
							 .id = i + 1 });
	queue_add(&sink->lanes[lane], &gap, GAP_ROOM);
}

static int write_batch(struct sink *base, unsigned int lane, struct stream *stream,
		       struct batch *batch)
{
	struct live_sink *sink = from_sink(base);
	struct sink *inner = sink->opts.inner;
	struct place_record place = { { RECORD_PLACE, 0, sizeof(place) }, stream->row.cgroup_id };

	if (!queue_add_at(&sink->lanes[lane], &place, &batch->records, 0))
		drop_batch(sink, lane, &stream->row, batch);
	return inner ? inner->ops->write(inner, lane, stream, batch) : 0;
}

static void queue_track(struct live_sink *sink, const struct buf *records)
{
	if (!queue_add(&sink->track, records, 0))
		sink->has_dropped_track = true;
}

static int note(struct sink *base, unsigned int lane, struct stream *stream)
{
	struct live_sink *sink = from_sink(base);
	const struct thread_row *row = &stream->row;
	struct sink *inner = sink->opts.inner;
	AUTO_BUF exit = { 0 };

	/* The track will never tell of its end, and the consumer must be able to forget it. */
	if (row->flags & THREAD_ROW_FINAL && row->flags & THREAD_ROW_LEFT) {
		synth_task(&exit, PERF_RECORD_EXIT, LIVE_MISC_UNTRACED, row->ppid, row->ppid,
			   &(struct synth_trailer){ row->pid, row->tid, row->end_ns, .id = 1 });
		queue_track(sink, &exit);
	}
	/* An EXIT has no room for the signal. */
	if (row->flags & THREAD_ROW_FINAL && thread_row_signal(row) &&
	    !queue_add(&sink->deaths, &(struct buf){ .data = (char *)row, .size = sizeof(*row) },
		       0))
		sink->has_dropped_track = true;
	return inner ? inner->ops->note(inner, lane, stream) : 0;
}

static int flush(struct sink *base, unsigned int lane, uint64_t up_to_ns)
{
	struct live_sink *sink = from_sink(base);
	struct sink *inner = sink->opts.inner;

	pthread_mutex_lock(&sink->lock);
	sink->lanes[lane].passed_ns = up_to_ns;
	pthread_cond_signal(&sink->advanced);
	pthread_mutex_unlock(&sink->lock);
	return inner ? inner->ops->flush(inner, lane, up_to_ns) : 0;
}

static int write_track(struct sink *base, const struct buf *records)
{
	struct live_sink *sink = from_sink(base);
	struct sink *inner = sink->opts.inner;

	queue_track(sink, records);
	return inner ? inner->ops->write_track(inner, records) : 0;
}

static int write_gaps(struct sink *base, const struct buf *records)
{
	struct live_sink *sink = from_sink(base);
	struct sink *inner = sink->opts.inner;

	/* One that does not fit costs only memory. */
	queue_add(&sink->track, records, 0);
	return inner && inner->ops->write_gaps ? inner->ops->write_gaps(inner, records) : 0;
}

static int write_jit_news(struct sink *base, const struct buf *news)
{
	struct live_sink *sink = from_sink(base);

	if (!queue_add(&sink->jit_news, news, 0))
		sink->has_dropped_track = true;
	return 0;
}

static void offer_file(struct sink *base, int borrowed_fd)
{
	int fd = fcntl(borrowed_fd, F_DUPFD_CLOEXEC, 0);

	if (fd >= 0 && !queue_add(&from_sink(base)->files,
				  &(struct buf){ .data = (char *)&fd, .size = sizeof(fd) }, 0))
		close(fd);
}

int live_sink_new(const struct live_sink_opts *opts, struct live_sink **out)
{
	static const struct sink_ops ops = {
		.write = write_batch,
		.note = note,
		.flush = flush,
		.write_track = write_track,
		.write_gaps = write_gaps,
		.write_jit_news = write_jit_news,
		.offer_file = offer_file,
	};
	struct live_sink *sink = calloc(1, sizeof(*sink) + opts->lanes * sizeof(*sink->lanes));

	if (!sink)
		return -ENOMEM;
	sink->sink.ops = &ops;
	sink->opts = *opts;
	pthread_mutex_init(&sink->lock, NULL);
	pthread_cond_init(&sink->advanced, NULL);
	sink->track = (struct queue){ PTHREAD_MUTEX_INITIALIZER, .limit = opts->queue_size };
	sink->deaths = (struct queue){ PTHREAD_MUTEX_INITIALIZER, .limit = opts->queue_size };
	sink->files =
		(struct queue){ PTHREAD_MUTEX_INITIALIZER, .limit = LIVE_SINK_FILES * sizeof(int) };
	/* Whole maps come at once. The keeper bounds them. */
	sink->jit_news = (struct queue){ PTHREAD_MUTEX_INITIALIZER, .limit = SIZE_MAX };
	for (unsigned int i = 0; i < opts->lanes; i++)
		sink->lanes[i] = (struct queue){
			PTHREAD_MUTEX_INITIALIZER,
			.limit = MAX(opts->queue_size / opts->lanes, SMALLEST_QUEUE),
		};
	*out = sink;
	return 0;
}

void live_sink_free(struct live_sink *sink)
{
	if (!sink)
		return;
	for (unsigned int i = 0; i < sink->opts.lanes; i++)
		buf_deinit(&sink->lanes[i].records);
	buf_deinit(&sink->track.records);
	buf_deinit(&sink->deaths.records);
	buf_deinit(&sink->jit_news.records);
	for (size_t i = 0; i < sink->files.records.size / sizeof(int); i++)
		close(((int *)sink->files.records.data)[i]);
	buf_deinit(&sink->files.records);
	free(sink);
}

struct sink *live_sink_as_sink(struct live_sink *sink)
{
	return &sink->sink;
}

void live_sink_close(struct live_sink *sink)
{
	pthread_mutex_lock(&sink->lock);
	sink->is_closed = true;
	pthread_cond_signal(&sink->advanced);
	pthread_mutex_unlock(&sink->lock);
}

static uint64_t watermark(const struct live_sink *sink)
{
	uint64_t least_ns = UINT64_MAX;

	for (unsigned int i = 0; !sink->is_closed && i < sink->opts.lanes; i++)
		least_ns = MIN(least_ns, sink->lanes[i].passed_ns);
	return least_ns;
}

uint64_t live_sink_wait(struct live_sink *sink, uint64_t after_ns)
{
	uint64_t passed_ns;

	pthread_mutex_lock(&sink->lock);
	while ((passed_ns = watermark(sink)) <= after_ns && !sink->is_closed)
		pthread_cond_wait(&sink->advanced, &sink->lock);
	pthread_mutex_unlock(&sink->lock);
	return passed_ns;
}

void live_sink_take_lane(struct live_sink *sink, unsigned int lane, struct buf *out)
{
	queue_take(&sink->lanes[lane], out);
}

void live_sink_take_deaths(struct live_sink *sink, struct buf *out)
{
	queue_take(&sink->deaths, out);
}

void live_sink_take_jit_news(struct live_sink *sink, struct buf *out)
{
	queue_take(&sink->jit_news, out);
}

void live_sink_take_files(struct live_sink *sink, struct buf *out)
{
	queue_take(&sink->files, out);
}

int live_sink_take_track(struct live_sink *sink, struct buf *out)
{
	queue_take(&sink->track, out);
	return sink->has_dropped_track ? -ENOBUFS : 0;
}

uint64_t live_sink_dropped(const struct live_sink *sink)
{
	return sink->dropped;
}
