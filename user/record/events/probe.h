/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * kprobes and uprobes as events. They are made through perf's own PMUs, so each ends with its fd.
 */
#pragma once

#include "record/events/event.h"

struct probe_opts {
	pid_t root_tid; /* a task in whose root a uprobe's path is looked up first; 0 for none */
	bool allows_unchecked; /* a uprobe may be set where it cannot be shown to be harmless */
};

/* Whether the name starts with kprobe:, kretprobe:, uprobe: or uretprobe:. */
bool probe_is_named(const char *name);

/* Whether it is a uprobe or a uretprobe. */
bool probe_is_in_program(const struct event *event);

int probe_add(struct event_list *list, const char *name, const struct probe_opts *opts,
	      struct error *err);

/* For a return probe: a probe at the entry of the same function. */
struct perf_event_attr probe_entry_attr(const struct event *event);

/* Why the kernel refused the probe with `cause`. Returns cause. */
int probe_explain(const struct event *event, int cause, struct error *err);
