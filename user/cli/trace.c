// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/units.h"
#include "cli/call_flags.h"
#include "cli/commands.h"
#include "cli/flag_value.h"
#include "cli/tracer.h"
#include "cli/live_print.h"
#include "output/text/call_lines.h"
#include "record/disk/output_path.h"

#define POLL_MS 100
/* Neither takes memory until a flood fills it. */
#define RECORD_QUEUE_SIZE (256 * MIB)
#define TEXT_QUEUE_SIZE (64 * MIB)

struct settings {
	struct trace_settings trace;
	struct call_lines_opts lines;
	const char *path;
};

#define SWITCH(name, ...)                                                               \
	static int name(void *data, UNUSED const char *value, UNUSED struct error *err) \
	{                                                                               \
		struct settings *settings = data;                                       \
                                                                                        \
		__VA_ARGS__;                                                            \
		return 0;                                                               \
	}

SWITCH(apply_clock, settings->lines.clock = MIN(settings->lines.clock + 1, CALL_CLOCK_EPOCH))
SWITCH(apply_stacks, settings->trace.events.call_graph = CALL_GRAPH_AUTO)
SWITCH(apply_summary_only, settings->lines.sums_up = settings->lines.hides_lines = true)

static int apply_output(void *data, const char *value, struct error *err)
{
	struct settings *settings = data;

	/* strace would run that. */
	if (*value == '|' || *value == '!') {
		int ret = error_set(err, -EINVAL, "expected a file, and not a command");

		error_hint(err, "the calls go to standard output, so use the shell's pipe");
		return ret;
	}
	settings->path = strcmp(value, "-") ? value : NULL;
	return 0;
}

static const struct flag output_flags[] = {
	{ "failed-only", 'Z', NULL, "show only the calls that fail",
	  FLAG_SETS(struct settings, lines.only_failed) },
	{ "successful-only", 'z', NULL, "show only those that succeed",
	  FLAG_SETS(struct settings, lines.only_successful) },
	{ "syscall-times", 'T', NULL, "show how long each call took",
	  FLAG_SETS(struct settings, lines.shows_durations) },
	{ "timestamps", 't', NULL,
	  "show the time of day; -tt adds microseconds, and -ttt counts from 1970",
	  .apply = apply_clock },
	{ "stack-traces", 'k', NULL, "show the stack of each call", .apply = apply_stacks },
	{ "summary-only", 'c', NULL, "print only a table of calls, errors and time, at the end",
	  .apply = apply_summary_only },
	{ "summary", 'C', NULL, "print that table as well as the calls",
	  FLAG_SETS(struct settings, lines.sums_up) },
	{ "summary-wall-clock", 'w', NULL, "count time from entry to exit (default)",
	  .apply = flag_ignore },
	{ "json", 0, NULL, "print a JSON object on each line",
	  FLAG_SETS(struct settings, lines.is_json) },
	{ "output", 'o', "FILE", "write there, rather than among COMMAND's output",
	  .apply = apply_output },
	{ 0 },
};

struct tracing {
	struct tracer tracer;
	struct live_feed *feed;
	struct call_lines lines;
	const char *path;
	int file_fd;
	bool is_stuck;
};

static int visit(void *context, struct resolver *resolver, struct trace_event *event)
{
	return call_lines_note(context, resolver, event);
}

static int catch_up(void *context, uint64_t up_to_ns)
{
	return call_lines_catch_up(context, up_to_ns);
}

static void tracing_free(struct tracing *tracing)
{
	if (!tracing || tracing->is_stuck)
		return;
	session_free(TAKE(tracing->tracer.session));
	live_feed_free(tracing->feed);
	tracer_deinit(&tracing->tracer);
	spool_free(tracing->lines.spool);
	call_lines_deinit(&tracing->lines);
	close_at(&tracing->file_fd);
	free(tracing);
}

DEFINE_AUTO(tracing)

static int open_output(struct tracing *tracing, struct error *err)
{
	int fd = output_path_open_text(tracing->path, 0600, &tracing->file_fd, err), ret;

	if (fd < 0)
		return fd;
	ret = spool_new(fd, TEXT_QUEUE_SIZE, &tracing->lines.spool);
	return ret ? error_sys(err, ret, "cannot start printing") : 0;
}

static int start(struct tracing *tracing, struct error *err)
{
	struct tracer *tracer = &tracing->tracer;
	struct live_feed_opts opts = { .source = tracer_source(tracer),
				       .queue_size = RECORD_QUEUE_SIZE,
				       .visit = visit,
				       .caught_up = catch_up,
				       .context = &tracing->lines };
	int ret = live_feed_new(&opts, &tracing->feed, err);

	tracing->lines.wall_offset_ns = clock_read_ns(CLOCK_REALTIME) - clock_now_ns();
	ret = ret ?: tracer_attach(tracer, live_feed_sink(tracing->feed), LONE_FEED_FDS, NULL, err);
	ret = ret ?: open_output(tracing, err);
	ret = ret ?: live_feed_start(tracing->feed, err);
	return ret ?: tracer_go(tracer, err);
}

static void tell_of_losses(const struct call_lines *lines, const struct session_totals *totals)
{
	uint64_t lost = lines->lost.calls + lines->unprinted.calls;
	uint64_t others = lines->lost.others + lines->unprinted.others;

	if (lost)
		log_warn("%s call%s lost, because they came faster than %s", units_count(lost).text,
			 lost == 1 ? " was" : "s were",
			 lines->unprinted.calls > lines->lost.calls ? "the output took them"
								    : "they could be decoded");
	if (others)
		log_warn("%s signals and exits were lost", units_count(others).text);
	if (lost || others)
		log_hint(
			"choose fewer with -e trace= or -Z, or store them with `hytrace record --syscalls`");
	if (totals->missed_threads)
		log_warn("%s threads came and went unseen",
			 units_count(totals->missed_threads).text);
}

static int finish(struct tracing *tracing)
{
	int status = tracer_stop(&tracing->tracer), ret;
	struct spool *spool = tracing->lines.spool;
	struct session_totals totals;
	struct error err;

	session_get_totals(tracing->tracer.session, &totals);
	ret = live_feed_finish(tracing->feed, &err);
	tracing->is_stuck = ret == -ETIMEDOUT;
	if (tracing->is_stuck)
		return command_fail(&err);
	if (!ret && call_lines_finish(&tracing->lines, totals.lost_unplaced))
		ret = error_no_memory(&err);
	/* There is no recording to turn to, so a pager is waited for. */
	live_drain(spool, UINT64_MAX);
	if (spool_error(spool) == -EPIPE)
		return status;
	if (spool_error(spool))
		ret = error_sys(&err, spool_error(spool), "cannot write to %s",
				tracing->path ?: "standard output");
	else if (spool_unwritten(spool))
		log_warn("the last %s lines were not printed",
			 units_count(spool_unwritten(spool)).text);
	if (ret)
		return command_fail(&err);
	tell_of_losses(&tracing->lines, &totals);
	return status;
}

static int trace(struct settings *settings)
{
	AUTO(tracing) *tracing = malloc(sizeof(*tracing));
	struct error err;
	int status;

	if (!tracing)
		return error_no_memory(&err), command_fail(&err);
	*tracing = (struct tracing){ .lines.opts = settings->lines,
				     .path = settings->path,
				     .file_fd = -1 };
	status = tracer_init(&tracing->tracer, &settings->trace);
	if (status != COMMAND_CONTINUE)
		return status;
	if (start(tracing, &err))
		return command_fail(&err);
	while (tracer_wait(&tracing->tracer, POLL_MS, -1) && !live_feed_has_failed(tracing->feed) &&
	       !spool_error(tracing->lines.spool))
		continue;
	return finish(tracing);
}

static int settings_finish(struct settings *settings, char **operands)
{
	struct event_opts *events = &settings->trace.events;

	if (settings->lines.only_failed && settings->lines.only_successful)
		return command_usage_error(&trace_command, "-z and -Z cannot go together");
	call_flags_enable(&settings->trace);
	events->has_only_calls = true;
	events->calls.only_failed = settings->lines.only_failed;
	if (settings->lines.hides_lines) {
		events->calls.only_results = events->calls.hides_signals = true;
		events->call_graph = CALL_GRAPH_NONE;
	}
	/* An execve's arguments come with the call, and a call's stack has no kernel frames. */
	settings->trace.options.skips_argv = settings->trace.options.skips_kernel_symbols = true;
	return trace_settings_finish(&settings->trace, &trace_command, operands);
}

static int run(int argc, char **argv)
{
	/* The bridge costs a call less than a ring does, and nothing at a switch. */
	struct settings settings = { .trace.options.ring_mode = RINGS_NEVER };
	char **operands;
	int status = command_parse(&trace_command, argc, argv, &settings, &operands);

	if (status == COMMAND_CONTINUE)
		status = settings_finish(&settings, operands);
	if (status == COMMAND_CONTINUE)
		status = trace(&settings);
	trace_settings_deinit(&settings.trace);
	return status;
}

const struct command trace_command = {
	.name = "trace",
	.summary = "Print system calls and signals, as strace -f does",
	.usage =
		"[FLAG...] -p PID[,PID] | --tid TID[,TID] | --container ID | --cgroup PATH | -a\n[FLAG...] -- COMMAND [ARGUMENT...]",
	.description =
		"Prints a line for each system call, signal and exit, in strace's syntax, on standard\n"
		"output. The target is never stopped. A call is printed when it returns, or as\n"
		"unfinished once it blocks.",
	.groups =
		(const struct flag_group[]){
			{ "Target", target_flags_without_t, offsetof(struct settings, trace) },
			{ "System calls", trace_call_flags, offsetof(struct settings, trace) },
			{ "Output", output_flags, 0 },
			{ 0 },
		},
	.examples =
		"hytrace trace -- ls\nhytrace trace -Z -e trace=%file -- make\n"
		"hytrace trace -f -p 1234 -tt -T -y -d 10\nhytrace trace --container web -c -d 10",
	.runs_command = true,
	.run = run,
};
