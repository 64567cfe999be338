/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The places where a target's paths can be looked up. Holding on to a mount namespace keeps its
 * files in reach after its last process has gone. One thread at a time.
 */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/vec.h"

#define ROOTS_MAX_HELD 16

struct held_namespace {
	uint32_t inode;
	int fd;
	uint64_t last_used_ns;
};

/* Zero-initialized, it holds none. */
struct roots {
	VEC(struct held_namespace) held; /* most recently used last */
};

void roots_deinit(struct roots *roots);

/* Holds the mount namespace with this inode number, if the task is still in it. */
void roots_hold(struct roots *roots, pid_t tid, uint32_t inode);
/* Lets go of those that no new process has used for a while, so that their mounts can end. */
void roots_expire(struct roots *roots, uint64_t now_ns);

/* Returns an O_PATH fd of a namespace's root directory. Needs CAP_SYS_ADMIN and CAP_SYS_CHROOT. */
int roots_open(int namespace_fd);
