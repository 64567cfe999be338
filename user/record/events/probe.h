/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * kprobes, uprobes and USDT probes as events. They are made through perf's own PMUs, so each ends
 * with its fd.
 */
#pragma once

#include "record/events/event.h"
#include "sys/kernel_functions.h"
#include "types/kernel_types.h"

struct probe_opts {
	pid_t root_tid; /* a task in whose root a uprobe's path is looked up first; 0 for none */
	bool allows_unchecked; /* a uprobe may be set where it cannot be shown to be harmless */
	/* Read when they are first needed. */
	struct kernel_functions functions;
	struct kernel_types types;
};

void probe_opts_deinit(struct probe_opts *opts);

/* Whether the name starts with kprobe:, kretprobe:, uprobe:, uretprobe: or usdt:. */
bool probe_is_named(const char *name);

/* Whether it is in a program rather than in the kernel. */
bool probe_is_in_program(const struct event *event);

/* Adds one event or, for a glob, several. */
int probe_add(struct event_list *list, const char *name, struct probe_opts *opts,
	      struct error *err);

/* `detail` is a signature, or what is known in its place. Both are the target's text. */
typedef void probe_visit_fn(const char *name, const char *detail, void *context);
/* Visits the probes that a name with globs stands for. */
int probe_list(const char *pattern, probe_visit_fn *visit, void *context, struct error *err);

/* The perf event for one of its places; with at_entry, for a return probe's function's entry. */
struct perf_event_attr probe_site_attr(const struct event *event, const struct probe_site *site,
				       bool at_entry);

/* Why the kernel refused the probe with `cause`. Returns cause. */
int probe_explain(const struct event *event, int cause, struct error *err);
