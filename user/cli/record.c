// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/units.h"
#include "cli/call_flags.h"
#include "cli/commands.h"
#include "cli/live_print.h"
#include "cli/record_flags.h"
#include "cli/record_status.h"
#include "record/session/store.h"
#include "sys/kernel_faults.h"

#define STATUS_EVERY_MS 100
#define MOST_OPEN_FILES 256
/* Between triggered snapshots. It doubles for as long as triggers keep coming. */
#define SHORTEST_REST_NS NS_PER_SEC
#define LONGEST_REST_NS (60 * NS_PER_SEC)

struct recorder {
	long kernel_faults; /* since the start */
	struct record_settings *settings;
	struct tracer tracer;
	struct store *store;
	struct pauses pauses;
	struct live_print *print;
	int alarm_fd, wake_fd; /* the second is an epoll set of the first and --control */
	uint64_t enable_ns, switch_ns;
	uint64_t rest_ns, rested_ns;
};

static void recorder_deinit(struct recorder *recorder)
{
	tracer_deinit(&recorder->tracer);
	live_print_free(recorder->print);
	store_free(recorder->store);
	pauses_deinit(&recorder->pauses);
	close_at(&recorder->alarm_fd);
	close_at(&recorder->wake_fd);
}

static int open_descriptors(struct recorder *recorder, struct error *err)
{
	struct epoll_event readable = { .events = EPOLLIN | EPOLLET };

	recorder->alarm_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	recorder->wake_fd = epoll_create1(EPOLL_CLOEXEC);
	if (epoll_ctl(recorder->wake_fd, EPOLL_CTL_ADD, recorder->alarm_fd, &readable))
		return error_sys(err, -errno, "cannot start tracing");
	/* Without this, as for a plain file, commands are still read ten times a second. */
	epoll_ctl(recorder->wake_fd, EPOLL_CTL_ADD, recorder->settings->control.fd, &readable);
	return 0;
}

static int attach(struct recorder *recorder, char *const *command_line, struct error *err)
{
	const struct record_settings *settings = recorder->settings;
	struct tracer *tracer = &recorder->tracer;
	unsigned int lanes = settings->trace.options.readers;
	struct store_opts opts = {
		.path = settings->path,
		.target = buf_text(&tracer->description),
		.events = &tracer->events,
		.command_line = command_line,
		.pauses = &recorder->pauses,
		.names = tracer->names,
		.files = { .lanes = lanes,
			   .max_files = settings->max_files,
			   .open_files =
				   MAX(MIN(tracer->fd_limit / 16, MOST_OPEN_FILES) / lanes, 1),
			   .compression = settings->compression,
			   .alarm_size = settings->switch_size ?: settings->max_size,
			   .alarm_fd = recorder->alarm_fd },
		.budget = settings->budget - settings->trace.options.overwrite_bytes,
		.rotates = settings->rotates,
		.max_parts = settings->max_parts,
	};
	long fds =
		(opts.files.open_files + 1L) * lanes + 16 + (settings->print ? LIVE_FEED_FDS : 0);
	int ret = store_new(&opts, &recorder->store, err);
	struct sink *sink;

	if (ret)
		return ret;
	sink = store_sink(recorder->store);
	if (settings->print)
		ret = live_print_new(tracer, store_assets(recorder->store), &sink, &recorder->print,
				     err);
	ret = ret ?: tracer_attach(tracer, sink, fds, store_assets(recorder->store), err);
	return ret ?: live_print_start(recorder->print, err);
}

static int go(struct recorder *recorder, struct error *err)
{
	struct tracer *tracer = &recorder->tracer;

	/* A command can still fail to run, and that must leave an earlier recording in place. */
	if (tracer->launch.pid)
		return tracer_go(tracer, err)
			       ?: store_commit(recorder->store, tracer->session, err);
	return store_commit(recorder->store, tracer->session, err) ?: tracer_go(tracer, err);
}

/* A snapshot or a rotation. If it fails, recording goes on. */
static bool split(struct recorder *recorder)
{
	const struct record_settings *settings = recorder->settings;
	struct error err;

	if (!settings->overwrite && !settings->rotates) {
		log_error("there is no snapshot to take without --overwrite or --switch-output");
		return false;
	}
	recorder->switch_ns = clock_now_ns() + settings->switch_ns;
	if (!store_split(recorder->store, recorder->tracer.session, &err))
		return true;
	error_print(&err);
	recorder->rested_ns = clock_now_ns() + SHORTEST_REST_NS;
	return false;
}

static void note_pause(struct recorder *recorder, uint64_t from_ns)
{
	if (pauses_add(&recorder->pauses, from_ns, UINT64_MAX))
		log_warn("out of memory; this pause will show as unaccounted time");
}

static void set_enabled(struct recorder *recorder, bool enabled)
{
	recorder->enable_ns = UINT64_MAX;
	recorder->tracer.was_disabled |= !enabled;
	/* A change takes a moment, which counts as paused. */
	if (!enabled)
		note_pause(recorder, clock_now_ns());
	session_set_enabled(recorder->tracer.session, enabled);
	if (enabled)
		pauses_resume(&recorder->pauses, clock_now_ns());
	log_info("events %s", enabled ? "enabled" : "disabled");
}

/* Returns false for `stop`. */
static bool obey_commands(struct recorder *recorder)
{
	struct control *control = &recorder->settings->control;
	enum control_command command;

	while ((command = control_next(control)) != CONTROL_NONE) {
		if (command == CONTROL_ENABLE || command == CONTROL_DISABLE)
			set_enabled(recorder, command == CONTROL_ENABLE);
		control_answer(control, command != CONTROL_SNAPSHOT || split(recorder));
		if (command == CONTROL_STOP)
			return false;
	}
	return true;
}

static bool has_kernel_warned(struct recorder *recorder)
{
	const struct record_settings *settings = recorder->settings;
	struct error ignored;
	long count;

	if (!settings->trace.events.triggers_on_warning || kernel_faults_count(&count, &ignored) ||
	    count == settings->kernel_faults + recorder->kernel_faults)
		return false;
	recorder->kernel_faults = count - settings->kernel_faults;
	log_info("the kernel has reported a WARN or an oops, which `dmesg` shows");
	return true;
}

/* A trigger that comes during a rest waits for its end. */
static void obey_triggers(struct recorder *recorder, uint64_t now_ns)
{
	if (now_ns < recorder->rested_ns ||
	    session_take_trigger(recorder->tracer.session) + has_kernel_warned(recorder) == 0)
		return;
	recorder->rest_ns = now_ns < recorder->rested_ns + SHORTEST_REST_NS / 4
				    ? MIN(2 * recorder->rest_ns, LONGEST_REST_NS)
				    : 0;
	recorder->rest_ns = MAX(recorder->rest_ns, SHORTEST_REST_NS);
	split(recorder);
	recorder->rested_ns = clock_now_ns() + recorder->rest_ns;
}

/* Returns whether to go on. */
static bool attend(struct recorder *recorder)
{
	const struct record_settings *settings = recorder->settings;
	struct tracer *tracer = &recorder->tracer;
	uint64_t now_ns = clock_now_ns();
	struct epoll_event ready[2];

	epoll_wait(recorder->wake_fd, ready, ARRAY_SIZE(ready), 0);
	obey_triggers(recorder, now_ns);
	if (now_ns >= recorder->enable_ns)
		set_enabled(recorder, true);
	if (tracer->got_sigusr2 || (settings->switch_ns && now_ns >= recorder->switch_ns) ||
	    (settings->switch_size && store_part_size(recorder->store) >= settings->switch_size &&
	     now_ns >= recorder->rested_ns))
		split(recorder);
	tracer->got_sigusr2 = false;
	if (settings->max_size && store_total_size(recorder->store) >= settings->max_size) {
		log_info("stopping at --max-size, %s", units_size(settings->max_size).text);
		return false;
	}
	store_refresh(recorder->store, tracer->session);
	return obey_commands(recorder);
}

static void keep_watch(struct recorder *recorder)
{
	const struct record_settings *settings = recorder->settings;
	CLEANUP(record_status_deinit) struct record_status status;
	struct tracer *tracer = &recorder->tracer;

	record_status_init(&status, tracer);
	tracer->was_disabled = settings->delay_ns;
	if (settings->delay_ns)
		note_pause(recorder, 0);
	recorder->enable_ns = settings->delay_ns && settings->delay_ns != UINT64_MAX
				      ? tracer->start_ns + settings->delay_ns
				      : UINT64_MAX;
	recorder->switch_ns = tracer->start_ns + settings->switch_ns;
	for (;;) {
		uint64_t due_ns = MIN(recorder->enable_ns,
				      settings->switch_ns ? recorder->switch_ns : UINT64_MAX);

		if (!tracer_wait(tracer, clock_ms_until(due_ns, STATUS_EVERY_MS),
				 recorder->wake_fd) ||
		    !attend(recorder))
			break;
		if (settings->thread_stats)
			record_status_show_readers(&status, tracer);
		else if (!live_print_hides_status(recorder->print))
			record_status_show(&status, tracer, store_total_size(recorder->store));
	}
	/* The crash may have been the target's end. */
	obey_triggers(recorder, clock_now_ns());
	if (tracer->got_sigusr2 && settings->overwrite)
		split(recorder);
}

static int finish(struct recorder *recorder)
{
	int status = tracer_stop(&recorder->tracer), ret, named;
	char room[PATH_MAX];
	const char *path;
	struct session_totals totals;
	struct error err;

	session_get_totals(recorder->tracer.session, &totals);
	ret = store_finish(recorder->store, recorder->tracer.session, &totals);
	named = store_settle_names(recorder->store, &err);
	path = store_locate(recorder->store, room);
	live_print_finish(recorder->print);
	record_status_summarize(&recorder->tracer, &totals, store_assets(recorder->store)->fd,
				path);
	if (!totals.error && !ret)
		return named ? command_fail(&err) : status;
	error_sys(&err, totals.error ?: ret, "cannot write to %s", path);
	error_hint(
		&err,
		"tracing has stopped and the target runs on; what was written before can be read");
	return command_fail(&err);
}

static int record(struct record_settings *settings, char *const *command_line)
{
	CLEANUP(recorder_deinit)
	struct recorder recorder = { .settings = settings, .alarm_fd = -1, .wake_fd = -1 };
	int status = tracer_init(&recorder.tracer, &settings->trace);
	struct error err;

	if (status != COMMAND_CONTINUE)
		return status;
	if (open_descriptors(&recorder, &err) || attach(&recorder, command_line, &err) ||
	    go(&recorder, &err))
		return command_fail(&err);
	keep_watch(&recorder);
	return finish(&recorder);
}

/* Ends hytrace's own command line at the name of the program that it is to run. */
static void drop_arguments(char **command_line, char *const *operands)
{
	for (char **word = command_line; *word; word++)
		if (*word == *operands)
			word[1] = NULL;
}

static int run(int argc, char **argv)
{
	AUTO_FREE char **command_line = calloc(argc + 2, sizeof(*argv));
	CLEANUP(record_settings_deinit) struct record_settings settings;
	char **operands;
	int status;

	record_settings_init(&settings);
	if (!command_line)
		return EXIT_FAILURE;
	command_line[0] = "hytrace";
	command_line[1] = "record";
	memcpy(command_line + 2, argv + 1, (argc - 1) * sizeof(*argv));
	status = command_parse(&record_command, argc, argv, &settings, &operands);
	if (status == COMMAND_CONTINUE)
		status = record_settings_finish(&settings, &record_command, operands);
	if (status == COMMAND_CONTINUE && settings.trace.options.skips_argv)
		drop_arguments(command_line, operands);
	return status == COMMAND_CONTINUE ? record(&settings, command_line) : status;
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
			{ "Target", target_flags, offsetof(struct record_settings, trace) },
			{ "Events", event_flags, offsetof(struct record_settings, trace) },
			{ "Sampling and stacks", sampling_flags,
			  offsetof(struct record_settings, trace) },
			{ "System calls", record_call_flags,
			  offsetof(struct record_settings, trace) },
			{ "Waiting time", waiting_flags, 0 },
			{ "Output", output_flags, 0 },
			{ "Flight recorder", flight_flags, 0 },
			{ "Control and rotation", control_flags, 0 },
			{ "Buffers", buffer_flags, offsetof(struct record_settings, trace) },
			{ 0 },
		},
	.examples = "hytrace -p 1234 --follow-forks -d 10\nhytrace -- make -j8\n"
		    "hytrace -e sched:sched_switch,syscalls:sys_enter_openat -g -p 1234\n"
		    "hytrace --container web -d 30\nhytrace --off-cpu -- make\n"
		    "hytrace --overwrite --snapshot-on crash -f -p 1234",
	.runs_command = true,
	.run = run,
};
