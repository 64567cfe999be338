// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/tracer.h"

#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/units.h"
#include "record/events/probe.h"
#include "record/events/event_plan.h"
#include "sys/privilege.h"
#include "sys/task_state.h"

#define EVENTS_NAMED 3
/* Ctrl-C reaches the command too, and its exit status is worth a short wait. */
#define COMMAND_GRACE_NS (200 * NS_PER_MS)

static int catch_signals(struct tracer *tracer, struct error *err)
{
	sigset_t caught;

	sigemptyset(&caught);
	sigaddset(&caught, SIGINT);
	sigaddset(&caught, SIGTERM);
	sigaddset(&caught, SIGCHLD);
	sigaddset(&caught, SIGUSR2);
	/* Unless it is ignored, as under nohup. */
	if (signal(SIGHUP, SIG_DFL) == SIG_IGN)
		signal(SIGHUP, SIG_IGN);
	else
		sigaddset(&caught, SIGHUP);
	signal(SIGCHLD, SIG_DFL);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	sigprocmask(SIG_BLOCK, &caught, NULL);
	tracer->signal_fd = signalfd(-1, &caught, SFD_CLOEXEC | SFD_NONBLOCK);
	return tracer->signal_fd < 0 ? error_sys(err, -errno, "cannot catch signals") : 0;
}

/* Settles whether there is BPF and, if not, that the request can do without. */
static int choose_engine(struct tracer *tracer, struct error *err)
{
	struct trace_settings *settings = tracer->settings;
	const struct fallback *fallback = &tracer->fallback;
	int ret = fallback_init(&tracer->fallback, err);

	if (ret || !fallback->reason)
		return ret;
	if (settings->needs_bpf)
		return fallback_refuse(fallback, settings->needs_bpf, err);
	settings->options.readers = 1;
	settings->events.without_bpf = true;
	ret = fallback_check_request(fallback, &settings->target, &settings->events, err);
	if (!ret && settings->options.ring_mode == RINGS_NEVER)
		return fallback_refuse(fallback, "--rings never", err);
	return ret;
}

int tracer_init(struct tracer *tracer, struct trace_settings *settings)
{
	struct target *target = &settings->target;
	struct error err;
	int ret;

	*tracer = (struct tracer){ .settings = settings, .signal_fd = -1 };
	notes_init(&tracer->notes);
	tracer->names = names_new();
	if ((!tracer->names && error_no_memory(&err)) || choose_engine(tracer, &err) ||
	    target_resolve(target, &err))
		return command_fail(&err);
	settings->events.root_tid = target_any_task(target);
	settings->events.whole_machine = target->all;
	ret = event_plan(&settings->events, &tracer->events, &err);
	if (ret == -EINVAL) {
		error_print(&err);
		return EXIT_USAGE;
	}
	if (ret || fallback_fit_events(&tracer->fallback, &tracer->events, &err) ||
	    (target->command && launch_init(&tracer->launch, target->command, &err)) ||
	    catch_signals(tracer, &err))
		return command_fail(&err);
	if (trace_settings_traces_command(settings)) {
		target->launched = tracer->launch.pid;
		target->program = tracer->launch.path;
	}
	vec_for_each(event, &tracer->events.events)
		if (probe_is_in_program(event) && target_is_cgroup(target) &&
		    !settings->events.root_tid)
			log_warn(
				"%s is set on the file that hytrace sees, since the target has no process yet",
				event->name);
	target_describe(target, &tracer->description);
	tracer->fd_limit = MIN(privilege_raise_limits(), INT32_MAX);
	return COMMAND_CONTINUE;
}

void tracer_deinit(struct tracer *tracer)
{
	session_free(TAKE(tracer->session));
	launch_deinit(&tracer->launch);
	event_list_deinit(&tracer->events);
	notes_deinit(&tracer->notes);
	names_free(TAKE(tracer->names));
	buf_deinit(&tracer->description);
	close_at(&tracer->signal_fd);
}

int tracer_attach(struct tracer *tracer, struct sink *sink, long sink_fds,
		  const struct output_dir *dir, struct error *err)
{
	const struct trace_settings *settings = tracer->settings;
	struct session_opts opts = {
		.target = &settings->target,
		.events = &tracer->events,
		.fallback = tracer->fallback.reason ? &tracer->fallback : NULL,
		.sink = sink,
		.notes = &tracer->notes,
		.names = tracer->names,
		.dir = dir,
		.options = &settings->options,
		.fd_limit = tracer->fd_limit,
		.sink_fds = sink_fds,
	};

	return session_new(&opts, &tracer->session, err);
}

static void name_events(const struct event_list *list, struct buf *line)
{
	size_t count = 0;

	vec_for_each(event, &list->events) {
		bool is_of_calls = event->kind->measure == MEASURE_CALLS;

		if ((is_of_calls && event->kind != &event_kind_call_enter) ||
		    count++ >= EVENTS_NAMED)
			continue;
		buf_printf(line, "%s %s", count > 1 ? "," : "",
			   is_of_calls ? "system calls" : event->name);
		if (event->attr.freq)
			buf_printf(line, " at %llu Hz", event->attr.sample_freq);
	}
	if (count > EVENTS_NAMED)
		buf_printf(line, " and %zu more", count - EVENTS_NAMED);
}

static void announce(const struct tracer *tracer)
{
	uint64_t duration_ns = tracer->settings->duration_ns;
	AUTO_BUF line = { 0 };

	buf_printf(&line, "tracing %s:", buf_text(&tracer->description));
	if (tracer->settings->subject)
		buf_printf(&line, " %s", tracer->settings->subject);
	else
		name_events(&tracer->events, &line);
	if (target_is_cgroup(&tracer->settings->target) && !tracer->settings->target.cgroup.id)
		buf_add_text(&line, ", from when it is created");
	if (duration_ns)
		buf_printf(&line, ", for %s", units_duration(duration_ns).text);
	else if (!tracer->launch.pid)
		buf_add_text(&line, "; Ctrl-C stops");
	log_info("%s", buf_text(&line));
}

/* A server's parent does next to nothing, and its profile alone would puzzle. */
static void mention_children(const struct trace_settings *settings)
{
	CLEANUP(task_list_deinit) struct task_list children = { 0 };
	size_t count = 0;

	if (settings->target.follow_forks || settings->no_follow_forks)
		return;
	vec_for_each(pid, &settings->target.pids)
		task_list_read_children(*pid, &children);
	vec_for_each(child, &children.ids) {
		bool is_left_out = *child != getpid();

		vec_for_each(pid, &settings->target.pids)
			is_left_out &= *pid != *child;
		count += is_left_out;
	}
	if (count)
		log_info("%s child process%s not traced; -f adds descendants",
			 units_count(count).text, count == 1 ? " is" : "es are");
}

int tracer_go(struct tracer *tracer, struct error *err)
{
	mention_children(tracer->settings);
	announce(tracer);
	tracer->start_ns = clock_now_ns();
	return tracer->launch.pid ? launch_release(&tracer->launch, err) : 0;
}

/* Returns whether one of them asks to stop. */
static bool read_signals(struct tracer *tracer)
{
	struct signalfd_siginfo info;
	bool stop = false;

	while (read(tracer->signal_fd, &info, sizeof(info)) == sizeof(info)) {
		tracer->got_sigusr2 |= info.ssi_signo == SIGUSR2;
		stop |= info.ssi_signo != SIGCHLD && info.ssi_signo != SIGUSR2;
	}
	return stop;
}

static void tell_of_descendants(struct tracer *tracer, uint64_t now_ns)
{
	if (tracer->told_of_descendants || !tracer->settings->target.launched || tracer->launch.pid)
		return;
	if (!tracer->end_ns)
		tracer->end_ns = now_ns;
	if (now_ns < tracer->end_ns + NS_PER_SEC)
		return;
	tracer->told_of_descendants = true;
	log_info("%s has exited, but some of its descendants live on; Ctrl-C stops",
		 tracer->launch.name);
}

bool tracer_wait(struct tracer *tracer, int timeout_ms, int other_fd)
{
	struct pollfd polled[] = { { tracer->signal_fd, POLLIN, 0 },
				   { session_fd(tracer->session), POLLIN, 0 },
				   { other_fd, POLLIN, 0 } };
	uint64_t duration_ns = tracer->settings->duration_ns, now_ns;
	uint64_t deadline_ns = duration_ns ? tracer->start_ns + duration_ns : UINT64_MAX;
	bool command_is_over;

	poll(polled, ARRAY_SIZE(polled), clock_ms_until(deadline_ns, timeout_ms));
	if (read_signals(tracer))
		return false;
	now_ns = clock_now_ns();
	command_is_over = tracer->launch.name && launch_reap(&tracer->launch, false);
	if (!session_poll(tracer->session) || now_ns >= deadline_ns ||
	    (command_is_over && !tracer->settings->target.launched))
		return false;
	tell_of_descendants(tracer, now_ns);
	return true;
}

int tracer_stop(struct tracer *tracer)
{
	struct launch *launch = &tracer->launch;
	uint64_t now_ns = clock_now_ns();

	tracer->end_ns = now_ns;
	session_stop(tracer->session);
	log_status_clear();
	if (launch_reap(launch, false))
		return launch->exit_status;
	if (!tracer->settings->target.launched) {
		/* It only measured the time. */
		kill(launch->pid, SIGTERM);
		return EXIT_SUCCESS;
	}
	while (!launch_reap(launch, false) && clock_now_ns() < now_ns + COMMAND_GRACE_NS) {
		poll(&(struct pollfd){ tracer->signal_fd, POLLIN, 0 }, 1, 20);
		read_signals(tracer);
	}
	if (launch->pid)
		log_info("%s is still running, as pid %d", launch->name, launch->pid);
	return launch->exit_status;
}
