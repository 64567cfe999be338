// SPDX-License-Identifier: GPL-2.0-or-later
#include "live/live_feed.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/clock.h"

/* A record is stamped a moment before a reader can see it. */
#define IN_FLIGHT_NS (20 * NS_PER_MS)
/* The keeper's time to complete the maps that a reader has just passed on. */
#define KEEPER_GRACE_US 20000
/* How long a death is kept, for an EXIT that comes late. */
#define DEATH_KEPT_NS (2 * NS_PER_SEC)
#define PATIENCE_SECONDS 10

struct live_feed {
	struct live_feed_opts opts;
	struct attr_table events;
	struct live_files files;
	struct live_sink *sink;
	struct live *live;
	struct deaths deaths;
	pthread_t handle;
	bool is_running;
	atomic_uint_fast64_t visited, late;
	atomic_int error;
};

DEFINE_AUTO(live_feed)

static int visit(void *context, struct resolver *resolver, struct trace_event *event)
{
	struct live_feed *feed = context;

	feed->files.pid = event->record->pid;
	feed->files.ppid = event->task ? event->task->leader->ppid : 0;
	atomic_fetch_add_explicit(&feed->visited, 1, memory_order_relaxed);
	return feed->opts.visit(feed->opts.context, resolver, event);
}

static int add_events(struct attr_table *table, const struct event_list *list)
{
	vec_for_each(event, &list->events) {
		struct perf_event_attr attr = event_recorded_attr(event);
		int index = attr_table_add(table, &attr, event->name);
		int ret = index < 0 ? index : attr_table_add_id(table, index, index + 1);

		if (ret)
			return ret;
	}
	return 0;
}

int live_feed_new(const struct live_feed_opts *opts, struct live_feed **out, struct error *err)
{
	struct live_sink_opts sink = { opts->inner, opts->source.readers, opts->queue_size };
	AUTO(live_feed) *feed = calloc(1, sizeof(*feed));
	struct live_opts live;
	int ret;

	if (!feed)
		return error_no_memory(err);
	feed->opts = *opts;
	live_files_init(&feed->files, opts->dir);
	live = (struct live_opts){ &feed->events, &feed->files.locate, visit, feed,
				   opts->source.names };
	ret = add_events(&feed->events, opts->source.events);
	ret = ret ?: live_sink_new(&sink, &feed->sink);
	ret = ret ?: live_new(&live, &feed->live);
	if (ret)
		return error_sys(err, ret, "cannot start the live view");
	*out = TAKE(feed);
	return 0;
}

void live_feed_free(struct live_feed *feed)
{
	if (!feed)
		return;
	if (feed->is_running) {
		live_sink_close(feed->sink);
		pthread_join(feed->handle, NULL);
	}
	live_free(feed->live);
	live_files_deinit(&feed->files);
	deaths_deinit(&feed->deaths);
	live_sink_free(feed->sink);
	attr_table_deinit(&feed->events);
	free(feed);
}

struct sink *live_feed_sink(struct live_feed *feed)
{
	return live_sink_as_sink(feed->sink);
}

const struct attr_table *live_feed_events(const struct live_feed *feed)
{
	return &feed->events;
}

const struct deaths *live_feed_deaths(const struct live_feed *feed)
{
	return &feed->deaths;
}

static int take_deaths(struct live_feed *feed)
{
	AUTO_BUF rows = { 0 };

	live_sink_take_deaths(feed->sink, &rows);
	return deaths_add(&feed->deaths, (const void *)rows.data,
			  rows.size / sizeof(struct thread_row));
}

static int take_jit_news(struct live_feed *feed)
{
	AUTO_BUF news = { 0 };

	live_sink_take_jit_news(feed->sink, &news);
	return live_files_add_jit_news(&feed->files, &news);
}

static void take_files(struct live_feed *feed)
{
	AUTO_BUF fds = { 0 };

	live_sink_take_files(feed->sink, &fds);
	for (size_t i = 0; i < fds.size / sizeof(int); i++)
		live_files_hold(&feed->files, ((int *)fds.data)[i]);
}

static int take_records(struct live_feed *feed)
{
	AUTO_BUF records = { 0 };
	int ret = live_sink_take_track(feed->sink, &records) ?: live_add(feed->live, &records);

	for (unsigned int i = 0; !ret && i < feed->opts.source.readers; i++) {
		live_sink_take_lane(feed->sink, i, &records);
		ret = live_add(feed->live, &records);
	}
	return ret;
}

static void *run(void *argument)
{
	struct live_feed *feed = argument;

	pthread_setname_np(pthread_self(), "hytrace-live");
	for (uint64_t passed_ns = IN_FLIGHT_NS; passed_ns != UINT64_MAX && !feed->error;) {
		uint64_t up_to_ns = passed_ns = live_sink_wait(feed->sink, passed_ns);
		int ret;

		if (passed_ns != UINT64_MAX) {
			usleep(KEEPER_GRACE_US);
			up_to_ns -= IN_FLIGHT_NS;
		}
		take_files(feed);
		ret = take_records(feed) ?: take_deaths(feed) ?: take_jit_news(feed) ?: live_advance(feed->live, up_to_ns);
		deaths_forget(&feed->deaths, up_to_ns - MIN(up_to_ns, DEATH_KEPT_NS));
		live_files_forget(&feed->files, up_to_ns - MIN(up_to_ns, DEATH_KEPT_NS));
		feed->error = ret ?: feed->opts.caught_up(feed->opts.context, up_to_ns);
		feed->late = live_late_samples(feed->live);
	}
	return NULL;
}

int live_feed_start(struct live_feed *feed, struct error *err)
{
	int ret = -pthread_create(&feed->handle, NULL, run, feed);

	feed->is_running = !ret;
	return ret ? error_sys(err, ret, "cannot start a thread") : 0;
}

int live_feed_finish(struct live_feed *feed, struct error *err)
{
	live_sink_close(feed->sink);
	while (feed->is_running) {
		uint64_t visited = feed->visited;
		struct timespec deadline;

		clock_gettime(CLOCK_REALTIME, &deadline);
		deadline.tv_sec += PATIENCE_SECONDS;
		feed->is_running = pthread_timedjoin_np(feed->handle, NULL, &deadline);
		if (feed->is_running && feed->visited == visited)
			return error_set(
				err, -ETIMEDOUT,
				"the live view stopped early: a file of the target does not answer");
	}
	if (feed->error == -ENOBUFS)
		return error_set(
			err, -ENOBUFS,
			"the live view stopped early: it fell too far behind the target's maps and births");
	return feed->error ? error_sys(err, feed->error, "the live view stopped early") : 0;
}

bool live_feed_has_failed(const struct live_feed *feed)
{
	return feed->error;
}

uint64_t live_feed_dropped(const struct live_feed *feed)
{
	return live_sink_dropped(feed->sink);
}

uint64_t live_feed_late(const struct live_feed *feed)
{
	return feed->late;
}
