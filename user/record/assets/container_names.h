/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which container each cgroup of the target belongs to. One thread learns, and any copies. */
#pragma once

#include <pthread.h>

#include "base/u64map.h"
#include "perfdata/manifest.h"

struct container_names {
	pthread_mutex_t lock;
	struct u64map ids; /* by cgroup id */
	int root_fd;
};

void container_names_init(struct container_names *names);
void container_names_deinit(struct container_names *names);

/*
 * Looks the cgroup up, if it is new. A plain name counts as a container's only if the task has
 * namespaces of its own. `given` is the container that was asked for, or "".
 */
void container_names_learn(struct container_names *names, uint64_t cgroup_id, pid_t tid,
			   bool has_namespaces, const char *given);

int container_names_copy_to(struct container_names *names, struct manifest *manifest);
