// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/bpf/bpf_threads.h"

#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/units.h"
#include "record/events/sample.h"

#define BATCH_SIZE (256 * KIB)
#define PENDING_LIMIT (16 * MIB)
#define RELEASE_EVERY 1024
/* BPF takes hits back from a ring that fills up, but not ticks, so those get more room. */
#define TICK_ROOM 5

static void write_batch(struct bpf_threads *threads, struct thread *thread)
{
	thread_write_batch(thread, threads->opts->sink, threads->lane, &threads->stats);
}

static void flush_thread(struct bpf_threads *threads, struct thread *thread)
{
	thread_flush(thread, threads->opts->sink, threads->lane, &threads->stats);
	if (thread->is_dirty)
		TAILQ_REMOVE(&threads->dirty, thread, dirty);
	thread->is_dirty = false;
}

static void flush_dirty(struct bpf_threads *threads)
{
	while (!TAILQ_EMPTY(&threads->dirty))
		flush_thread(threads, TAILQ_FIRST(&threads->dirty));
	threads->pending_bytes = 0;
}

static void touch(struct bpf_threads *threads, struct thread *thread)
{
	if (thread->batch.records.size >= BATCH_SIZE)
		write_batch(threads, thread);
	if (!thread->is_dirty)
		TAILQ_INSERT_TAIL(&threads->dirty, thread, dirty);
	thread->is_dirty = true;
}

static void ring_drained(struct policy *policy, struct thread *thread)
{
	struct bpf_threads *threads = container_of(policy, struct bpf_threads, policy);
	struct thread_ring *ring = thread->ring;

	if (ring && ring->peak_fill) {
		reader_stats_note_fill(&threads->stats, thread->stream.row.tid,
				       ring->peak_fill * 100 / ring->ring.size);
		threads->pending_bytes += ring->peak_fill;
		ring->peak_fill = 0;
	}
	if (threads->opts->overwrites)
		write_batch(threads, thread);
	if (thread->batch.records.size || thread->row_changed)
		touch(threads, thread);
}

void bpf_threads_init(struct bpf_threads *threads, const struct reader_opts *opts,
		      unsigned int lane, int epoll_fd)
{
	*threads = (struct bpf_threads){ .opts = opts, .lane = lane };
	TAILQ_INIT(&threads->dirty);
	threads->policy = (struct policy){
		.mode = opts->mode,
		.handover = { opts->programs, opts->events, opts->notes, lane, opts->overwrites },
		.budget = opts->budget,
		.bridge = opts->bridge,
		.epoll_fd = epoll_fd,
		.drained = ring_drained,
	};
	policy_init(&threads->policy);
}

static struct thread *find_thread(struct bpf_threads *threads, uint64_t serial)
{
	if (!threads->last_found || threads->last_found->stream.row.serial != serial)
		threads->last_found = u64map_get(&threads->by_serial, serial);
	return threads->last_found;
}

static struct thread *add_thread(struct bpf_threads *threads, const struct hy_thread_notice *notice)
{
	struct thread *thread = calloc(1, sizeof(*thread));

	if (!thread || u64map_put(&threads->by_serial, notice->head.serial, thread)) {
		free(thread);
		reader_stats_check(&threads->stats, -ENOMEM);
		return NULL;
	}
	thread_apply_notice(thread, notice);
	thread->switches = (struct switch_count){ notice->head.switches, notice->time_ns };
	policy_started(&threads->policy, thread, threads->now_ns);
	threads->stats.threads++;
	return thread;
}

/* Leaves the thread in the table. */
static void finish_thread(struct bpf_threads *threads, struct thread *thread)
{
	struct thread_row *row = &thread->stream.row;

	policy_ended(&threads->policy, thread, row->end_ns);
	row->flags |= THREAD_ROW_FINAL;
	thread->row_changed = true;
	flush_thread(threads, thread);
	if (!(row->flags & THREAD_ROW_INCOMPLETE)) {
		threads->stats.cpu_ns += row->cpu_ns;
		threads->stats.sampled_ns += thread->sampled_ns;
	}
	threads->last_found = NULL;
	buf_deinit(&thread->departure);
	free(thread);
}

static void on_thread_notice(struct bpf_threads *threads, struct thread *thread,
			     const struct hy_thread_notice *notice)
{
	bool is_end = notice->head.kind == HY_NOTICE_END;

	if (thread) {
		/* Its losses come after its samples, and so does a new program's stack. */
		if (thread->ring)
			handover_drain(&threads->policy.handover, thread, notice->time_ns);
		thread_apply_notice(thread, notice);
	} else if (!(notice->flags & HY_THREAD_ANNOUNCED)) {
		thread = add_thread(threads, notice);
	}
	if (thread && is_end)
		finish_thread(threads, u64map_remove(&threads->by_serial, notice->head.serial));
	else if (thread)
		touch(threads, thread);
}

static void on_sample(struct bpf_threads *threads, struct thread *thread,
		      const struct hy_notice *notice)
{
	const struct event *event = &threads->opts->events->events.items[notice->event];
	const struct hy_sample *sample = (const struct hy_sample *)(notice + 1);
	struct hy_sample *copy;

	thread->switches = (struct switch_count){ notice->switches, sample->time_ns };
	if (thread->ring) {
		handover_drain(&threads->policy.handover, thread, sample->time_ns);
		touch(threads, thread);
		if (handover_is_duplicate(&threads->policy.handover, thread, notice->event,
					  sample->time_ns))
			return;
	}
	copy = thread_reserve(thread, sample->size);
	if (copy) {
		memcpy(copy, sample, sample->size);
		if (event_is_clock(event))
			thread->sampled_ns += *sample_period(copy, event);
		thread->batch.records.size += sample->size;
		thread->batch.tally.samples++;
		thread->batch.tally.bridged++;
		if (event->bpf.ring_index != HY_NO_RING) {
			bool is_tick = event->class == EVENT_SAMPLED;

			thread->bridged_bytes += sample->size * (is_tick ? TICK_ROOM : 1);
			thread->hits += !is_tick;
		}
		threads->pending_bytes += sample->size;
	}
	touch(threads, thread);
}

static void on_interval(struct bpf_threads *threads, struct thread *thread,
			const struct hy_interval_notice *notice)
{
	thread->switches = (struct switch_count){ notice->head.switches, notice->time_ns };
	if (thread->ring)
		handover_drain(&threads->policy.handover, thread, notice->time_ns);
	thread_add_interval(thread, &threads->opts->events->events.items[notice->head.event],
			    notice);
	threads->pending_bytes += thread->departure.size;
	touch(threads, thread);
}

static void on_notice(struct bpf_threads *threads, const struct hy_notice *notice)
{
	struct thread *thread = find_thread(threads, notice->serial);
	const struct hy_sample *sample = (const void *)(notice + 1);

	if (notice->kind >= HY_NOTICE_START && notice->kind <= HY_NOTICE_END) {
		on_thread_notice(threads, thread, (const void *)notice);
		return;
	}
	if (notice->kind == HY_NOTICE_ATTENTION)
		eventfd_write(threads->opts->attention_fd, 1);
	/* Without a thread, it was under way when the recording ended. */
	if (!thread)
		return;
	switch (notice->kind) {
	case HY_NOTICE_SAMPLE:
		on_sample(threads, thread, notice);
		break;
	case HY_NOTICE_OFF_CPU:
		thread->departure.size = 0;
		buf_add(&thread->departure, sample, sample->size);
		break;
	case HY_NOTICE_INTERVAL:
		on_interval(threads, thread, (const void *)notice);
		break;
	case HY_NOTICE_LOSS:
		thread_apply_losses(thread, (const void *)notice);
		touch(threads, thread);
		break;
	case HY_NOTICE_RING_LEFT:
		policy_ring_left(&threads->policy, thread);
		break;
	case HY_NOTICE_STIR:
		policy_ring_stirred(&threads->policy, thread, threads->now_ns);
		break;
	default:
		break;
	}
}

void bpf_threads_drain_notices(struct bpf_threads *threads, struct bpf_ring *ringbuf)
{
	unsigned int count = 0;

	bpf_ring_refresh(ringbuf);
	threads->stats.ringbuf_fill =
		MAX(threads->stats.ringbuf_fill, bpf_ring_fill(ringbuf) * 100 / ringbuf->size);
	while (bpf_ring_fill(ringbuf)) {
		uint32_t size;

		on_notice(threads, bpf_ring_await(ringbuf, &size));
		bpf_ring_skip(ringbuf, size);
		if (++count % RELEASE_EVERY == 0)
			bpf_ring_release(ringbuf);
	}
	bpf_ring_release(ringbuf);
}

void bpf_threads_drain_ring(struct bpf_threads *threads, uint64_t serial, bool hung_up)
{
	struct thread *thread = find_thread(threads, serial);

	if (!thread || !thread->ring)
		return;
	if (hung_up) {
		policy_ring_hung_up(&threads->policy, thread, threads->now_ns);
		return;
	}
	handover_drain(&threads->policy.handover, thread, threads->now_ns);
	ring_drained(&threads->policy, thread);
	policy_ring_stirred(&threads->policy, thread, threads->now_ns);
}

void bpf_threads_harvest(struct bpf_threads *threads)
{
	uint64_t started_ns;

	u64map_for_each(entry, &threads->by_serial)
		if (((struct thread *)entry->value)->ring)
			policy_begin_harvest(&threads->policy, entry->value);
	usleep(HANDOVER_GRACE_NS / NS_PER_US);
	started_ns = threads->stats.harvested_ns = clock_now_ns();
	u64map_for_each(entry, &threads->by_serial)
		if (((struct thread *)entry->value)->ring)
			policy_harvest(&threads->policy, entry->value, started_ns);
	log_debug("reader %u copied %zu rings in %s", threads->lane, threads->policy.rings,
		  units_duration(clock_now_ns() - started_ns).text);
}

void bpf_threads_flush(struct bpf_threads *threads)
{
	struct sink *sink = threads->opts->sink;

	policy_tick(&threads->policy, threads->now_ns);
	flush_dirty(threads);
	reader_stats_check(&threads->stats, sink->ops->flush(sink, threads->lane, threads->now_ns));
}

void bpf_threads_relieve(struct bpf_threads *threads)
{
	if (threads->pending_bytes > PENDING_LIMIT)
		flush_dirty(threads);
}

void bpf_threads_finish(struct bpf_threads *threads)
{
	u64map_for_each(entry, &threads->by_serial) {
		struct thread *thread = entry->value;

		thread->stream.row.flags |= THREAD_ROW_INCOMPLETE;
		thread->stream.row.end_ns = threads->now_ns;
		finish_thread(threads, thread);
	}
	u64map_deinit(&threads->by_serial);
	bpf_threads_flush(threads);
	buf_deinit(&threads->policy.handover.harvest);
}
