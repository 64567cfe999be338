// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/bpf/bpf_threads.h"

#include <sys/eventfd.h>

#include "perfdata/synth.h"

#define BATCH_SIZE (256 * KIB)
#define PENDING_LIMIT (16 * MIB)
#define RELEASE_EVERY 1024

static void write_batch(struct bpf_threads *threads, struct bpf_thread *thread)
{
	thread_write_batch(&thread->base, threads->opts->sink, threads->lane, &threads->stats);
}

static void flush_thread(struct bpf_threads *threads, struct bpf_thread *thread)
{
	thread_flush(&thread->base, threads->opts->sink, threads->lane, &threads->stats);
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

static void touch(struct bpf_threads *threads, struct bpf_thread *thread)
{
	if (thread->base.batch.records.size >= BATCH_SIZE)
		write_batch(threads, thread);
	if (!thread->is_dirty)
		TAILQ_INSERT_TAIL(&threads->dirty, thread, dirty);
	thread->is_dirty = true;
}

static void drain_ring(struct policy *policy, struct bpf_thread *thread, uint64_t until_ns)
{
	struct bpf_threads *threads = container_of(policy, struct bpf_threads, policy);
	struct thread_ring *ring = thread->ring;
	size_t size_before = thread->base.batch.records.size;

	thread_ring_drain(ring, threads->shared->programs, threads->opts->events, until_ns);
	if (!ring->peak_fill)
		return;
	threads->pending_bytes += thread->base.batch.records.size - size_before;
	reader_stats_note_fill(&threads->stats, ring->tid, ring->peak_fill * 100 / ring->size);
	policy_ring_filled(policy, thread, ring->peak_fill);
	ring->peak_fill = 0;
	if (ring->news.was_throttled)
		notes_add(threads->opts->notes, "the kernel throttled sampling; lower -F");
	ring->news.was_throttled = false;
	touch(threads, thread);
}

int bpf_threads_init(struct bpf_threads *threads, struct shared *shared, unsigned int lane,
		     int epoll_fd)
{
	*threads = (struct bpf_threads){ .shared = shared, .opts = shared->opts, .lane = lane };
	TAILQ_INIT(&threads->dirty);
	return policy_init(&threads->policy, shared, lane, epoll_fd, drain_ring);
}

void bpf_threads_deinit(struct bpf_threads *threads)
{
	policy_deinit(&threads->policy);
}

static bool is_bystander(uint64_t serial)
{
	return serial >= HY_BYSTANDER_SERIAL(0) && serial < HY_BYSTANDER_SERIAL(HY_BYSTANDERS);
}

static struct bpf_thread *find_thread(struct bpf_threads *threads, uint64_t serial)
{
	if (!threads->last_found || threads->last_found->base.stream.row.serial != serial)
		threads->last_found = u64map_get(&threads->by_serial, serial);
	return threads->last_found;
}

static struct bpf_thread *add_thread(struct bpf_threads *threads,
				     const struct hy_thread_notice *notice)
{
	struct bpf_thread *thread = calloc(1, sizeof(*thread));

	if (!thread || u64map_put(&threads->by_serial, notice->head.serial, thread)) {
		free(thread);
		reader_stats_check(&threads->stats, -ENOMEM);
		return NULL;
	}
	bpf_thread_apply_notice(thread, notice);
	thread->switches = (struct switch_count){ notice->head.switches, notice->time_ns };
	if (!is_bystander(notice->head.serial))
		policy_started(&threads->policy, thread, threads->now_ns);
	threads->stats.threads++;
	return thread;
}

/* The row goes first: a sink that forgets old names keeps only those of the threads it knows. */
static void name_bystander(struct bpf_threads *threads, struct bpf_thread *thread)
{
	const struct thread_row *row = &thread->base.stream.row;
	struct sink *sink = threads->opts->sink;
	AUTO_BUF record = { 0 };

	flush_thread(threads, thread);
	synth_comm(&record, row->comm, 0,
		   &(struct synth_trailer){ .pid = row->pid, .tid = row->tid, .id = 1 });
	reader_stats_check(&threads->stats, sink->ops->write_track(sink, &record));
}

/* A bystander gets its row and its name with its first hit. */
static struct bpf_thread *add_bystander(struct bpf_threads *threads, uint64_t serial)
{
	struct hy_thread_notice notice = { .head = { .serial = serial, .kind = HY_NOTICE_START },
					   .flags = HY_THREAD_PREEXISTING,
					   .start_ns = threads->shared->start_ns,
					   .comm = "hytrace" };
	struct bpf_thread *thread;

	if (serial == HY_BYSTANDER_SERIAL(HY_BYSTANDER_IDLE)) {
		notice.flags |= HY_THREAD_KERNEL;
		strcpy(notice.comm, "swapper");
	} else {
		notice.inner_pid = notice.inner_tid = notice.ids.pid = notice.ids.tid = getpid();
	}
	thread = add_thread(threads, &notice);
	if (!thread)
		return NULL;
	thread->base.stream.row.flags |= THREAD_ROW_BYSTANDER;
	name_bystander(threads, thread);
	return thread;
}

/* Leaves the thread in the table. */
static void finish_thread(struct bpf_threads *threads, struct bpf_thread *thread)
{
	struct thread_row *row = &thread->base.stream.row;

	if (!is_bystander(row->serial))
		policy_ended(&threads->policy, thread, row->end_ns);
	row->flags |= THREAD_ROW_FINAL;
	thread->base.row_changed = true;
	flush_thread(threads, thread);
	if (!(row->flags & THREAD_ROW_INCOMPLETE)) {
		threads->stats.cpu_ns += row->cpu_ns;
		threads->stats.sampled_ns += thread->base.sampled_ns;
	}
	for (int end = 0; end < HY_STACK_ENDS; end++)
		threads->stats.stack_ends[end] += thread->stack_ends[end];
	threads->last_found = NULL;
	buf_deinit(&thread->departure);
	free(thread);
}

static void on_thread_notice(struct bpf_threads *threads, struct bpf_thread *thread,
			     const struct hy_thread_notice *notice)
{
	bool is_end = notice->head.kind == HY_NOTICE_END;

	if (thread) {
		/* Its losses come after its samples. */
		if (thread->ring)
			drain_ring(&threads->policy, thread, notice->time_ns);
		bpf_thread_apply_notice(thread, notice);
		if (threads->shared->thread_names && notice->ids.pid != notice->ids.tid)
			thread_names_apply(threads->shared->thread_names, &thread->base.stream.row);
	} else if (!(notice->flags & HY_THREAD_ANNOUNCED)) {
		thread = add_thread(threads, notice);
	}
	if (thread && is_end)
		finish_thread(threads, u64map_remove(&threads->by_serial, notice->head.serial));
	else if (thread)
		touch(threads, thread);
}

static void on_sample(struct bpf_threads *threads, struct bpf_thread *thread,
		      const struct hy_notice *notice)
{
	const struct hy_sample *sample = (const struct hy_sample *)(notice + 1);
	struct hy_sample *copy;

	thread->switches = (struct switch_count){ notice->switches, sample->time_ns };
	if (thread->ring)
		drain_ring(&threads->policy, thread, sample->time_ns);
	copy = bpf_thread_reserve(thread, notice, sample->size);
	if (copy) {
		memcpy(copy, sample, sample->size);
		bpf_thread_commit(thread, threads->opts->events, notice, copy, true);
		thread->bridged_bytes += sample->size;
		threads->pending_bytes += sample->size;
	}
	touch(threads, thread);
}

static void on_interval(struct bpf_threads *threads, struct bpf_thread *thread,
			const struct hy_interval_notice *notice)
{
	thread->switches = (struct switch_count){ notice->head.switches, notice->time_ns };
	if (thread->ring)
		drain_ring(&threads->policy, thread, notice->time_ns);
	bpf_thread_add_interval(thread, &threads->opts->events->events.items[notice->head.event],
				notice);
	threads->pending_bytes += thread->departure.size;
	touch(threads, thread);
}

static void on_notice(struct bpf_threads *threads, const struct hy_notice *notice)
{
	struct bpf_thread *thread = find_thread(threads, notice->serial);

	if (notice->kind >= HY_NOTICE_START && notice->kind <= HY_NOTICE_END) {
		on_thread_notice(threads, thread, (const void *)notice);
		return;
	}
	if (notice->kind == HY_NOTICE_ATTENTION) {
		/* Not through the main thread, which a busy machine keeps waiting. */
		threads->lacks_tables |=
			threads->shared->tables && table_builder_poll(threads->shared->tables);
		eventfd_write(threads->shared->host->attention_fd, 1);
	}
	if (!thread && is_bystander(notice->serial))
		thread = add_bystander(threads, notice->serial);
	/* Without a thread, it was under way when the recording ended. */
	if (!thread)
		return;
	switch (notice->kind) {
	case HY_NOTICE_SAMPLE:
	case HY_NOTICE_OFF_CPU:
		on_sample(threads, thread, notice);
		break;
	case HY_NOTICE_INTERVAL:
		on_interval(threads, thread, (const void *)notice);
		break;
	case HY_NOTICE_LOSS:
		if (thread->ring)
			drain_ring(&threads->policy, thread,
				   ((const struct hy_loss_notice *)notice)->time_ns);
		bpf_thread_apply_losses(thread, (const void *)notice);
		touch(threads, thread);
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
	/* After the refresh: any ring that a notice has to be merged with is open by then. */
	policy_take_rings(&threads->policy, threads->now_ns);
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
	struct bpf_thread *thread = find_thread(threads, serial);

	if (!thread || !thread->ring)
		return;
	if (hung_up) {
		policy_ring_hung_up(&threads->policy, thread, threads->now_ns);
		return;
	}
	policy_ring_stirred(&threads->policy, thread, threads->now_ns);
	drain_ring(&threads->policy, thread, threads->now_ns);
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
		struct bpf_thread *thread = entry->value;

		if (!is_bystander(entry->key))
			thread->base.stream.row.flags |= THREAD_ROW_INCOMPLETE;
		thread->base.stream.row.end_ns = threads->now_ns;
		finish_thread(threads, thread);
	}
	u64map_deinit(&threads->by_serial);
	bpf_threads_flush(threads);
}
