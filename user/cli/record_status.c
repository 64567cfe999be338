// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/record_status.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/inotify.h>

#include "analysis/machine/deaths.h"
#include "base/clock.h"
#include "base/io.h"
#include "base/log.h"
#include "base/units.h"
#include "perfdata/layout.h"

/* With fewer expected samples, the share of CPU time is mostly chance. */
#define STEADY_SAMPLES 20

void record_status_init(struct record_status *status, const struct tracer *tracer)
{
	*status = (struct record_status){ .terminal_watch = -1 };
	if (!tracer->settings->target.launched || !isatty(STDERR_FILENO))
		return;
	status->terminal_watch = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
	status->is_hidden =
		inotify_add_watch(status->terminal_watch, "/proc/self/fd/2", IN_MODIFY) < 0;
}

void record_status_deinit(struct record_status *status)
{
	close_at(&status->terminal_watch);
}

static bool terminal_was_written(const struct record_status *status)
{
	char events[4096];

	return status->terminal_watch >= 0 &&
	       read(status->terminal_watch, events, sizeof(events)) > 0;
}

void record_status_show(struct record_status *status, struct tracer *tracer, uint64_t size)
{
	struct session_totals totals;

	if (!status->is_hidden && terminal_was_written(status)) {
		status->is_hidden = true;
		log_status_abandon();
	}
	/* Most commands that have something to say start within a second. */
	if (status->is_hidden ||
	    (status->terminal_watch >= 0 && clock_now_ns() < tracer->start_ns + NS_PER_SEC))
		return;

	session_get_totals(tracer->session, &totals);
	log_status("%.0f s  threads: %s live, %s with rings, %s in all  samples: %s  lost: %s  %s",
		   (double)(clock_now_ns() - tracer->start_ns) / NS_PER_SEC,
		   units_count(totals.live_threads).text, units_count(totals.rings).text,
		   units_count(totals.threads).text, units_count(totals.tally.samples).text,
		   units_count(totals.tally.lost + totals.lost_unplaced).text,
		   units_size(size).text);
	terminal_was_written(status);
}

static void show_reader(unsigned int index, const struct reader_stats *now,
			const struct reader_stats *earlier)
{
	AUTO_BUF fills = { 0 };

	for (size_t i = 0; i < READER_FULLEST && now->fullest[i].tid; i++)
		buf_printf(&fills, "%s tid %u %u%%", i ? "," : ", fullest:", now->fullest[i].tid,
			   now->fullest[i].fill);
	log_info("reader %u: %s written, %" PRIu64 " wake-ups, %" PRIu64
		 " threads, ringbuf %u%% full, %" PRIu64 " rings of %s%s",
		 index, units_size(now->bytes - earlier->bytes).text,
		 now->wakeups - earlier->wakeups, now->live_threads, now->ringbuf_fill, now->rings,
		 units_size(now->ring_bytes).text, buf_text(&fills));
}

void record_status_show_readers(struct record_status *status, struct tracer *tracer)
{
	uint64_t now_ns = clock_now_ns();

	if (now_ns < (status->next_stats_ns ?: tracer->start_ns + NS_PER_SEC))
		return;
	status->next_stats_ns = now_ns - (now_ns - tracer->start_ns) % NS_PER_SEC + NS_PER_SEC;
	for (unsigned int i = 0; i < tracer->settings->options.readers; i++) {
		struct reader_stats stats;

		session_get_reader_stats(tracer->session, i, true, &stats);
		show_reader(i, &stats, &status->earlier[i]);
		status->earlier[i] = stats;
	}
}

/*
 * There is no share to tell: the missed threads' time is unknown, and the kernel's may be
 * unsampled.
 */
static void summarize_rough_cpu(const struct tracer *tracer, const struct session_totals *totals)
{
	size_t clocks = 0;
	AUTO_BUF line = { 0 };

	vec_for_each(event, &tracer->events.events)
		clocks += event_is_clock(event);
	buf_printf(&line, "the %s used about %s of CPU time",
		   totals->missed_threads ? "threads that were not missed" : "target",
		   units_duration(totals->cpu_ns).text);
	if (clocks == 1 && !tracer->settings->options.overwrite_bytes)
		buf_printf(&line, "; samples%s account for %s",
			   tracer->fallback.is_user_only ? " of user mode" : "",
			   units_duration(totals->sampled_ns).text);
	log_info("%s", buf_text(&line));
}

/* Rounded down, so that 100% means all. How a copy ends is known only once it is read. */
static void summarize_stacks(const struct session_totals *totals)
{
	uint64_t all = 0, in_copies = totals->stack_ends[HY_STACK_IN_COPY];
	AUTO_BUF line = { 0 };

	for (int end = HY_STACK_WHOLE; end < HY_STACK_ENDS; end++)
		all += totals->stack_ends[end];
	if (!all)
		return;
	buf_printf(&line, "%.1f%% of user stacks are whole",
		   floor(1000.0 * totals->stack_ends[HY_STACK_WHOLE] / all) / 10);
	if (in_copies)
		buf_printf(&line, "; %s more will be finished from %s", units_count(in_copies).text,
			   in_copies == 1 ? "a copy" : "copies");
	log_info("%s", buf_text(&line));
}

static void summarize_cpu(const struct tracer *tracer, const struct session_totals *totals)
{
	const struct event_list *list = &tracer->events;
	uint64_t clocks = 0, period_ns = 0;

	vec_for_each(event, &list->events) {
		if (event_is_clock(event) &&
		    (event->attr.exclude_user || event->attr.exclude_kernel))
			clocks = UINT32_MAX; /* no share can be told */
		clocks += event_is_clock(event);
		period_ns = event_is_clock(event) ? event_period_ns(event) : period_ns;
	}
	if (!tracer->was_disabled && !tracer->settings->options.overwrite_bytes && clocks &&
	    clocks < UINT32_MAX && totals->cpu_ns >= STEADY_SAMPLES * period_ns)
		log_info("samples account for %.0f%% of the target's %s of CPU time",
			 100.0 * totals->sampled_ns / clocks / totals->cpu_ns,
			 units_duration(totals->cpu_ns).text);
	else
		log_info("the target used %s of CPU time", units_duration(totals->cpu_ns).text);
}

static void summarize_losses(const struct tracer *tracer, const struct session_totals *totals)
{
	uint64_t lost = totals->tally.lost + totals->lost_unplaced;

	if (lost) {
		log_warn("%s of %s samples were lost%s", units_count(lost).text,
			 units_count(lost + totals->tally.samples).text,
			 totals->lost_returns
				 ? ""
				 : ", because they came faster than they could be written");
		log_hint("%s", session_loss_remedy(tracer->session, totals));
	}
	if (totals->missed_threads && tracer->fallback.reason)
		log_warn("%s of %s threads were missed: they ended before they had a ring",
			 units_count(totals->missed_threads).text,
			 units_count(totals->threads).text);
	else if (totals->missed_threads)
		log_warn("%s threads came and went unseen",
			 units_count(totals->missed_threads).text);
	if (totals->lost_notices)
		log_warn("%s notices of births, execs and exits were lost",
			 units_count(totals->lost_notices).text);
	if (totals->missed_threads || totals->lost_notices)
		log_hint("%s", tracer->fallback.remedy ?: REMEDY_FOR_NOTICES);
	if (totals->lost_track) {
		log_warn(
			"%s records of maps, names and births on this machine were lost, so some code may have no names%s",
			units_count(totals->lost_track).text,
			tracer->fallback.reason ? ", and some threads no row" : "");
		log_hint(REMEDY_FOR_TRACK);
	}
}

/* The command's exit status does not tell of its children. */
static void summarize_crashes(int dir_fd, const char *path)
{
	CLEANUP(thread_table_deinit) struct thread_table table = { 0 };
	CLEANUP(warnings_deinit) struct warnings notes = { 0 };
	CLEANUP(deaths_deinit) struct deaths deaths = { 0 };
	struct error ignored;

	if (!thread_table_read(dir_fd, path, &table, &ignored) && !deaths_init(&deaths, &table))
		deaths_explain(&deaths, path, &notes);
	vec_for_each(note, &notes)
		log_info("%s", *note);
}

void record_status_summarize(const struct tracer *tracer, const struct session_totals *totals,
			     int dir_fd, const char *path)
{
	bool is_default = !strcmp(path, RECORDING_DEFAULT_PATH);
	char bridged[64] = "";

	if (!tracer->fallback.reason)
		snprintf(bridged, sizeof(bridged), " (%s by the bridge)",
			 units_count(totals->tally.bridged).text);
	log_info("%s thread%s, %s sample%s%s, %s lost, in %s", units_count(totals->threads).text,
		 units_plural(totals->threads), units_count(totals->tally.samples).text,
		 units_plural(totals->tally.samples), bridged,
		 units_count(totals->tally.lost + totals->lost_unplaced).text,
		 units_duration(tracer->end_ns - tracer->start_ns).text);
	(tracer->fallback.reason ? summarize_rough_cpu : summarize_cpu)(tracer, totals);
	summarize_stacks(totals);
	summarize_losses(tracer, totals);
	summarize_crashes(dir_fd, path);
	log_info("wrote %s to %s; next: hytrace report%s%s",
		 units_size(io_tree_size(dir_fd, ".")).text, path, is_default ? "" : " ",
		 is_default ? "" : path);
}
