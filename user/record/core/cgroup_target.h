/* SPDX-License-Identifier: GPL-2.0-or-later */
/* From --cgroup, --container or --pod to a cgroup, which with --wait may not exist yet. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "sys/container.h"

struct cgroup_target {
	/* Set by the caller: one of the first three. */
	const char *path, *container, *pod;
	bool wait, follows_restarts;

	uint64_t id;	/* 0 while it does not exist */
	pid_t any_task; /* in it or below it; 0 if there is none */
	char container_id[CONTAINER_ID_SIZE];
	bool may_have_new_id;
	/* Of a path that does not exist: its nearest ancestor that does, and how far up that is. */
	uint64_t parent_id;
	unsigned int depth;
};

static inline bool cgroup_target_is_awaited(const struct cgroup_target *target)
{
	return target->wait || target->follows_restarts;
}

/* It has been removed. The next of that name is waited for, which may have another id. */
void cgroup_target_forget(struct cgroup_target *target);

/* Looks for it, and may be called again. Without `wait`, not finding it is an error. */
int cgroup_target_find(struct cgroup_target *target, struct error *err);

/* The index-th glob for the path with which it will be created. Returns false after the last. */
bool cgroup_target_pattern(const struct cgroup_target *target, unsigned int index,
			   char out[CONTAINER_PATTERN_SIZE]);
