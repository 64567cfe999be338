// SPDX-License-Identifier: GPL-2.0-or-later
/* The engine without BPF: one reader opens a ring for each thread that perf tells it of. */
#include <sched.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "record/engine/engine.h"
#include "record/plain/family_scan.h"
#include "sys/privilege.h"

#define READER_SLICE_NS (100 * NS_PER_US)
/* Of the session's reserve, what the BPF programs would have taken. */
#define PROGRAM_FDS 24

struct plain_engine {
	struct engine base;
	const struct engine_host *host;
	VEC(int) anchors;
	int epoll_fd, stop_fd;
	pthread_t reader;
	bool is_running;

	/* Whoever wants the lock holds the turnstile, or a busy reader would never let it in. */
	pthread_mutex_t turnstile, lock;
	struct plain_threads threads;
	struct family family;
	bool stop_asked;

	pthread_mutex_t stats_lock;
	struct reader_stats published;
	uint64_t missed;
};

static struct plain_engine *engine_of(struct engine *base)
{
	return container_of(base, struct plain_engine, base);
}

static void enter(struct plain_engine *engine)
{
	pthread_mutex_lock(&engine->turnstile);
	pthread_mutex_lock(&engine->lock);
	pthread_mutex_unlock(&engine->turnstile);
}

static void leave(struct plain_engine *engine)
{
	pthread_mutex_unlock(&engine->lock);
}

static void publish(struct plain_engine *engine)
{
	struct reader_stats *stats = &engine->threads.stats;

	stats->live_threads = engine->threads.by_tid.count;
	pthread_mutex_lock(&engine->stats_lock);
	reader_stats_publish(stats, &engine->published);
	engine->missed = engine->threads.missed;
	pthread_mutex_unlock(&engine->stats_lock);
	if (stats->error || !stats->live_threads)
		eventfd_write(engine->host->attention_fd, 1);
}

/* Returns the time up to which the sink has everything. */
static uint64_t flush(struct plain_engine *engine)
{
	uint64_t now_ns = family_drain(&engine->family);

	family_flush(&engine->family);
	plain_threads_flush(&engine->threads, now_ns);
	publish(engine);
	return now_ns;
}

/* Anyone may ask for a short slice, with which Linux 6.12 and later let it in sooner. */
static void hurry(void)
{
	struct {
		uint32_t size, policy;
		uint64_t flags;
		int32_t nice;
		uint32_t priority;
		uint64_t runtime_ns, deadline_ns, period_ns;
	} attr = { .size = sizeof(attr), .runtime_ns = READER_SLICE_NS };

	setpriority(PRIO_PROCESS, gettid(), READER_NICE);
	attr.nice = getpriority(PRIO_PROCESS, gettid());
	if (sched_getscheduler(0) == SCHED_OTHER)
		syscall(SYS_sched_setattr, 0, &attr, 0);
}

/* Births and exits come first: they say whose a ring is. Returns whether threads wait for rings. */
static bool attend(struct plain_engine *engine, const struct epoll_event *events, int count)
{
	uint64_t now_ns = family_drain(&engine->family);
	bool has_more = plain_threads_open_rings(&engine->threads);

	family_flush(&engine->family);
	for (int i = 0; i < count; i++)
		plain_threads_drain(&engine->threads, events[i].data.u64,
				    events[i].events & EPOLLHUP, now_ns);
	engine->threads.stats.wakeups++;
	return has_more;
}

static void *run(void *argument)
{
	struct plain_engine *engine = argument;
	bool stopping = false, has_more = false, had_threads = true;
	uint64_t tick_ns = 0;

	pthread_setname_np(pthread_self(), "hytrace-r0");
	hurry();
	while (!stopping) {
		struct epoll_event events[64];
		uint64_t now_ns = clock_now_ns();
		int count = epoll_wait(
			engine->epoll_fd, events, ARRAY_SIZE(events),
			has_more || now_ns >= tick_ns ? 0 : (tick_ns - now_ns) / NS_PER_MS + 1);

		enter(engine);
		stopping = engine->stop_asked;
		has_more = attend(engine, events, count);
		if (clock_now_ns() >= tick_ns || (had_threads && !engine->threads.by_tid.count)) {
			family_repair(&engine->family);
			tick_ns = flush(engine) + READER_TICK_NS;
			has_more = engine->threads.waiting_count;
		}
		had_threads = engine->threads.by_tid.count;
		leave(engine);
	}
	return NULL;
}

/*
 * Each event is tried on hytrace itself and kept, disabled: the first open of a tracepoint and its
 * last close wait for RCU grace periods.
 */
static int open_anchors(struct plain_engine *engine, struct error *err)
{
	const struct event_list *list = engine->host->opts.events;

	if (vec_reserve(&engine->anchors, list->events.count))
		return error_no_memory(err);
	vec_for_each(event, &list->events) {
		struct perf_event_attr attr = event->attr;
		int fd = plain_ring_open_event(event, 0, &attr);

		if (fd >= 0) {
			engine->anchors.items[engine->anchors.count++] = fd;
			continue;
		}
		event->kind->explain(event, fd, err);
		if (fd == -EMFILE)
			error_hint(err, "raise `ulimit -n`, or trace fewer events");
		else if (fd == -EACCES)
			error_hint(err, "run hytrace with sudo, or with CAP_PERFMON");
		return fd;
	}
	return 0;
}

static long fds_reserved(const struct plain_engine *engine)
{
	const struct side_band *band = &engine->family.band;

	return engine->host->fds_reserved - PROGRAM_FDS + engine->anchors.count + band->cpus.count +
	       band->followers.count;
}

static int open_first_rings(struct plain_engine *engine, struct error *err)
{
	const struct session_opts *opts = &engine->host->opts;
	uint64_t lockable = privilege_lockable_bytes();
	struct ring_limits budget = {
		.fds_reserved = fds_reserved(engine),
		.lockable_bytes =
			lockable - MIN(lockable - 1, side_band_size(&engine->family.band)),
	};
	struct ring_budget *left = &engine->threads.budget;
	int ret;

	ring_budget_init(left, opts, &budget);
	if (left->rings > 0 && left->bytes > (long)left->smallest) {
		while (plain_threads_open_rings(&engine->threads))
			;
		if (engine->threads.stats.rings || !engine->threads.waiting_count)
			return 0;
	}
	ret = error_set(err, -ENOMEM, "cannot open even one ring, for want of %s",
			left->rings > 0 ? left->memory_limit : left->ring_limit);
	error_hint(err, "raise that limit, or %s",
		   left->rings <= 0 ? "trace fewer events" : "give a smaller -m");
	return ret;
}

static int open_descriptors(struct plain_engine *engine)
{
	struct epoll_event readable = { .events = EPOLLIN };

	engine->threads.epoll_fd = engine->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	engine->stop_fd = eventfd(0, EFD_CLOEXEC);
	if (engine->epoll_fd < 0 || engine->stop_fd < 0 ||
	    epoll_ctl(engine->epoll_fd, EPOLL_CTL_ADD, engine->stop_fd, &readable))
		return -errno;
	return side_band_watch(&engine->family.band, engine->epoll_fd, NULL);
}

static int start(struct engine *base, struct error *err)
{
	struct plain_engine *engine = engine_of(base);
	const struct session_opts *opts = &engine->host->opts;
	struct family *family = &engine->family;
	int ret = open_anchors(engine, err)
			  ?: family_init(family, engine->host, &engine->threads, err);

	if (ret)
		return ret;
	ret = open_descriptors(engine);
	if (ret)
		return error_sys(err, ret, "cannot start tracing");
	/* The other half is for rings. */
	family->most_followers = MAX(opts->fd_limit - fds_reserved(engine), 0) / 2;
	roster_set_attaching(family->roster, true);
	base->start_ns = clock_now_ns();
	ret = family_attach(family, err) ?: open_first_rings(engine, err);
	if (ret)
		return ret;
	roster_set_attaching(family->roster, false);
	flush(engine);
	ret = -pthread_create(&engine->reader, NULL, run, engine);
	if (ret)
		return error_sys(err, ret, "cannot start a thread");
	engine->is_running = true;
	keeper_sync(engine->host->keeper, KEEPER_DESCRIBED);
	return 0;
}

static void stop(struct engine *base)
{
	struct plain_engine *engine = engine_of(base);

	if (engine->is_running) {
		enter(engine);
		engine->stop_asked = true;
		plain_threads_set_enabled(&engine->threads, false);
		leave(engine);
		eventfd_write(engine->stop_fd, 1);
		pthread_join(engine->reader, NULL);
		flush(engine);
	}
	base->end_ns = clock_now_ns();
	plain_threads_finish(&engine->threads, base->end_ns);
	publish(engine);
}

static void destroy(struct engine *base)
{
	struct plain_engine *engine = engine_of(base);

	family_deinit(&engine->family);
	vec_for_each(anchor, &engine->anchors)
		close(*anchor);
	vec_deinit(&engine->anchors);
	close_at(&engine->epoll_fd);
	close_at(&engine->stop_fd);
	free(engine);
}

static void get_reader_stats(struct engine *base, UNUSED unsigned int index, bool take_peaks,
			     struct reader_stats *out)
{
	struct plain_engine *engine = engine_of(base);

	pthread_mutex_lock(&engine->stats_lock);
	reader_stats_read(&engine->published, take_peaks, out);
	pthread_mutex_unlock(&engine->stats_lock);
}

static void get_losses(struct engine *base, struct session_totals *out)
{
	struct plain_engine *engine = engine_of(base);

	out->lost_track = engine->family.band.lost;
	pthread_mutex_lock(&engine->stats_lock);
	out->missed_threads = engine->missed;
	pthread_mutex_unlock(&engine->stats_lock);
}

static bool poll_target(struct engine *base)
{
	struct reader_stats stats;

	get_reader_stats(base, 0, false, &stats);
	return stats.live_threads;
}

static void renew_cpu(struct engine *base, int cpu)
{
	struct plain_engine *engine = engine_of(base);
	struct side_band *band = &engine->family.band;

	enter(engine);
	if (band->opts.sees_machine) {
		side_band_renew_cpu(band, cpu);
		flush(engine);
	} else if ((size_t)cpu >= band->cpus.count || band->cpus.items[cpu].fd < 0) {
		engine->family.is_blind = true;
		notes_add(
			engine->host->opts.notes,
			"CPU %d has come online; threads and code that start on it are found late, and brief threads not even counted",
			cpu);
	}
	leave(engine);
}

static void set_enabled(struct engine *base, bool enabled)
{
	struct plain_engine *engine = engine_of(base);

	enter(engine);
	plain_threads_set_enabled(&engine->threads, enabled);
	flush(engine);
	leave(engine);
}

static bool take_trigger(UNUSED struct engine *base)
{
	return false;
}

static void sync_reader(struct engine *base)
{
	struct plain_engine *engine = engine_of(base);

	enter(engine);
	flush(engine);
	leave(engine);
}

static uint64_t collect(struct engine *base)
{
	struct plain_engine *engine = engine_of(base);
	uint64_t until_ns;

	enter(engine);
	plain_threads_update(&engine->threads);
	until_ns = flush(engine);
	leave(engine);
	return until_ns;
}

struct engine *plain_engine_new(const struct engine_host *host)
{
	static const struct engine_ops ops = {
		.start = start,
		.stop = stop,
		.free = destroy,
		.poll = poll_target,
		.renew_cpu = renew_cpu,
		.set_enabled = set_enabled,
		.take_trigger = take_trigger,
		.sync = sync_reader,
		.collect = collect,
		.get_reader_stats = get_reader_stats,
		.get_losses = get_losses,
	};
	struct plain_engine *engine = malloc(sizeof(*engine));

	if (!engine)
		return NULL;
	*engine = (struct plain_engine){
		.base.ops = &ops,
		.host = host,
		.epoll_fd = -1,
		.stop_fd = -1,
		.turnstile = PTHREAD_MUTEX_INITIALIZER,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.stats_lock = PTHREAD_MUTEX_INITIALIZER,
	};
	plain_threads_init(&engine->threads, &host->opts);
	return &engine->base;
}
