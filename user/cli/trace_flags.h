/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The flags of every command that traces: what to trace, which events, and with what buffers. */
#pragma once

#include "cli/command.h"
#include "record/events/event.h"
#include "record/events/event_plan.h"
#include "record/core/options.h"
#include "record/core/target.h"

struct trace_settings {
	struct target target;
	bool no_follow_forks, is_dry_run;
	uint64_t duration_ns;
	struct event_opts events;
	struct record_options options;
	/*
	 * For a command that cannot do without BPF: its name, and what it traces if that is not
	 * its events, for messages. Otherwise NULL.
	 */
	const char *needs_bpf, *subject;
};

/* Each applies to a struct trace_settings. */
extern const struct flag target_flags[], event_flags[], sampling_flags[], buffer_flags[];
/* For `trace`, where -t means what it does in strace. */
extern const struct flag target_flags_without_t[];

/*
 * Takes the command to run from the operands, and checks what no single flag can. Returns
 * COMMAND_CONTINUE or an exit status.
 */
int trace_settings_finish(struct trace_settings *settings, const struct command *command,
			  char **operands);
void trace_settings_deinit(struct trace_settings *settings);

/* Whether the command is the target, rather than just setting how long to trace another. */
bool trace_settings_traces_command(const struct trace_settings *settings);
