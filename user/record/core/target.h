/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What to trace. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/buf.h"
#include "base/error.h"
#include "base/vec.h"
#include "record/core/cgroup_target.h"
#include "record/core/cgroup_watch.h"

struct target {
	VEC(pid_t) pids, tids;
	pid_t launched;	     /* a held child, traced from its exec on */
	const char *program; /* the file that it is about to run */
	char *const *command;
	bool hides_arguments; /* of the command, in its description */
	bool follow_forks;
	struct cgroup_target cgroup;
	bool all;
	struct cgroup_judge *judge; /* for many cgroups; with `all`, it only hears of them */
	const char *judged;	    /* those, in a few words */
};

static inline bool target_is_cgroup(const struct target *target)
{
	return target->cgroup.path || target->cgroup.container || target->cgroup.pod;
}

/* Finds the cgroup, or checks that each pid and tid exists and is what it was given as. */
int target_resolve(struct target *target, struct error *err);

/* One of its tasks that exists now, or 0. */
pid_t target_any_task(const struct target *target);

/* In a few words, for people. */
void target_describe(const struct target *target, struct buf *out);
