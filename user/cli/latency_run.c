// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/latency_run.h"

#include <fcntl.h>
#include <pthread.h>

#include "base/log.h"
#include "base/units.h"
#include "cli/tracer.h"
#include "output/text/latency_view.h"
#include "record/disk/output_path.h"
#include "record/sinks/count_sink.h"

#define POLL_MS 100
/* While the cells are over an eighth full. */
#define HURRIED_POLL_MS 20
#define SURVEY_EVERY_NS (2 * NS_PER_SEC)
#define RECORD_QUEUE_SIZE (64 * MIB)
/* Should the feed be stuck, cells do without their labels rather than pile up. */
#define LONGEST_WAIT_NS (10 * NS_PER_SEC)

/* The cells of one look at the tables. Their labels' samples are from before time_ns. */
struct harvest {
	uint64_t time_ns;
	latency_cells cells;
	bool ends_interval;
	struct latency_gaps gaps[HY_MAX_WHATS];
};

struct timing {
	const struct latency_settings *settings;
	struct tracer tracer;
	struct count_sink *sink; /* where there are no labels, and so no feed */
	struct live_feed *feed;
	struct latency_tables tables;
	VEC(struct harvest) harvests;
	struct latency_rows rows;
	struct latency_gaps told[HY_MAX_WHATS];
	uint64_t printed_ns, surveyed_ns;
	struct writer out;
	int file_fd;
	bool is_hurried, is_stuck;

	pthread_mutex_t lock; /* of these two, which the feed's thread changes */
	struct labels labels;
	uint64_t labelled_ns;
};

static void timing_free(struct timing *timing)
{
	if (!timing || timing->is_stuck)
		return;
	session_free(TAKE(timing->tracer.session));
	live_feed_free(timing->feed);
	count_sink_free(timing->sink);
	tracer_deinit(&timing->tracer);
	latency_tables_deinit(&timing->tables);
	vec_for_each(harvest, &timing->harvests)
		vec_deinit(&harvest->cells);
	vec_deinit(&timing->harvests);
	latency_rows_deinit(&timing->rows);
	labels_deinit(&timing->labels);
	close_at(&timing->file_fd);
	free(timing);
}

DEFINE_AUTO(timing)

static int take_label(void *context, struct resolver *resolver, struct trace_event *event)
{
	struct timing *timing = context;
	int ret = event->kind == TRACE_SAMPLE ? resolver_stack(resolver, event) : 1;

	if (ret)
		return MIN(ret, 0);
	pthread_mutex_lock(&timing->lock);
	ret = labels_add(&timing->labels, resolver, event);
	pthread_mutex_unlock(&timing->lock);
	return ret;
}

static int catch_up(void *context, uint64_t up_to_ns)
{
	struct timing *timing = context;

	pthread_mutex_lock(&timing->lock);
	timing->labelled_ns = up_to_ns;
	pthread_mutex_unlock(&timing->lock);
	return 0;
}

static int attach(struct timing *timing, struct error *err)
{
	struct tracer *tracer = &timing->tracer;
	struct live_feed_opts opts = { .source = tracer_source(tracer),
				       .queue_size = RECORD_QUEUE_SIZE,
				       .visit = take_label,
				       .caught_up = catch_up,
				       .context = timing };

	if (tracer->events.latency->has_labels)
		return live_feed_new(&opts, &timing->feed, err)
			       ?: tracer_attach(tracer, live_feed_sink(timing->feed), LONE_FEED_FDS, NULL, err)
			       ?: live_feed_start(timing->feed, err);
	timing->labelled_ns = UINT64_MAX;
	return count_sink_new(&tracer->events, false, &timing->sink)
		       ? error_no_memory(err)
		       : tracer_attach(tracer, count_sink_as_sink(timing->sink), 1, NULL, err);
}

static int start(struct timing *timing, struct error *err)
{
	struct tracer *tracer = &timing->tracer;
	int ret = attach(timing, err);

	if (ret)
		return ret;
	timing->rows = (struct latency_rows){ .plan = tracer->events.latency,
					      .opts = &timing->settings->opts,
					      .labels = &timing->labels };
	ret = latency_tables_init(&timing->tables, &tracer->events.latency->config,
				  session_map_fd(tracer->session, "latency_sets"),
				  session_map_fd(tracer->session, "latency_state"));
	if (ret)
		return error_sys(err, ret, "cannot map BPF's tables");
	ret = output_path_open_text(timing->settings->path, 0600, &timing->file_fd, err);
	if (ret < 0)
		return ret;
	writer_init(&timing->out, ret);
	return tracer_go(tracer, err);
}

static int take_harvest(struct timing *timing, uint64_t now_ns, bool ends_interval)
{
	struct harvest *harvest;

	if (vec_push(&timing->harvests,
		     (struct harvest){ .time_ns = now_ns, .ends_interval = ends_interval }))
		return -ENOMEM;
	harvest = &timing->harvests.items[timing->harvests.count - 1];
	if (latency_tables_drain(&timing->tables, &harvest->cells))
		return -ENOMEM;
	timing->is_hurried = harvest->cells.count > timing->tables.cell_sets;
	if (ends_interval || now_ns >= timing->surveyed_ns + SURVEY_EVERY_NS)
		latency_tables_survey(&timing->tables, timing->surveyed_ns = now_ns, harvest->gaps);
	return 0;
}

static int print(struct timing *timing, struct harvest *harvest)
{
	const struct latency_settings *settings = timing->settings;
	uint64_t start_ns = timing->tracer.start_ns;
	struct latency_view view = { .out = &timing->out,
				     .rows = &timing->rows,
				     .gaps = harvest->gaps,
				     .end_ns = harvest->time_ns - start_ns,
				     .length_ns =
					     harvest->time_ns - (timing->printed_ns ?: start_ns),
				     .most_rows = settings->most_rows,
				     .is_interval = settings->interval_ns,
				     .draws_each_row = settings->draws_each_row };
	int ret;

	for (size_t i = 0; i < HY_MAX_WHATS; i++) {
		struct latency_gaps *gaps = &harvest->gaps[i], *told = &timing->told[i];

		told->dropped += gaps->dropped += timing->rows.dropped[i] - told->dropped;
		told->missed += gaps->missed -= told->missed;
		told->cut_off += gaps->cut_off -= told->cut_off;
	}
	timing->printed_ns = harvest->time_ns;
	latency_rows_sort(&timing->rows);
	ret = (settings->is_json ? latency_write_json : latency_write_text)(&view);
	latency_rows_clear(&timing->rows);
	return ret ?: writer_flush(&timing->out);
}

/* Returns whether its labels have come, or a negative errno. */
static int add_up(struct timing *timing, const struct harvest *harvest, uint64_t now_ns)
{
	bool is_ready;
	int ret = 0;

	pthread_mutex_lock(&timing->lock);
	/* A cell can be a little younger than its harvest. */
	is_ready = timing->labelled_ns >= harvest->time_ns + POLL_MS * NS_PER_MS ||
		   now_ns >= harvest->time_ns + LONGEST_WAIT_NS;
	for (size_t i = 0; is_ready && !ret && i < harvest->cells.count; i++)
		ret = latency_rows_add(&timing->rows, &harvest->cells.items[i]);
	if (labels_age(&timing->labels))
		latency_tables_forget_labels(&timing->tables);
	pthread_mutex_unlock(&timing->lock);
	return ret ?: is_ready;
}

static int use_harvests(struct timing *timing, uint64_t now_ns)
{
	struct harvest *oldest = timing->harvests.items;
	int ret = 0;

	while (!ret && timing->harvests.count && (ret = add_up(timing, oldest, now_ns)) > 0) {
		ret = oldest->ends_interval ? print(timing, oldest) : 0;
		vec_deinit(&oldest->cells);
		memmove(oldest, oldest + 1, --timing->harvests.count * sizeof(*oldest));
	}
	return ret;
}

static int watch(struct timing *timing)
{
	uint64_t interval_ns = timing->settings->interval_ns, now_ns = timing->tracer.start_ns;
	uint64_t due_ns = interval_ns ? now_ns + interval_ns : UINT64_MAX;
	int ret = 0;

	while (!ret && (!timing->feed || !live_feed_has_failed(timing->feed)) &&
	       tracer_wait(&timing->tracer,
			   clock_ms_until(due_ns, timing->is_hurried ? HURRIED_POLL_MS : POLL_MS),
			   -1)) {
		now_ns = clock_now_ns();
		ret = take_harvest(timing, now_ns, now_ns >= due_ns)
			      ?: use_harvests(timing, now_ns);
		if (interval_ns && now_ns >= due_ns)
			due_ns += (now_ns - due_ns) / interval_ns * interval_ns + interval_ns;
	}
	return ret;
}

static int finish(struct timing *timing, int ret)
{
	int status = tracer_stop(&timing->tracer), feed_ret = 0;
	struct session_totals totals;
	struct error err;

	session_get_totals(timing->tracer.session, &totals);
	if (timing->feed)
		feed_ret = live_feed_finish(timing->feed, &err);
	timing->is_stuck = feed_ret == -ETIMEDOUT;
	ret = ret ?: take_harvest(timing, timing->tracer.end_ns, true) ?: use_harvests(timing, UINT64_MAX);
	if (totals.lost_unplaced)
		log_warn("%s hits of threads that were just joining the target are missing",
			 units_count(totals.lost_unplaced).text);
	if (ret == -EPIPE || (!ret && !feed_ret))
		return status;
	if (timing->out.error)
		error_sys(&err, ret, "cannot write to %s",
			  timing->settings->path ?: "standard output");
	else if (ret)
		error_sys(&err, ret, "cannot add up the times");
	return command_fail(&err);
}

int latency_run(struct latency_settings *settings)
{
	AUTO(timing) *timing = calloc(1, sizeof(*timing));
	struct error err;
	int status;

	if (!timing)
		return error_no_memory(&err), command_fail(&err);
	timing->settings = settings;
	timing->file_fd = -1;
	pthread_mutex_init(&timing->lock, NULL);
	status = tracer_init(&timing->tracer, &settings->trace);
	if (status != COMMAND_CONTINUE)
		return status;
	return start(timing, &err) ? command_fail(&err) : finish(timing, watch(timing));
}
