// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/reader.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/u64map.h"
#include "base/units.h"
#include "record/sample.h"

#define TICK_NS (100 * NS_PER_MS)
#define BATCH_SIZE (256 * KIB)
#define PENDING_LIMIT (16 * MIB)
#define RELEASE_EVERY 1024
/* BPF takes hits back from a ring that fills up, but not ticks, so those get this much more room.
 */
#define TICK_ROOM 5
#define READER_NICE (-20)

struct reader {
	struct reader_opts opts;
	unsigned int index;
	struct bpf_ring *ringbuf;
	struct hy_doorbell *doorbell;
	int epoll_fd, wake_fd;
	pthread_t handle;
	bool is_running;

	/* The thread's own. */
	struct policy policy;
	struct u64map threads; /* by serial */
	struct thread *last_thread;
	struct thread_queue dirty;
	size_t pending_bytes;
	struct reader_stats stats;
	uint64_t now_ns;

	pthread_mutex_t lock;
	pthread_cond_t ticked;
	struct reader_stats published;
	uint64_t syncs_asked, syncs_done;
	bool stop_asked, harvest_asked;
};

DEFINE_AUTO(reader)

static void check(struct reader *reader, int ret)
{
	if (ret && !reader->stats.error)
		reader->stats.error = ret;
}

static void write_batch(struct reader *reader, struct thread *thread)
{
	struct sink *sink = reader->opts.sink;
	struct batch *batch = &thread->batch;

	if (batch->records.failed)
		check(reader, -ENOMEM);
	if (!batch->records.size)
		return;
	tally_add(&reader->stats.tally, &batch->tally);
	reader->stats.bytes += batch->records.size;
	check(reader, sink->ops->write(sink, reader->index, &thread->stream, batch));
	batch->records.size = 0;
	batch->tally = (struct tally){ 0 };
}

static void flush_thread(struct reader *reader, struct thread *thread)
{
	struct sink *sink = reader->opts.sink;

	write_batch(reader, thread);
	buf_deinit(&thread->batch.records);
	if (thread->row_changed)
		check(reader, sink->ops->note(sink, reader->index, &thread->stream));
	if (thread->is_dirty)
		TAILQ_REMOVE(&reader->dirty, thread, dirty);
	thread->row_changed = thread->is_dirty = false;
}

static void flush_dirty(struct reader *reader)
{
	while (!TAILQ_EMPTY(&reader->dirty))
		flush_thread(reader, TAILQ_FIRST(&reader->dirty));
	reader->pending_bytes = 0;
}

static void touch(struct reader *reader, struct thread *thread)
{
	if (thread->batch.records.size >= BATCH_SIZE)
		write_batch(reader, thread);
	if (!thread->is_dirty)
		TAILQ_INSERT_TAIL(&reader->dirty, thread, dirty);
	thread->is_dirty = true;
}

static void note_fill(struct reader_stats *stats, uint32_t tid, unsigned int fill)
{
	size_t at = 0;

	for (size_t i = 0; i < READER_FULLEST; i++) {
		if (stats->fullest[i].tid == tid || !stats->fullest[i].tid) {
			at = i;
			break;
		}
		if (stats->fullest[i].fill < stats->fullest[at].fill)
			at = i;
	}
	if (fill >= stats->fullest[at].fill) {
		stats->fullest[at].tid = tid;
		stats->fullest[at].fill = fill;
	}
}

static void ring_drained(struct policy *policy, struct thread *thread)
{
	struct reader *reader = container_of(policy, struct reader, policy);
	struct thread_ring *ring = thread->ring;

	if (ring && ring->peak_fill) {
		note_fill(&reader->stats, thread->stream.row.tid,
			  ring->peak_fill * 100 / ring->ring.size);
		reader->pending_bytes += ring->peak_fill;
		ring->peak_fill = 0;
	}
	if (reader->opts.overwrites)
		write_batch(reader, thread);
	if (thread->batch.records.size || thread->row_changed)
		touch(reader, thread);
}

static struct thread *find_thread(struct reader *reader, uint64_t serial)
{
	if (!reader->last_thread || reader->last_thread->stream.row.serial != serial)
		reader->last_thread = u64map_get(&reader->threads, serial);
	return reader->last_thread;
}

static struct thread *add_thread(struct reader *reader, const struct hy_thread_notice *notice)
{
	struct thread *thread = calloc(1, sizeof(*thread));

	if (!thread || u64map_put(&reader->threads, notice->head.serial, thread)) {
		free(thread);
		check(reader, -ENOMEM);
		return NULL;
	}
	thread_apply_notice(thread, notice);
	thread->switches = (struct switch_count){ notice->head.switches, notice->time_ns };
	policy_started(&reader->policy, thread, reader->now_ns);
	reader->stats.threads++;
	return thread;
}

/* Leaves the thread in the table. */
static void finish_thread(struct reader *reader, struct thread *thread)
{
	struct thread_row *row = &thread->stream.row;

	policy_ended(&reader->policy, thread, row->end_ns);
	row->flags |= THREAD_ROW_FINAL;
	thread->row_changed = true;
	flush_thread(reader, thread);
	if (!(row->flags & THREAD_ROW_INCOMPLETE)) {
		reader->stats.cpu_ns += row->cpu_ns;
		reader->stats.sampled_ns += thread->sampled_ns;
	}
	reader->last_thread = NULL;
	buf_deinit(&thread->departure);
	free(thread);
}

static void on_thread_notice(struct reader *reader, struct thread *thread,
			     const struct hy_thread_notice *notice)
{
	bool is_end = notice->head.kind == HY_NOTICE_END;

	if (thread) {
		/* Its losses come after its samples, and so does a new program's stack. */
		if (thread->ring)
			handover_drain(&reader->policy.handover, thread, notice->time_ns);
		thread_apply_notice(thread, notice);
	} else if (!(notice->flags & HY_THREAD_ANNOUNCED)) {
		thread = add_thread(reader, notice);
	}
	if (thread && is_end)
		finish_thread(reader, u64map_remove(&reader->threads, notice->head.serial));
	else if (thread)
		touch(reader, thread);
}

static void on_sample(struct reader *reader, struct thread *thread, const struct hy_notice *notice)
{
	const struct event *event = &reader->opts.events->events.items[notice->event];
	const struct hy_sample *sample = (const struct hy_sample *)(notice + 1);
	struct hy_sample *copy;

	thread->switches = (struct switch_count){ notice->switches, sample->time_ns };
	if (thread->ring) {
		handover_drain(&reader->policy.handover, thread, sample->time_ns);
		touch(reader, thread);
		if (handover_is_duplicate(&reader->policy.handover, thread, notice->event,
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
		if (event->bpf.ring_index != HY_NO_RING)
			thread->bridged_bytes +=
				sample->size * (event->class == EVENT_SAMPLED ? TICK_ROOM : 1);
		reader->pending_bytes += sample->size;
	}
	touch(reader, thread);
}

static void on_interval(struct reader *reader, struct thread *thread,
			const struct hy_interval_notice *notice)
{
	thread->switches = (struct switch_count){ notice->head.switches, notice->time_ns };
	if (thread->ring)
		handover_drain(&reader->policy.handover, thread, notice->time_ns);
	thread_add_interval(thread, &reader->opts.events->events.items[notice->head.event], notice);
	reader->pending_bytes += thread->departure.size;
	touch(reader, thread);
}

static void on_notice(struct reader *reader, const struct hy_notice *notice)
{
	struct thread *thread = find_thread(reader, notice->serial);
	const struct hy_sample *sample = (const void *)(notice + 1);

	if (notice->kind >= HY_NOTICE_START && notice->kind <= HY_NOTICE_END)
		on_thread_notice(reader, thread, (const void *)notice);
	else if (notice->kind == HY_NOTICE_ATTENTION)
		eventfd_write(reader->opts.attention_fd, 1);
	/* Without a thread, it was under way when the recording ended. */
	if (!thread)
		return;
	switch (notice->kind) {
	case HY_NOTICE_SAMPLE:
		on_sample(reader, thread, notice);
		break;
	case HY_NOTICE_OFF_CPU:
		thread->departure.size = 0;
		buf_add(&thread->departure, sample, sample->size);
		break;
	case HY_NOTICE_INTERVAL:
		on_interval(reader, thread, (const void *)notice);
		break;
	case HY_NOTICE_LOSS:
		thread_apply_losses(thread, (const void *)notice);
		touch(reader, thread);
		break;
	case HY_NOTICE_RING_LEFT:
		policy_ring_left(&reader->policy, thread);
		break;
	case HY_NOTICE_STIR:
		policy_ring_stirred(&reader->policy, thread, reader->now_ns);
		break;
	default:
		break;
	}
}

/* Takes all that was reserved before the call, waiting for records that are still being written. */
static void drain_ringbuf(struct reader *reader)
{
	struct bpf_ring *ringbuf = reader->ringbuf;
	unsigned int count = 0;

	/* Sequentially consistent: whoever still sees the bell rung has reserved before the
	 * refresh. */
	__atomic_store_n(&reader->doorbell->rung, 0, __ATOMIC_SEQ_CST);
	bpf_ring_refresh(ringbuf);
	reader->stats.ringbuf_fill =
		MAX(reader->stats.ringbuf_fill, bpf_ring_fill(ringbuf) * 100 / ringbuf->size);
	while (bpf_ring_fill(ringbuf)) {
		uint32_t size;

		on_notice(reader, bpf_ring_await(ringbuf, &size));
		bpf_ring_skip(ringbuf, size);
		if (++count % RELEASE_EVERY == 0)
			bpf_ring_release(ringbuf);
	}
	bpf_ring_release(ringbuf);
}

/* A ring's thread may end while the ringbuf is drained, so these are looked up again by serial. */
struct ready_ring {
	uint64_t serial;
	bool hung_up;
};

static void on_ring_ready(struct reader *reader, const struct ready_ring *ready)
{
	struct thread *thread = find_thread(reader, ready->serial);

	if (!thread || !thread->ring)
		return;
	if (ready->hung_up) {
		policy_ring_hung_up(&reader->policy, thread, reader->now_ns);
		return;
	}
	handover_drain(&reader->policy.handover, thread, reader->now_ns);
	ring_drained(&reader->policy, thread);
	policy_ring_stirred(&reader->policy, thread, reader->now_ns);
}

static void publish(struct reader *reader, uint64_t syncs_done)
{
	struct reader_stats *stats = &reader->stats, earlier;

	stats->live_threads = reader->threads.count;
	stats->rings = reader->policy.rings;
	stats->ring_bytes = reader->policy.ring_bytes;
	pthread_mutex_lock(&reader->lock);
	earlier = reader->published;
	reader->published = *stats;
	reader->published.ringbuf_fill = MAX(earlier.ringbuf_fill, stats->ringbuf_fill);
	for (size_t i = 0; i < READER_FULLEST; i++)
		if (earlier.fullest[i].tid)
			note_fill(&reader->published, earlier.fullest[i].tid,
				  earlier.fullest[i].fill);
	reader->syncs_done = syncs_done;
	pthread_cond_broadcast(&reader->ticked);
	pthread_mutex_unlock(&reader->lock);
	stats->ringbuf_fill = 0;
	memset(stats->fullest, 0, sizeof(stats->fullest));
	if (stats->error)
		eventfd_write(reader->opts.attention_fd, 1);
}

static void tick(struct reader *reader)
{
	struct sink *sink = reader->opts.sink;

	policy_tick(&reader->policy, reader->now_ns);
	flush_dirty(reader);
	check(reader, sink->ops->flush(sink, reader->index, reader->now_ns));
}

struct wakeup {
	struct ready_ring rings[64];
	int ring_count;
	bool for_track, for_request;
};

static void wait_until(struct reader *reader, uint64_t deadline_ns, struct wakeup *out)
{
	struct epoll_event events[ARRAY_SIZE(out->rings)];
	uint64_t now_ns = clock_now_ns();
	int timeout_ms =
		deadline_ns > now_ns ? (deadline_ns - now_ns + NS_PER_MS - 1) / NS_PER_MS : 0;
	int count;

	/* A new thread needs its ring in time, and the timers on. */
	SHARED_STORE(reader->doorbell->wake_at_birth,
		     reader->policy.mode != RINGS_NEVER &&
			     (!reader->policy.handover.timers_running ||
			      deadline_ns > now_ns + reader->policy.youth_ns));
	count = epoll_wait(reader->epoll_fd, events, ARRAY_SIZE(events), timeout_ms);
	reader->stats.wakeups++;
	out->ring_count = 0;
	out->for_track = out->for_request = false;
	for (int i = 0; i < count; i++) {
		const struct thread *thread = events[i].data.ptr;

		if (events[i].data.ptr == reader->opts.track)
			out->for_track = true;
		else if (events[i].data.ptr == &reader->wake_fd)
			out->for_request = !eventfd_read(reader->wake_fd, &(eventfd_t){ 0 });
		else if (thread)
			out->rings[out->ring_count++] =
				(struct ready_ring){ thread->stream.row.serial,
						     events[i].events & EPOLLHUP };
	}
}

/* The notices come first: they say which thread a ring still belongs to. */
static void drain(struct reader *reader, const struct wakeup *wakeup, bool is_tick)
{
	size_t had_threads = reader->threads.count, seen = reader->stats.threads;

	drain_ringbuf(reader);
	for (int i = 0; i < wakeup->ring_count; i++)
		on_ring_ready(reader, &wakeup->rings[i]);
	if (!reader->index && (wakeup->for_track || is_tick))
		check(reader, track_drain(reader->opts.track));
	if (is_tick)
		tick(reader);
	else if (reader->pending_bytes > PENDING_LIMIT)
		flush_dirty(reader);
	if ((had_threads || reader->stats.threads != seen) && !reader->threads.count &&
	    SHARED_LOAD(reader->opts.programs->control->members) <= 0)
		eventfd_write(reader->opts.attention_fd, 1);
}

static void harvest(struct reader *reader)
{
	uint64_t started_ns;

	u64map_for_each(entry, &reader->threads)
		if (((struct thread *)entry->value)->ring)
			policy_begin_harvest(&reader->policy, entry->value);
	usleep(HANDOVER_GRACE_NS / NS_PER_US);
	started_ns = reader->stats.harvested_ns = clock_now_ns();
	u64map_for_each(entry, &reader->threads)
		if (((struct thread *)entry->value)->ring)
			policy_harvest(&reader->policy, entry->value, started_ns);
	log_debug("reader %u copied %zu rings in %s", reader->index, reader->policy.rings,
		  units_duration(clock_now_ns() - started_ns).text);
}

/* Their END never came. */
static void abandon_threads(struct reader *reader)
{
	u64map_for_each(entry, &reader->threads) {
		struct thread *thread = entry->value;

		thread->stream.row.flags |= THREAD_ROW_INCOMPLETE;
		thread->stream.row.end_ns = reader->now_ns;
		finish_thread(reader, thread);
	}
	u64map_deinit(&reader->threads);
	tick(reader);
}

static void *run(void *argument)
{
	struct reader *reader = argument;
	uint64_t tick_ns = 0, policy_ns = 0, syncs = 0;
	bool stopping = false;
	char name[16];

	snprintf(name, sizeof(name), "hytrace-r%u", reader->index % 100);
	pthread_setname_np(pthread_self(), name);
	/* It has to keep up with threads that take every CPU. */
	setpriority(PRIO_PROCESS, gettid(), READER_NICE);
	while (!stopping) {
		struct wakeup wakeup;
		bool is_tick, harvests = false;

		wait_until(reader, MIN(tick_ns, policy_ns), &wakeup);
		if (wakeup.for_request) {
			pthread_mutex_lock(&reader->lock);
			syncs = reader->syncs_asked;
			stopping = reader->stop_asked;
			harvests = reader->harvest_asked;
			reader->harvest_asked = false;
			pthread_mutex_unlock(&reader->lock);
		}
		if (harvests)
			harvest(reader);
		reader->now_ns = clock_now_ns();
		is_tick = wakeup.for_request || reader->now_ns >= tick_ns;
		drain(reader, &wakeup, is_tick);
		if (stopping)
			abandon_threads(reader);
		policy_ns = policy_run(&reader->policy, reader->now_ns);
		if (is_tick) {
			publish(reader, syncs);
			tick_ns = reader->now_ns + TICK_NS;
		}
	}
	return NULL;
}

static int watch(struct reader *reader, int fd, uint32_t events, void *data)
{
	return epoll_ctl(reader->epoll_fd, EPOLL_CTL_ADD, fd,
			 &(struct epoll_event){ events, { data } })
		       ? -errno
		       : 0;
}

static int open_descriptors(struct reader *reader)
{
	reader->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	if (reader->epoll_fd < 0)
		return -errno;
	reader->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (reader->wake_fd < 0)
		return -errno;
	/* Edge-triggered: a ringbuf polls as readable whenever it holds anything at all. */
	return watch(reader, reader->ringbuf->fd, EPOLLIN | EPOLLET, NULL)
	       ?: watch(reader, reader->wake_fd, EPOLLIN, &reader->wake_fd)
	       ?: reader->index ? 0 : track_watch(reader->opts.track, reader->epoll_fd);
}

int reader_new(const struct reader_opts *opts, unsigned int index, struct reader **out,
	       struct error *err)
{
	AUTO(reader) *reader = malloc(sizeof(*reader));
	int ret;

	if (!reader)
		return error_no_memory(err);
	*reader = (struct reader){
		.opts = *opts,
		.index = index,
		.ringbuf = &opts->programs->ringbufs[index],
		.doorbell = &opts->programs->control->doorbells[index],
		.epoll_fd = -1,
		.wake_fd = -1,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.ticked = PTHREAD_COND_INITIALIZER,
	};
	TAILQ_INIT(&reader->dirty);
	ret = open_descriptors(reader);
	if (!ret) {
		reader->policy = (struct policy){
			.mode = opts->mode,
			.handover = { opts->programs, opts->events, opts->notes, index,
				      opts->overwrites },
			.budget = opts->budget,
			.bridge = opts->bridge,
			.epoll_fd = reader->epoll_fd,
			.drained = ring_drained,
		};
		policy_init(&reader->policy);
		ret = -pthread_create(&reader->handle, NULL, run, reader);
	}
	if (ret)
		return error_sys(err, ret, "cannot start reader %u", index);
	reader->is_running = true;
	*out = TAKE(reader);
	return 0;
}

static uint64_t ask(struct reader *reader, bool stop)
{
	uint64_t sync;

	pthread_mutex_lock(&reader->lock);
	sync = ++reader->syncs_asked;
	reader->stop_asked |= stop;
	pthread_mutex_unlock(&reader->lock);
	eventfd_write(reader->wake_fd, 1);
	return sync;
}

void reader_ask_harvest(struct reader *reader)
{
	pthread_mutex_lock(&reader->lock);
	reader->harvest_asked = true;
	pthread_mutex_unlock(&reader->lock);
	ask(reader, false);
}

void reader_sync(struct reader *reader)
{
	uint64_t sync = ask(reader, false);

	pthread_mutex_lock(&reader->lock);
	while (reader->syncs_done < sync)
		pthread_cond_wait(&reader->ticked, &reader->lock);
	pthread_mutex_unlock(&reader->lock);
}

void reader_stop(struct reader *reader)
{
	if (!reader->is_running)
		return;
	ask(reader, true);
	pthread_join(reader->handle, NULL);
	reader->is_running = false;
}

void reader_free(struct reader *reader)
{
	if (!reader)
		return;
	reader_stop(reader);
	buf_deinit(&reader->policy.handover.harvest);
	close_at(&reader->epoll_fd);
	close_at(&reader->wake_fd);
	free(reader);
}

void reader_get_stats(struct reader *reader, bool take_peaks, struct reader_stats *out)
{
	pthread_mutex_lock(&reader->lock);
	*out = reader->published;
	if (take_peaks) {
		reader->published.ringbuf_fill = 0;
		memset(reader->published.fullest, 0, sizeof(reader->published.fullest));
	}
	pthread_mutex_unlock(&reader->lock);
}
