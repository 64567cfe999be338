// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/sinks/spool_sink.h"

#include <malloc.h>
#include <pthread.h>
#include <sys/resource.h>

/* For all lanes; as much again is being written. A reader whose queue is full waits. */
#define QUEUE_LIMIT (96 * MIB)
#define WAKE_SIZE (512 * KIB)
#define KEPT_CAPACITY (4 * MIB)
/* From this size on a batch is not copied: its buffer joins the queue, and is used again later. */
#define LARGE_BATCH (64 * KIB)
#define MOST_SPARES 8
#define WRITER_NICE (-20)
/* Flushes in a row with nothing to write, about a second of them. */
#define IDLE_FLUSHES 10

enum call_kind {
	CALL_WRITE,
	CALL_NOTE,
	CALL_FLUSH,
};

/* In a queue, followed by `size` bytes of records. */
struct call {
	enum call_kind kind;
	struct stream *stream; /* the writer's copy of the reader's */
	struct thread_row row;
	struct tally tally;
	uint64_t up_to_ns;
	size_t size;
	struct buf large; /* the records, if they do not follow */
};

struct lane {
	struct spool_sink *sink;
	pthread_t writer;
	pthread_mutex_t lock;
	pthread_cond_t has_work, has_room;
	struct buf queue;
	size_t queued_bytes; /* with the large batches */
	struct buf spares[MOST_SPARES];
	unsigned int spare_count;
	bool is_wanted, is_busy, stop_asked;
	int error;
};

struct spool_sink {
	struct sink sink;
	struct sink *to;
	size_t lane_limit;
	unsigned int lane_count; /* that have a writer */
	struct lane lanes[];
};

DEFINE_AUTO(spool_sink)

static struct spool_sink *from_sink(struct sink *sink)
{
	return container_of(sink, struct spool_sink, sink);
}

static int make_call(struct sink *to, unsigned int index, struct call *call)
{
	struct batch batch = { { .data = (char *)(call + 1), .size = call->size }, call->tally };
	int ret;

	if (call->large.size)
		batch.records = call->large;
	if (call->kind == CALL_FLUSH)
		return to->ops->flush(to, index, call->up_to_ns);
	call->stream->row = call->row;
	if (call->kind == CALL_WRITE)
		return to->ops->write(to, index, call->stream, &batch);
	ret = to->ops->note(to, index, call->stream);
	if (call->row.flags & THREAD_ROW_FINAL)
		free(call->stream);
	return ret;
}

static void keep_spare(struct lane *lane, struct buf *buffer)
{
	buffer->size = 0;
	pthread_mutex_lock(&lane->lock);
	if (lane->spare_count < MOST_SPARES) {
		lane->spares[lane->spare_count++] = *buffer;
		*buffer = (struct buf){ 0 };
	}
	pthread_mutex_unlock(&lane->lock);
	buf_deinit(buffer);
}

static int make_calls(struct lane *lane, struct buf *calls)
{
	int first_error = 0;

	for (size_t at = 0; at < calls->size;) {
		struct call *call = (struct call *)(calls->data + at);
		int ret = make_call(lane->sink->to, lane - lane->sink->lanes, call);

		first_error = first_error ?: ret;
		if (call->large.size)
			keep_spare(lane, &call->large);
		at += sizeof(*call) + call->size;
	}
	calls->size = 0;
	if (calls->capacity > KEPT_CAPACITY)
		buf_deinit(calls);
	return first_error;
}

/* Otherwise one burst or stall would leave the recorder larger for good. */
static void give_memory_back(struct lane *lane, struct buf *calls)
{
	buf_deinit(calls);
	pthread_mutex_lock(&lane->lock);
	if (!lane->queue.size && !lane->queue.failed)
		buf_deinit(&lane->queue);
	while (lane->spare_count)
		buf_deinit(&lane->spares[--lane->spare_count]);
	pthread_mutex_unlock(&lane->lock);
	malloc_trim(0);
}

static bool has_only_flushes(const struct buf *calls)
{
	for (size_t at = 0; at < calls->size; at += sizeof(struct call))
		if (((const struct call *)(calls->data + at))->kind != CALL_FLUSH)
			return false;
	return true;
}

static void *run(void *argument)
{
	struct lane *lane = argument;
	uint64_t idle_flushes = 0;
	AUTO_BUF calls = { 0 };

	pthread_setname_np(pthread_self(), "hytrace-writer");
	setpriority(PRIO_PROCESS, gettid(), WRITER_NICE);
	pthread_mutex_lock(&lane->lock);
	while (lane->queue.size || !lane->stop_asked) {
		struct buf emptied = calls;
		int ret;

		if (!lane->is_wanted && !lane->stop_asked) {
			pthread_cond_wait(&lane->has_work, &lane->lock);
			continue;
		}
		calls = lane->queue;
		lane->queue = emptied;
		lane->queued_bytes = 0;
		lane->is_wanted = false;
		lane->is_busy = true;
		pthread_cond_broadcast(&lane->has_room);
		pthread_mutex_unlock(&lane->lock);
		idle_flushes = has_only_flushes(&calls) ? idle_flushes + 1 : 0;
		ret = make_calls(lane, &calls);
		if (idle_flushes == IDLE_FLUSHES)
			give_memory_back(lane, &calls);
		pthread_mutex_lock(&lane->lock);
		lane->error = lane->error ?: ret;
		lane->is_busy = false;
		pthread_cond_broadcast(&lane->has_room);
	}
	pthread_mutex_unlock(&lane->lock);
	return NULL;
}

static void wake_writer(struct lane *lane)
{
	lane->is_wanted = true;
	pthread_cond_signal(&lane->has_work);
}

static void add_call(struct lane *lane, struct call *call, struct buf *records)
{
	bool is_large = records->size >= LARGE_BATCH;

	call->size = is_large ? 0 : records->size;
	if (!buf_reserve(&lane->queue, sizeof(*call) + call->size))
		return;
	if (is_large) {
		call->large = *records;
		*records =
			lane->spare_count ? lane->spares[--lane->spare_count] : (struct buf){ 0 };
	}
	buf_add(&lane->queue, call, sizeof(*call));
	buf_add(&lane->queue, records->data, call->size);
	lane->queued_bytes += sizeof(*call) + call->size + call->large.capacity;
}

static int enqueue(struct sink *base, unsigned int index, struct stream *stream, struct call call,
		   struct buf *records)
{
	struct spool_sink *sink = from_sink(base);
	struct lane *lane = &sink->lanes[index];
	int ret;

	if (stream) {
		if (!stream->state && !(stream->state = calloc(1, sizeof(*stream))))
			return -ENOMEM;
		call.stream = stream->state;
		call.row = stream->row;
		if (call.kind == CALL_NOTE && call.row.flags & THREAD_ROW_FINAL)
			stream->state = NULL;
	}
	pthread_mutex_lock(&lane->lock);
	while (lane->queued_bytes >= sink->lane_limit)
		pthread_cond_wait(&lane->has_room, &lane->lock);
	add_call(lane, &call, records);
	if (call.kind == CALL_FLUSH || lane->queued_bytes >= WAKE_SIZE)
		wake_writer(lane);
	ret = lane->queue.failed ? -ENOMEM : lane->error;
	pthread_mutex_unlock(&lane->lock);
	return ret;
}

static int sink_write(struct sink *sink, unsigned int lane, struct stream *stream,
		      struct batch *batch)
{
	return enqueue(sink, lane, stream, (struct call){ CALL_WRITE, .tally = batch->tally },
		       &batch->records);
}

static int sink_note(struct sink *sink, unsigned int lane, struct stream *stream)
{
	return enqueue(sink, lane, stream, (struct call){ .kind = CALL_NOTE }, &(struct buf){ 0 });
}

static int sink_flush(struct sink *sink, unsigned int lane, uint64_t up_to_ns)
{
	return enqueue(sink, lane, NULL, (struct call){ CALL_FLUSH, .up_to_ns = up_to_ns },
		       &(struct buf){ 0 });
}

static int sink_write_track(struct sink *sink, const struct buf *records)
{
	return from_sink(sink)->to->ops->write_track(from_sink(sink)->to, records);
}

static const struct sink_ops ops = {
	.write = sink_write,
	.note = sink_note,
	.flush = sink_flush,
	.write_track = sink_write_track,
};

int spool_sink_new(unsigned int lanes, struct sink *to, struct spool_sink **out)
{
	AUTO(spool_sink) *sink = calloc(1, sizeof(*sink) + lanes * sizeof(*sink->lanes));

	if (!sink)
		return -ENOMEM;
	sink->sink.ops = &ops;
	sink->to = to;
	sink->lane_limit = QUEUE_LIMIT / MAX(lanes, 1);
	for (; sink->lane_count < lanes; sink->lane_count++) {
		struct lane *lane = &sink->lanes[sink->lane_count];
		int ret;

		*lane = (struct lane){ sink, .lock = PTHREAD_MUTEX_INITIALIZER,
				       .has_work = PTHREAD_COND_INITIALIZER,
				       .has_room = PTHREAD_COND_INITIALIZER };
		ret = -pthread_create(&lane->writer, NULL, run, lane);
		if (ret)
			return ret;
	}
	*out = TAKE(sink);
	return 0;
}

void spool_sink_free(struct spool_sink *sink)
{
	if (!sink)
		return;
	for (struct lane *lane = sink->lanes; lane < sink->lanes + sink->lane_count; lane++) {
		pthread_mutex_lock(&lane->lock);
		lane->stop_asked = true;
		wake_writer(lane);
		pthread_mutex_unlock(&lane->lock);
		pthread_join(lane->writer, NULL);
		buf_deinit(&lane->queue);
		while (lane->spare_count)
			buf_deinit(&lane->spares[--lane->spare_count]);
	}
	free(sink);
}

struct sink *spool_sink_as_sink(struct spool_sink *sink)
{
	return &sink->sink;
}

int spool_sink_drain(struct spool_sink *sink)
{
	int ret = 0;

	for (struct lane *lane = sink->lanes; lane < sink->lanes + sink->lane_count; lane++) {
		pthread_mutex_lock(&lane->lock);
		wake_writer(lane);
		while (lane->is_wanted || lane->is_busy)
			pthread_cond_wait(&lane->has_room, &lane->lock);
		ret = ret ?: lane->error;
		pthread_mutex_unlock(&lane->lock);
	}
	return ret;
}
