// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <pthread.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/flag_value.h"
#include "cli/live_print.h"
#include "output/encode/spool.h"
#include "output/top/top_screen.h"
#include "output/top/top_text.h"

#define LOOK_EVERY_MS 50
#define CUT_AHEAD_NS (80 * NS_PER_MS)
#define SHORTEST_INTERVAL_NS (100 * NS_PER_MS)
#define LONGEST_INTERVAL_NS (3600 * NS_PER_SEC)
#define DEFAULT_ROWS 15
#define RECORD_QUEUE_SIZE (16 * MIB)
#define TEXT_QUEUE_SIZE MIB
#define MOST_WAITING_SLICES 16

struct settings {
	struct trace_settings trace;
	uint64_t interval_ns, rows;
	bool plain;
};

static int apply_interval(void *data, const char *value, struct error *err)
{
	struct settings *settings = data;
	int ret = flag_duration(value, &settings->interval_ns, err);

	if (!ret && (settings->interval_ns < SHORTEST_INTERVAL_NS ||
		     settings->interval_ns > LONGEST_INTERVAL_NS))
		return error_set(err, -EINVAL, "expected a time from 100ms to 1h");
	return ret;
}

/* -I is also stat's, where perf has made a bare number count milliseconds. */
static int apply_interval_letter(void *settings, const char *value, struct error *err)
{
	uint64_t seconds;
	int ret = apply_interval(settings, value, err);

	if (!ret && !units_parse_count(value, &seconds) && seconds >= 100)
		log_warn("top's -I %s is %s seconds; for milliseconds, write %sms", value, value,
			 value);
	return ret;
}

static int apply_rows(void *settings, const char *value, struct error *err)
{
	return flag_count(value, 1, INT32_MAX, &((struct settings *)settings)->rows, err);
}

static int apply_off_cpu(void *settings, UNUSED const char *value, UNUSED struct error *err)
{
	struct event_opts *events = &((struct settings *)settings)->trace.events;

	events->off_cpu = true;
	events->off_cpu_min_ns = EVENT_DEFAULT_OFF_CPU_MIN_NS;
	return 0;
}

static const struct flag view_flags[] = {
	{ "off-cpu", 0, NULL, "also show the time spent waiting, by the function that asked for it",
	  .apply = apply_off_cpu },
	{ "interval", 0, "TIME",
	  "refresh this often (default 1s); the screen adds up five intervals",
	  .apply = apply_interval },
	{ NULL, 'I', "TIME", NULL, .apply = apply_interval_letter },
	{ "delay", 0, "TIME", NULL, .apply = apply_interval },
	{ "plain", 0, NULL, "print a snapshot of each interval, as it does off a terminal",
	  FLAG_SETS(struct settings, plain) },
	{ "stdio", 0, NULL, NULL, FLAG_SETS(struct settings, plain) },
	{ "limit", 0, "N", "functions and threads in a snapshot (default 15)",
	  .apply = apply_rows },
	{ "rows", 0, "N", NULL, .apply = apply_rows },
	{ "entries", 'E', "N", NULL, .apply = apply_rows },
	{ 0 },
};

struct top {
	const struct settings *settings;
	struct tracer tracer;
	struct live_feed *feed;
	struct spool *spool;
	bool has_screen, is_stuck;
	uint64_t cuts_of_waits;
	struct top_view view;

	/* The feed's thread counts, and hands over finished slices. */
	struct top_counter counter;
	uint64_t cut_ns;
	pthread_mutex_t lock;
	struct top_slice *waiting[MOST_WAITING_SLICES];
	size_t waiting_count;
};

static void top_deinit(struct top *top)
{
	tracer_deinit(&top->tracer);
	spool_free(top->spool);
	top_view_deinit(&top->view);
	if (top->is_stuck)
		return;
	live_feed_free(top->feed);
	top_counter_deinit(&top->counter);
	while (top->waiting_count)
		top_slice_free(top->waiting[--top->waiting_count]);
}

static int cut_slice(struct top *top, uint64_t end_ns)
{
	AUTO(top_slice) *slice = NULL;

	if (top_counter_cut(&top->counter, top->cut_ns, end_ns, &slice))
		return -ENOMEM;
	top->cut_ns = end_ns;
	pthread_mutex_lock(&top->lock);
	/* They pile up only behind a terminal that takes no output. */
	if (top->waiting_count < MOST_WAITING_SLICES)
		top->waiting[top->waiting_count++] = TAKE(slice);
	pthread_mutex_unlock(&top->lock);
	return 0;
}

/* The last interval of a --duration ends with the session, which leaves no sliver after it. */
static int cut_if_due(struct top *top, uint64_t time_ns)
{
	uint64_t interval_ns = top->settings->interval_ns,
		 duration_ns = top->settings->trace.duration_ns, end_ns;

	if (time_ns < top->cut_ns + interval_ns)
		return 0;
	end_ns = time_ns - (time_ns - top->cut_ns) % interval_ns;
	return duration_ns && end_ns >= top->tracer.start_ns + duration_ns ? 0
									   : cut_slice(top, end_ns);
}

static int count_event(void *context, struct resolver *resolver, struct trace_event *event)
{
	struct top *top = context;

	return cut_if_due(top, event->record->time)
		       ?: top_counter_add(&top->counter, resolver, event);
}

static int catch_up(void *context, uint64_t up_to_ns)
{
	struct top *top = context;

	return up_to_ns == UINT64_MAX
		       ? cut_slice(top, MAX(top->tracer.end_ns, top->cut_ns + NS_PER_MS))
		       : cut_if_due(top, up_to_ns);
}

static struct top_slice *take_slice(struct top *top)
{
	struct top_slice *slice = NULL;

	pthread_mutex_lock(&top->lock);
	if (top->waiting_count) {
		slice = top->waiting[0];
		memmove(top->waiting, top->waiting + 1,
			--top->waiting_count * sizeof(*top->waiting));
	}
	pthread_mutex_unlock(&top->lock);
	return slice;
}

static uint64_t lost_samples(struct top *top)
{
	struct session_totals totals;

	session_get_totals(top->tracer.session, &totals);
	return totals.tally.lost + totals.lost_unplaced + live_feed_dropped(top->feed);
}

static int print_snapshot(struct top *top, struct top_slice *const *slices, size_t count)
{
	struct top_snapshot snapshot = { top->view.events,
					 top->tracer.start_ns,
					 lost_samples(top),
					 top->settings->rows,
					 slices,
					 count };
	int ret;

	if (!count || !spool_admit(top->spool))
		return 0;
	ret = top_write_snapshot(&snapshot, spool_writer(top->spool));
	ret = ret ?: spool_end_item(top->spool);
	return ret ?: spool_flush(top->spool);
}

/* Returns whether there were any, or a negative errno. */
static int show_slices(struct top *top)
{
	for (bool has_news = false;; has_news = true) {
		AUTO(top_slice) *slice = take_slice(top);
		int ret;

		if (!slice)
			return has_news;
		ret = top->has_screen ? top_view_add(&top->view, TAKE(slice))
				      : print_snapshot(top, &slice, 1);
		if (ret)
			return ret;
	}
}

/* A wait is sent when it ends, so just before an interval does, those that go on are cut. */
static void cut_waits(struct top *top)
{
	uint64_t interval_ns = top->settings->interval_ns;
	uint64_t number = (clock_now_ns() - top->tracer.start_ns + CUT_AHEAD_NS) / interval_ns;

	if (top->settings->trace.events.off_cpu && number > top->cuts_of_waits)
		session_collect(top->tracer.session);
	top->cuts_of_waits = number;
}

static int watch(struct top *top)
{
	AUTO(top_screen) *screen = NULL;
	int ret = top->has_screen ? top_screen_new(&screen) : 0;

	for (bool is_first = true; ret >= 0; is_first = false) {
		cut_waits(top);
		ret = show_slices(top);
		if (ret >= 0 && screen)
			ret = top_screen_update(screen, &top->view,
						buf_text(&top->tracer.description),
						lost_samples(top), ret || is_first);
		if (top->view.wants_to_quit || spool_error(top->spool) ||
		    live_feed_has_failed(top->feed) ||
		    !tracer_wait(&top->tracer, LOOK_EVERY_MS, screen ? STDIN_FILENO : -1))
			break;
	}
	return MIN(ret, 0);
}

/* The last screen is printed, so that a target that ends does not take it along. */
static int finish(struct top *top, int ret)
{
	int status = tracer_stop(&top->tracer);
	struct error err;
	int feed_ret = live_feed_finish(top->feed, &err);

	top->is_stuck = feed_ret == -ETIMEDOUT;
	ret = ret ?: show_slices(top);
	ret = MIN(ret, 0);
	if (!ret && top->has_screen && !top->view.wants_to_quit)
		ret = print_snapshot(top, top->view.slices, top->view.slice_count);
	live_drain(top->spool, LIVE_PATIENCE_NS);
	if (ret)
		error_sys(&err, ret, "cannot show the live view");
	else if (!feed_ret && spool_error(top->spool) && spool_error(top->spool) != -EPIPE)
		ret = error_sys(&err, spool_error(top->spool), "cannot write to standard output");
	if (!spool_error(top->spool) && spool_unwritten(top->spool))
		log_warn("%s snapshots were not printed, because the output did not take them",
			 units_count(spool_unwritten(top->spool)).text);
	return ret || feed_ret ? command_fail(&err) : status;
}

/* In the launched command, which would otherwise write over the screen and take its keys. */
static void leave_terminal(void)
{
	AUTO_CLOSE int null_fd = open("/dev/null", O_RDWR | O_CLOEXEC);

	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (isatty(fd))
			dup2(null_fd, fd);
}

static int start(struct top *top, struct error *err)
{
	struct live_feed_opts opts = { tracer_source(&top->tracer), .queue_size = RECORD_QUEUE_SIZE,
				       .visit = count_event, .caught_up = catch_up,
				       .context = top };
	int ret;

	if (top->has_screen)
		top_screen_reserve_signals();
	ret = spool_new(STDOUT_FILENO, TEXT_QUEUE_SIZE, &top->spool);
	if (ret)
		return error_sys(err, ret, "cannot start the live view");
	ret = live_feed_new(&opts, &top->feed, err);
	ret = ret
		      ?: tracer_attach(&top->tracer, live_feed_sink(top->feed), LONE_FEED_FDS, NULL,
				       err);
	ret = ret ?: tracer_go(&top->tracer, err);
	if (ret)
		return ret;
	top->view.events = live_feed_events(top->feed);
	vec_for_each(event, &top->view.events->entries)
		if ((*event)->is_off_cpu)
			top->view.query.event = (*event)->index;
	top->cut_ns = top->tracer.start_ns;
	return live_feed_start(top->feed, err);
}

static int trace(struct settings *settings)
{
	CLEANUP(top_deinit)
	struct top top = { settings, .lock = PTHREAD_MUTEX_INITIALIZER,
			   .has_screen = !settings->plain && top_screen_is_possible() };
	struct error err;
	int status;

	if (top.has_screen)
		pthread_atfork(NULL, NULL, leave_terminal);
	status = tracer_init(&top.tracer, &settings->trace);
	if (status != COMMAND_CONTINUE)
		return status;
	return start(&top, &err) ? command_fail(&err) : finish(&top, watch(&top));
}

static int run(int argc, char **argv)
{
	struct settings settings = { .interval_ns = NS_PER_SEC, .rows = DEFAULT_ROWS };
	char **operands;
	int status = command_parse(&top_command, argc, argv, &settings, &operands);

	if (status == COMMAND_CONTINUE)
		status = trace_settings_finish(&settings.trace, &top_command, operands);
	if (status == COMMAND_CONTINUE)
		status = trace(&settings);
	trace_settings_deinit(&settings.trace);
	return status;
}

const struct command top_command = {
	.name = "top",
	.summary = "Watch the hottest functions and threads, live",
	.usage =
		"[FLAG...] -p PID[,PID] | -t TID[,TID]\n[FLAG...] --container ID | --cgroup PATH | -a\n[FLAG...] -- COMMAND [ARGUMENT...]",
	.description =
		"Shows where the target spends its time now, and writes no recording. Press ? for the\n"
		"keys. Off a terminal it prints plain snapshots.",
	.groups =
		(const struct flag_group[]){
			{ "Target", target_flags, offsetof(struct settings, trace) },
			{ "Events", event_flags, offsetof(struct settings, trace) },
			{ "Sampling and stacks", sampling_flags, offsetof(struct settings, trace) },
			{ "View", view_flags, 0 },
			{ "Buffers", buffer_flags, offsetof(struct settings, trace) },
			{ 0 },
		},
	.examples =
		"hytrace top -f -p 1234\nhytrace top -- make -j8\nhytrace top -p 1234 --interval 10s -d 1m >top.log",
	.runs_command = true,
	.run = run,
};
