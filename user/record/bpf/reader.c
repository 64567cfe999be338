// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/bpf/reader.h"

#include <sys/eventfd.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "record/bpf/bpf_threads.h"
#include "sys/epoll_set.h"

struct reader {
	const struct shared *shared;
	unsigned int index;
	struct bpf_ring *ringbuf;
	struct hy_doorbell *doorbell;
	int epoll_fd, wake_fd;
	pthread_t handle;
	bool is_running;

	struct bpf_threads threads; /* the thread's own */

	pthread_mutex_t lock;
	pthread_cond_t ticked;
	struct reader_stats published;
	uint64_t syncs_asked, syncs_done;
	bool stop_asked;
};

DEFINE_AUTO(reader)

static void publish(struct reader *reader, uint64_t syncs_done)
{
	struct bpf_threads *threads = &reader->threads;

	threads->stats.live_threads = threads->by_serial.count;
	threads->stats.rings = threads->policy.rings;
	threads->stats.ring_bytes = threads->policy.ring_bytes;
	pthread_mutex_lock(&reader->lock);
	reader_stats_publish(&threads->stats, &reader->published);
	reader->syncs_done = syncs_done;
	pthread_cond_broadcast(&reader->ticked);
	pthread_mutex_unlock(&reader->lock);
	if (threads->stats.error)
		eventfd_write(reader->shared->host->attention_fd, 1);
}

/* A ring's thread may end while the ringbuf is drained, so these are looked up again by serial. */
struct ready_ring {
	uint64_t serial;
	bool hung_up;
};

struct wakeup {
	struct ready_ring rings[64];
	int ring_count;
	bool for_track, for_request;
};

static void wait_until(struct reader *reader, uint64_t deadline_ns, struct wakeup *out)
{
	const struct policy *policy = &reader->threads.policy;
	struct epoll_event events[ARRAY_SIZE(out->rings)];
	uint64_t now_ns = clock_now_ns();
	int timeout_ms =
		deadline_ns > now_ns ? (deadline_ns - now_ns + NS_PER_MS - 1) / NS_PER_MS : 0;
	int count;

	/* A new thread needs its ring in time, and the timers on. */
	SHARED_STORE(reader->doorbell->wake_at_birth,
		     reader->shared->ring_mode != RINGS_NEVER &&
			     (!policy->timers_running || deadline_ns > now_ns + policy->youth_ns));
	count = epoll_wait(reader->epoll_fd, events, ARRAY_SIZE(events), timeout_ms);
	reader->threads.stats.wakeups++;
	out->ring_count = 0;
	out->for_track = out->for_request = false;
	for (int i = 0; i < count; i++) {
		const struct thread_ring *ring = events[i].data.ptr;

		if (events[i].data.ptr == reader->shared->track)
			out->for_track = true;
		else if (events[i].data.ptr == &reader->wake_fd)
			out->for_request = !eventfd_read(reader->wake_fd, &(eventfd_t){ 0 });
		else if (ring)
			out->rings[out->ring_count++] =
				(struct ready_ring){ ring->serial, events[i].events & EPOLLHUP };
	}
}

/* The notices come first: they say which thread a ring still belongs to. */
static void drain(struct reader *reader, const struct wakeup *wakeup, bool is_tick)
{
	struct bpf_threads *threads = &reader->threads;
	size_t had_threads = threads->by_serial.count, seen = threads->stats.threads;

	/*
	 * Sequentially consistent: whoever still sees the bell rung has reserved before the drain.
	 */
	__atomic_store_n(&reader->doorbell->rung, 0, __ATOMIC_SEQ_CST);
	bpf_threads_drain_notices(threads, reader->ringbuf);
	for (int i = 0; i < wakeup->ring_count; i++)
		bpf_threads_drain_ring(threads, wakeup->rings[i].serial, wakeup->rings[i].hung_up);
	if (!reader->index && (wakeup->for_track || is_tick || threads->lacks_tables))
		reader_stats_check(&threads->stats, track_drain(reader->shared->track));
	threads->lacks_tables = false;
	if (is_tick)
		bpf_threads_flush(threads);
	else
		bpf_threads_relieve(threads);
	if ((had_threads || threads->stats.threads != seen) && !threads->by_serial.count &&
	    SHARED_LOAD(reader->shared->programs->control->members) <= 0)
		eventfd_write(reader->shared->host->attention_fd, 1);
}

static void *run(void *argument)
{
	struct reader *reader = argument;
	struct bpf_threads *threads = &reader->threads;
	uint64_t tick_ns = 0, policy_ns = 0, syncs = 0;
	bool stopping = false;
	char name[16];

	snprintf(name, sizeof(name), "hytrace-r%u", reader->index % 100);
	pthread_setname_np(pthread_self(), name);
	/* It has to keep up with threads that take every CPU. */
	setpriority(PRIO_PROCESS, gettid(), READER_NICE);
	while (!stopping) {
		struct wakeup wakeup;
		bool is_tick;

		wait_until(reader, MIN(tick_ns, policy_ns), &wakeup);
		if (wakeup.for_request) {
			pthread_mutex_lock(&reader->lock);
			syncs = reader->syncs_asked;
			stopping = reader->stop_asked;
			pthread_mutex_unlock(&reader->lock);
		}
		threads->now_ns = clock_now_ns();
		is_tick = wakeup.for_request || threads->now_ns >= tick_ns;
		drain(reader, &wakeup, is_tick);
		if (stopping)
			bpf_threads_finish(threads);
		policy_ns = policy_run(&threads->policy, threads->now_ns);
		if (is_tick) {
			publish(reader, syncs);
			tick_ns = threads->now_ns + READER_TICK_NS;
		}
	}
	return NULL;
}

static int open_descriptors(struct reader *reader)
{
	int ret;

	reader->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	if (reader->epoll_fd < 0)
		return -errno;
	reader->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (reader->wake_fd < 0)
		return -errno;
	/* Edge-triggered: a ringbuf polls as readable whenever it holds anything at all. */
	ret = epoll_set_add(reader->epoll_fd, reader->ringbuf->fd, EPOLLIN | EPOLLET, NULL);
	ret = ret ?: epoll_set_add(reader->epoll_fd, reader->wake_fd, EPOLLIN, &reader->wake_fd);
	if (!ret && !reader->index)
		ret = track_watch(reader->shared->track, reader->epoll_fd);
	return ret;
}

int reader_new(struct shared *shared, unsigned int index, struct reader **out, struct error *err)
{
	AUTO(reader) *reader = malloc(sizeof(*reader));
	int ret;

	if (!reader)
		return error_no_memory(err);
	*reader = (struct reader){
		.shared = shared,
		.index = index,
		.ringbuf = &shared->programs->ringbufs[index],
		.doorbell = &shared->programs->control->doorbells[index],
		.epoll_fd = -1,
		.wake_fd = -1,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.ticked = PTHREAD_COND_INITIALIZER,
	};
	ret = open_descriptors(reader);
	ret = ret ?: bpf_threads_init(&reader->threads, shared, index, reader->epoll_fd);
	ret = ret ?: -pthread_create(&reader->handle, NULL, run, reader);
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
	bpf_threads_deinit(&reader->threads);
	close_at(&reader->epoll_fd);
	close_at(&reader->wake_fd);
	free(reader);
}

void reader_get_stats(struct reader *reader, bool take_peaks, struct reader_stats *out)
{
	pthread_mutex_lock(&reader->lock);
	reader_stats_read(&reader->published, take_peaks, out);
	pthread_mutex_unlock(&reader->lock);
}
