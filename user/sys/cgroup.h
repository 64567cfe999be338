/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The cgroup v2 hierarchy, alone or beside v1. Paths are within it, and start with a slash. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

/*
 * Returns an fd of the hierarchy's root, as this process's cgroup namespace has it. Where it is not
 * mounted, this is a private mount.
 */
int cgroup_open_root(struct error *err);

/* Of a directory; -ENOTSUP for a cgroup v1, and -ENOTDIR for anything else that is no cgroup. */
int cgroup_id_of(int fd, uint64_t *out);

int cgroup_path_of_task(pid_t tid, char out[PATH_MAX]);

/* The cgroup's path in the file system. Needs CAP_DAC_READ_SEARCH. */
int cgroup_path_of_id(int root_fd, uint64_t id, char out[PATH_MAX]);

/* 0 for one that this PID namespace cannot see, and -1 if there is none. */
pid_t cgroup_first_process(int fd, bool or_below);
