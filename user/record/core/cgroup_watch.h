/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The recorder's side of a target of many cgroups (hytrace/watch.h). The session's thread only. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct hy_watch;

struct cgroup_watch {
	struct hy_watch *shared;
	uint64_t taken;
	bool knows_all;	 /* no news has been missed since the judge last looked at every cgroup */
	bool needs_scan; /* some task may be on the wrong side */
};

/* Whoever says which cgroups are traced. It is called at the start, and at every poll. */
struct cgroup_judge {
	void (*review)(struct cgroup_judge *judge, struct cgroup_watch *watch);
};

/*
 * Calls `take` for each cgroup that has been created or removed, and then stops tracing the new
 * ones that it has not asked for. Returns false at first and after news was missed: every cgroup
 * must then be looked at.
 */
bool cgroup_watch_read(struct cgroup_watch *watch,
		       void (*take)(void *context, uint64_t id, bool is_gone), void *context);

/* For that cgroup alone, not its sub-groups. Returns false if there is no room. */
bool cgroup_watch_want(struct cgroup_watch *watch, uint64_t id);
void cgroup_watch_drop(struct cgroup_watch *watch, uint64_t id);
