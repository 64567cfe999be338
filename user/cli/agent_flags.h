/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What `hytrace agent` is told. */
#pragma once

#include "agent/push.h"
#include "agent/server.h"
#include "cli/trace_flags.h"

struct agent_settings {
	struct trace_settings trace;
	struct subject_opts subjects;
	struct push_opts push;
	struct server_opts server;
	const char *out;
	uint64_t interval_ns, most_files;
	unsigned int details;
	struct buf description, service;
};

extern const struct flag_group agent_flag_groups[];

/* Parses and checks. Returns COMMAND_CONTINUE or an exit status. Deinit it in either case. */
int agent_settings_init(struct agent_settings *settings, int argc, char **argv);
void agent_settings_deinit(struct agent_settings *settings);
