// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "cli/commands.h"
#include "cli/live.h"
#include "cli/record_status.h"
#include "perfdata/layout.h"
#include "record/dir_sink.h"
#include "record/headers.h"

#define STATUS_EVERY_MS 100
#define MOST_OPEN_FILES 256

struct settings {
	struct trace_settings trace;
	const char *path;
	uint64_t max_files;
	bool thread_stats;
	bool print;
};

static int apply_output(void *settings, const char *value, UNUSED struct error *err)
{
	((struct settings *)settings)->path = value;
	return 0;
}

static int apply_max_files(void *settings, const char *value, struct error *err)
{
	return flag_count(value, 0, INT32_MAX, &((struct settings *)settings)->max_files, err);
}

static int apply_bundle(void *settings, const char *value, struct error *err)
{
	static const char *const modes[] = { "foreign", "all", "none", NULL };
	int mode = flag_choice(value, modes, err);

	if (mode >= 0)
		((struct settings *)settings)->trace.bundle = mode;
	return MIN(mode, 0);
}

static int apply_thread_stats(void *settings, UNUSED const char *value, UNUSED struct error *err)
{
	((struct settings *)settings)->thread_stats = true;
	return 0;
}

static int apply_off_cpu(void *settings, UNUSED const char *value, UNUSED struct error *err)
{
	((struct settings *)settings)->trace.events.off_cpu = true;
	return 0;
}

static int apply_off_cpu_min(void *settings, const char *value, struct error *err)
{
	apply_off_cpu(settings, value, err);
	return flag_duration(value, &((struct settings *)settings)->trace.events.off_cpu_min_ns,
			     err);
}

static const struct flag waiting_flags[] = {
	{ "off-cpu", 0, NULL,
	  "also record each interval in which a thread did not run, and its waker", apply_off_cpu },
	{ "off-cpu-min", 0, "TIME",
	  "the same, but shorter intervals are only summed (default 10us)", apply_off_cpu_min },
	{ 0 },
};

static int apply_print(void *settings, UNUSED const char *value, UNUSED struct error *err)
{
	((struct settings *)settings)->print = true;
	return 0;
}

static const struct flag output_flags[] = {
	{ "output", 'o', "DIR",
	  "the recording (default hytrace.data); an earlier one moves to DIR.old", apply_output },
	{ "bundle", 0, "MODE",
	  "which binaries to keep in the recording: foreign (default; those of\ncontainers, and deleted or replaced ones), all, or none",
	  apply_bundle },
	{ "max-files", 0, "N", "threads past the first N share files (default 900; 0: no limit)",
	  apply_max_files },
	{ "print", 0, NULL, "also print the events on stdout as they happen", apply_print },
	{ "thread-stats", 0, NULL, "each second, print what every reader has done",
	  apply_thread_stats },
	{ 0 },
};

struct recorder {
	const struct settings *settings;
	struct tracer tracer;
	struct output_dir *dir;
	struct dir_sink *sink;
	struct live_print *print;
	struct headers_opts headers;
	uint64_t start_ns, wall_start_ns;
};

static void recorder_deinit(struct recorder *recorder)
{
	tracer_deinit(&recorder->tracer);
	live_print_free(recorder->print);
	dir_sink_free(recorder->sink);
	output_dir_free(recorder->dir);
}

static int write_headers(struct recorder *recorder, bool finished)
{
	struct session *session = recorder->tracer.session;
	CLEANUP(manifest_deinit)
	struct manifest manifest = {
		.finished = finished,
		.start_ns = recorder->start_ns,
		.end_ns = finished ? clock_now_ns() : 0,
		.wall_start_ns = recorder->wall_start_ns,
		.target = strdup(buf_text(&recorder->tracer.description)),
	};
	int ret = session ? session_describe(session, &manifest) : 0;

	return ret ?: headers_write(recorder->dir, &recorder->headers, &manifest);
}

static int start(struct recorder *recorder, struct error *err)
{
	struct tracer *tracer = &recorder->tracer;
	unsigned int lanes = tracer->settings->readers;
	struct dir_sink_opts opts = {
		.lanes = lanes,
		.max_files = recorder->settings->max_files,
		.open_files = MAX(MIN(tracer->fd_limit / 16, MOST_OPEN_FILES) / lanes, 1),
	};
	struct sink *sink;
	int ret = output_dir_new(recorder->settings->path, &recorder->dir, err)
			  ?: dir_sink_new(recorder->dir, &opts, &recorder->sink, err);

	if (ret)
		return ret;
	recorder->start_ns = clock_now_ns();
	recorder->wall_start_ns = clock_read_ns(CLOCK_REALTIME);
	ret = write_headers(recorder, false);
	if (ret)
		return error_sys(err, ret, "cannot write to %s", recorder->dir->path);
	sink = dir_sink_as_sink(recorder->sink);
	if (recorder->settings->print)
		ret = live_print_new(tracer, recorder->dir, &sink, &recorder->print, err);
	ret = ret
		      ?: tracer_attach(tracer, sink,
				       (opts.open_files + 1L) * lanes +
					       (recorder->print ? LIVE_FEED_FDS : 0),
				       recorder->dir, err);
	ret = ret ?: live_print_start(recorder->print, err);
	if (ret)
		return ret;
	/* A command can still fail to run, and that must leave an earlier recording in place. */
	if (tracer->launch.pid)
		return tracer_go(tracer, err) ?: output_dir_commit(recorder->dir, err);
	return output_dir_commit(recorder->dir, err) ?: tracer_go(tracer, err);
}

static int finish(struct recorder *recorder)
{
	int status = tracer_stop(&recorder->tracer), ret;
	struct session_totals totals;
	struct error err;

	session_get_totals(recorder->tracer.session, &totals);
	ret = write_headers(recorder, true);
	live_print_finish(recorder->print);
	record_status_summarize(&recorder->tracer, &totals, recorder->dir->path,
				dir_sink_size(recorder->sink) + totals.kept_bytes);
	if (!totals.error && !ret)
		return status;
	error_sys(&err, totals.error ?: ret, "cannot write to %s", recorder->dir->path);
	return command_fail(&err);
}

static void keep_watch(struct recorder *recorder)
{
	CLEANUP(record_status_deinit) struct record_status status;
	struct tracer *tracer = &recorder->tracer;

	record_status_init(&status, tracer);
	while (tracer_wait(tracer, STATUS_EVERY_MS, -1)) {
		if (recorder->settings->thread_stats)
			record_status_show_readers(&status, tracer);
		else if (!live_print_hides_status(recorder->print))
			record_status_show(&status, tracer, dir_sink_size(recorder->sink));
	}
}

static int record(struct settings *settings, char *const *command_line)
{
	CLEANUP(recorder_deinit) struct recorder recorder = { .settings = settings };
	int status = tracer_init(&recorder.tracer, &settings->trace);
	struct error err;

	if (status != COMMAND_CONTINUE)
		return status;
	recorder.headers = (struct headers_opts){ &recorder.tracer.events, command_line };
	if (start(&recorder, &err))
		return command_fail(&err);
	keep_watch(&recorder);
	return finish(&recorder);
}

static int run(int argc, char **argv)
{
	struct settings settings = { .path = RECORDING_DEFAULT_PATH,
				     .max_files = DIR_SINK_DEFAULT_MAX_FILES,
				     .trace.events.off_cpu_min_ns = EVENT_DEFAULT_OFF_CPU_MIN_NS };
	AUTO_FREE char **command_line = calloc(argc + 2, sizeof(*argv));
	char **operands;
	int status;

	if (!command_line)
		return EXIT_FAILURE;
	command_line[0] = "hytrace";
	command_line[1] = "record";
	memcpy(command_line + 2, argv + 1, (argc - 1) * sizeof(*argv));
	status = command_parse(&record_command, argc, argv, &settings, &operands);
	if (status == COMMAND_CONTINUE)
		status = trace_settings_finish(&settings.trace, &record_command, operands);
	if (status == COMMAND_CONTINUE)
		status = record(&settings, command_line);
	trace_settings_deinit(&settings.trace);
	return status;
}

const struct command record_command = {
	.name = "record",
	.summary = "Record a process tree (the default command)",
	.usage =
		"[FLAG...] -p PID[,PID] | -t TID[,TID] [-- sleep SECONDS]\n[FLAG...] --container ID | --cgroup PATH | -a\n[FLAG...] -- COMMAND [ARGUMENT...]",
	.description =
		"Records every thread of the target, from its first instruction to its last, into a\n"
		"perf.data directory. The word `record` may be left out. It ends when the target is\n"
		"gone, at --duration, or on SIGINT, SIGTERM or SIGHUP.",
	.groups =
		(const struct flag_group[]){
			{ "Target", target_flags, offsetof(struct settings, trace) },
			{ "Events", event_flags, offsetof(struct settings, trace) },
			{ "Sampling and stacks", sampling_flags, offsetof(struct settings, trace) },
			{ "Waiting time", waiting_flags, 0 },
			{ "Output", output_flags, 0 },
			{ "Buffers", buffer_flags, offsetof(struct settings, trace) },
			{ 0 },
		},
	.examples = "hytrace -p 1234 --follow-forks -d 10\nhytrace -- make -j8\n"
		    "hytrace -e sched:sched_switch,syscalls:sys_enter_openat -g -p 1234",
	.runs_command = true,
	.run = run,
};
