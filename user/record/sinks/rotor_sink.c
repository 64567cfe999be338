// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/sinks/rotor_sink.h"

#include <pthread.h>
#include <sys/queue.h>

#include "record/sinks/track_log.h"

#define LEAST_TRACK_GROWTH MIB

struct turning_stream {
	const struct stream *outer;
	struct track_hold *hold;
	struct stream inner;
	struct thread_row
		at_turn; /* its usage when this part began; zero if it began in this part */
	TAILQ_ENTRY(turning_stream) in_lane;
};

struct lane {
	struct sink *part;
	TAILQ_HEAD(, turning_stream) streams;
};

struct rotor_sink {
	struct sink sink;
	struct track_log *log;
	pthread_mutex_t lock; /* of the two below */
	struct sink *newest, *earlier;
	struct lane lanes[];
};

static struct rotor_sink *from_sink(struct sink *sink)
{
	return container_of(sink, struct rotor_sink, sink);
}

/* Brings the inner row up to date, with only this part's share of the usage. */
static struct stream *refresh(struct turning_stream *stream)
{
	const struct thread_row *before = &stream->at_turn;
	struct thread_row *row = &stream->inner.row;

	*row = stream->outer->row;
	if (!before->end_ns)
		return &stream->inner;
	row->flags |= THREAD_ROW_PREEXISTING | THREAD_ROW_CUT;
	row->start_ns = row->end_ns ? MIN(before->end_ns, row->end_ns) : before->end_ns;
	row->cpu_ns -= before->cpu_ns;
	row->run_delay_ns -= before->run_delay_ns;
	row->voluntary_switches -= before->voluntary_switches;
	row->involuntary_switches -= before->involuntary_switches;
	row->minor_faults -= before->minor_faults;
	row->major_faults -= before->major_faults;
	return &stream->inner;
}

static struct turning_stream *stream_of(struct rotor_sink *sink, unsigned int index,
					struct stream *outer)
{
	struct turning_stream *stream = outer->state;

	if (stream)
		return stream;
	stream = calloc(1, sizeof(*stream));
	if (!stream || !(stream->hold = track_log_hold(sink->log, &outer->row))) {
		free(stream);
		return NULL;
	}
	stream->outer = outer;
	TAILQ_INSERT_TAIL(&sink->lanes[index].streams, stream, in_lane);
	return outer->state = stream;
}

static int sink_write(struct sink *base, unsigned int index, struct stream *outer,
		      struct batch *batch)
{
	struct turning_stream *stream = stream_of(from_sink(base), index, outer);
	struct sink *part = from_sink(base)->lanes[index].part;

	return stream ? part->ops->write(part, index, refresh(stream), batch) : -ENOMEM;
}

static int sink_note(struct sink *base, unsigned int index, struct stream *outer)
{
	struct rotor_sink *sink = from_sink(base);
	struct turning_stream *stream = stream_of(sink, index, outer);
	struct sink *part = sink->lanes[index].part;
	int ret = stream ? part->ops->note(part, index, refresh(stream)) : -ENOMEM;

	if (stream && outer->row.flags & THREAD_ROW_FINAL) {
		track_hold_release(stream->hold);
		TAILQ_REMOVE(&sink->lanes[index].streams, stream, in_lane);
		free(TAKE(outer->state));
	}
	return ret;
}

static int turn(struct lane *lane, unsigned int index, struct sink *next, uint64_t time_ns)
{
	struct sink *earlier = lane->part;
	struct turning_stream *stream;
	int ret = 0;

	TAILQ_FOREACH(stream, &lane->streams, in_lane) {
		struct stream *inner = refresh(stream);
		int noted;

		inner->row.flags |= THREAD_ROW_FINAL | THREAD_ROW_CUT;
		inner->row.end_ns = MAX(time_ns, inner->row.start_ns);
		noted = earlier->ops->note(earlier, index, inner);
		stream->at_turn = stream->outer->row;
		stream->at_turn.end_ns = time_ns;
		ret = ret ?: noted ?: next->ops->note(next, index, refresh(stream));
	}
	lane->part = next;
	return ret ?: earlier->ops->flush(earlier, index, time_ns);
}

static int sink_flush(struct sink *base, unsigned int index, uint64_t up_to_ns)
{
	struct rotor_sink *sink = from_sink(base);
	struct lane *lane = &sink->lanes[index];
	struct sink *newest;
	int ret;

	pthread_mutex_lock(&sink->lock);
	newest = sink->newest;
	pthread_mutex_unlock(&sink->lock);
	ret = lane->part == newest ? 0 : turn(lane, index, newest, up_to_ns);
	track_log_flush(sink->log, index, up_to_ns);
	return ret ?: newest->ops->flush(newest, index, up_to_ns);
}

static int sink_write_track(struct sink *base, const struct buf *records)
{
	struct rotor_sink *sink = from_sink(base);
	int ret;

	pthread_mutex_lock(&sink->lock);
	ret = track_log_add(sink->log, records)
		      ?: sink->newest->ops->write_track(sink->newest, records);
	if (!ret && sink->earlier)
		ret = sink->earlier->ops->write_track(sink->earlier, records);
	pthread_mutex_unlock(&sink->lock);
	return ret;
}

static int sink_write_gaps(struct sink *base, const struct buf *records)
{
	return track_log_add(from_sink(base)->log, records);
}

static const struct sink_ops ops = {
	.write = sink_write,
	.note = sink_note,
	.flush = sink_flush,
	.write_track = sink_write_track,
	.write_gaps = sink_write_gaps,
};

int rotor_sink_new(unsigned int lanes, struct sink *first, struct rotor_sink **out)
{
	AUTO_FREE struct rotor_sink *sink = calloc(1, sizeof(*sink) + lanes * sizeof(*sink->lanes));

	if (!sink || track_log_new(lanes, false, &sink->log))
		return -ENOMEM;
	sink->sink.ops = &ops;
	sink->newest = first;
	pthread_mutex_init(&sink->lock, NULL);
	for (unsigned int i = 0; i < lanes; i++) {
		sink->lanes[i].part = first;
		TAILQ_INIT(&sink->lanes[i].streams);
	}
	*out = TAKE(sink);
	return 0;
}

void rotor_sink_free(struct rotor_sink *sink)
{
	if (sink)
		track_log_free(sink->log);
	free(sink);
}

struct sink *rotor_sink_as_sink(struct rotor_sink *sink)
{
	return &sink->sink;
}

int rotor_sink_tidy(struct rotor_sink *sink)
{
	if (!track_log_is_due(sink->log, LEAST_TRACK_GROWTH))
		return 0;
	return track_log_condense(sink->log, UINT64_MAX, SIZE_MAX);
}

int rotor_sink_begin_turn(struct rotor_sink *sink, struct sink *next)
{
	uint64_t settled_ns = track_log_settled(sink->log);
	AUTO_BUF so_far = { 0 };
	int ret = track_log_dump(sink->log, settled_ns, settled_ns, &so_far);

	pthread_mutex_lock(&sink->lock);
	ret = ret ?: track_log_dump_news(sink->log, &so_far);
	ret = ret ?: next->ops->write_track(next, &so_far);
	if (!ret) {
		sink->earlier = sink->newest;
		sink->newest = next;
	}
	pthread_mutex_unlock(&sink->lock);
	return ret;
}

void rotor_sink_end_turn(struct rotor_sink *sink)
{
	pthread_mutex_lock(&sink->lock);
	sink->earlier = NULL;
	pthread_mutex_unlock(&sink->lock);
}
