/* SPDX-License-Identifier: GPL-2.0-or-later */
/* `hytrace agent`, and the stand-in for a store that it pushes to. */
#pragma once

#include "support/recording.h"

struct store {
	struct process *process;
	long port;
};

/* What it takes goes to store/. See store.py for the flags. */
struct store store_start(const char *flags);
/* Of the pushes that it has taken, as an array, through jq. */
char *store_query(const char *filter);
/* The time in those of that type whose names hold the text. */
long store_total_ns(const char *type, const char *text);

struct agent {
	struct process *process;
	const char *url;
};

/* It listens on a free port. The prefix goes before the command. */
struct agent agent_start(const char *prefix, const char *flags);
/* Sends SIGTERM; the status must be 0. Returns what it said. */
char *agent_stop(struct agent agent);
double agent_metric(struct agent agent, const char *name);
