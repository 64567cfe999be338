// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/flag_value.h"
#include "cli/stat_output.h"
#include "cli/tracer.h"
#include "record/disk/output_path.h"

#define POLL_MS 100
#define SHORTEST_INTERVAL_NS (10 * NS_PER_MS)

struct settings {
	struct trace_settings trace;
	uint64_t interval_ns;
	bool per_thread, json;
	const char *path;
};

static int check_interval(uint64_t ns, struct error *err)
{
	return ns >= SHORTEST_INTERVAL_NS ? 0 : error_set(err, -EINVAL, "expected at least 10ms");
}

static int apply_interval(void *settings, const char *value, struct error *err)
{
	uint64_t *ns = &((struct settings *)settings)->interval_ns;

	return flag_duration(value, ns, err) ?: check_interval(*ns, err);
}

static int apply_interval_print(void *settings, const char *value, struct error *err)
{
	uint64_t *ns = &((struct settings *)settings)->interval_ns;

	return flag_delay(value, ns, err) ?: check_interval(*ns, err);
}

static const struct flag output_flags[] = {
	{ "interval", 0, "TIME", "print the counts of each interval: 2, 500ms",
	  .apply = apply_interval },
	{ "interval-print", 'I', "TIME",
	  "the same, but as in perf a bare number counts milliseconds",
	  .apply = apply_interval_print },
	{ "per-thread", 0, NULL, "print each thread's counts too",
	  FLAG_SETS(struct settings, per_thread) },
	{ "json", 0, NULL, "print a line of JSON, for each interval or at the end",
	  FLAG_SETS(struct settings, json) },
	{ "json-output", 'j', NULL, NULL, FLAG_SETS(struct settings, json) },
	{ "output", 'o', "FILE", "write there, rather than among COMMAND's output",
	  FLAG_OUTPUT(struct settings, path) },
	{ 0 },
};

struct counting {
	const struct settings *settings;
	struct tracer tracer;
	struct count_sink *sink;
	struct writer out;
	int file_fd;
	uint64_t printed_ns;
};

static void counting_deinit(struct counting *counting)
{
	tracer_deinit(&counting->tracer);
	count_sink_free(counting->sink);
	close_at(&counting->file_fd);
}

static int print(struct counting *counting, uint64_t now_ns)
{
	const struct tracer *tracer = &counting->tracer;
	struct stat_period period = { now_ns - tracer->start_ns,
				      now_ns - (counting->printed_ns ?: tracer->start_ns),
				      counting->settings->interval_ns };
	CLEANUP(counts_deinit) struct counts counts = { 0 };
	int ret = count_sink_take(counting->sink, &counts);

	counting->printed_ns = now_ns;
	if (!ret)
		(counting->settings->json ? stat_print_json : stat_print_text)(
			&tracer->events, &counts, &period, &counting->out);
	return ret ?: writer_flush(&counting->out);
}

static int count_until_the_end(struct counting *counting)
{
	uint64_t interval_ns = counting->settings->interval_ns;
	struct tracer *tracer = &counting->tracer;
	uint64_t now_ns = tracer->start_ns,
		 due_ns = interval_ns ? now_ns + interval_ns : UINT64_MAX;
	int ret = 0;

	while (!ret && tracer_wait(tracer, clock_ms_until(due_ns, POLL_MS), -1)) {
		now_ns = clock_now_ns();
		if (!interval_ns || now_ns < due_ns)
			continue;
		session_collect(tracer->session);
		ret = print(counting, now_ns);
		due_ns += (now_ns - due_ns) / interval_ns * interval_ns + interval_ns;
	}
	return ret;
}

static int start(struct counting *counting, struct error *err)
{
	struct tracer *tracer = &counting->tracer;
	int ret;

	if (count_sink_new(&tracer->events, counting->settings->per_thread, &counting->sink))
		return error_no_memory(err);
	ret = tracer_attach(tracer, count_sink_as_sink(counting->sink), 1, NULL, err);
	if (ret)
		return ret;
	ret = output_path_open_text(counting->settings->path, 0666, &counting->file_fd, err);
	if (ret < 0)
		return ret;
	writer_init(&counting->out, ret);
	return tracer_go(tracer, err);
}

static int count(struct settings *settings)
{
	CLEANUP(counting_deinit) struct counting counting = { .settings = settings, .file_fd = -1 };
	struct tracer *tracer = &counting.tracer;
	int status = tracer_init(tracer, &settings->trace), ret;
	struct session_totals totals;
	struct error err;

	if (status != COMMAND_CONTINUE)
		return status;
	if (start(&counting, &err))
		return command_fail(&err);
	ret = count_until_the_end(&counting);
	status = tracer_stop(tracer);
	session_get_totals(tracer->session, &totals);
	if (totals.missed_threads || totals.lost_unplaced)
		log_warn("%s threads and %s hits are missing from the counts",
			 units_count(totals.missed_threads).text,
			 units_count(totals.lost_unplaced).text);
	ret = ret ?: totals.error;
	ret = ret ?: print(&counting, tracer->end_ns);
	if (!ret || ret == -EPIPE)
		return status;
	if (counting.out.error)
		error_sys(&err, ret, "cannot write to %s", settings->path ?: "standard output");
	else
		error_sys(&err, ret, "cannot add up the counts");
	return command_fail(&err);
}

static int run(int argc, char **argv)
{
	struct settings settings = { .trace = { .events.counts = true,
						.options = { .ring_mode = RINGS_NEVER,
							     .skips_argv = true } } };
	char **operands;
	int status = command_parse(&stat_command, argc, argv, &settings, &operands);

	if (status == COMMAND_CONTINUE)
		status = trace_settings_finish(&settings.trace, &stat_command, operands);
	if (status == COMMAND_CONTINUE)
		status = count(&settings);
	trace_settings_deinit(&settings.trace);
	return status;
}

const struct command stat_command = {
	.name = "stat",
	.summary = "Count events, over threads that come and go",
	.usage =
		"[FLAG...] -p PID[,PID] | -t TID[,TID] | --container ID | --cgroup PATH | -a\n[FLAG...] -- COMMAND [ARGUMENT...]",
	.description =
		"Counts events in the target, and writes no recording. Without -e it counts CPU time,\ncontext switches and page faults.",
	.groups =
		(const struct flag_group[]){
			{ "Target", target_flags, offsetof(struct settings, trace) },
			{ "Events", event_flags, offsetof(struct settings, trace) },
			{ "Output", output_flags, 0 },
			{ 0 },
		},
	.examples =
		"hytrace stat -- make -j8\nhytrace stat -e 'syscalls:sys_enter_*' -f -p 1234 -d 10\nhytrace stat --container web -I 1s --json",
	.runs_command = true,
	.run = run,
};
