/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What every command that traces does around its session: the launched command, signals and time.
 */
#pragma once

#include "cli/trace_flags.h"
#include "live/live_feed.h"
#include "record/session/session.h"
#include "runtimes/names.h"
#include "sys/launch.h"

struct tracer {
	struct trace_settings *settings;
	struct event_list events;
	struct fallback fallback;
	struct notes notes;
	struct names *names;
	struct launch launch;
	struct buf description; /* of the target */
	struct session *session;
	long fd_limit;
	int signal_fd;
	uint64_t start_ns, end_ns;
	bool told_of_descendants;
	bool got_sigusr2; /* the command clears it */
	bool was_disabled;
};

/*
 * Checks the target and the events, and forks the command without running it. Returns
 * COMMAND_CONTINUE or, having printed the error, an exit status. Deinit it in either case.
 */
int tracer_init(struct tracer *tracer, struct trace_settings *settings);
void tracer_deinit(struct tracer *tracer);

static inline struct live_source tracer_source(const struct tracer *tracer)
{
	return (struct live_source){ &tracer->events, tracer->names,
				     tracer->settings->options.readers };
}

/* Starts the session. dir may be NULL. */
int tracer_attach(struct tracer *tracer, struct sink *sink, long sink_fds,
		  const struct output_dir *dir, struct error *err);

/* Says that tracing has begun, lets the command run, and starts the clock. */
int tracer_go(struct tracer *tracer, struct error *err);

/*
 * Waits for at most timeout_ms, or until other_fd (-1 for none) is readable. Returns false once it
 * is time to stop.
 */
bool tracer_wait(struct tracer *tracer, int timeout_ms, int other_fd);

/* Stops the session. Returns the exit status that the command's fate calls for. */
int tracer_stop(struct tracer *tracer);
