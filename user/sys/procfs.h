/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What /proc says about a task. All of it is untrusted. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/buf.h"

/* Appends /proc/TID/NAME to out. */
int procfs_read(pid_t tid, const char *name, struct buf *out);

/* The text after "KEY:" and its blanks in a status file, or NULL. */
const char *procfs_status_value(const char *status, const char *key);

/* Whether /proc numbers tasks as this process's PID namespace does. */
bool procfs_is_ours(void);

struct procfs_map {
	uint64_t start, end, offset, inode;
	uint32_t major, minor;
	uint32_t prot, flags; /* as for mmap(2) */
	const char *path;     /* "" for anonymous memory */
};

/*
 * Parses the next well-formed line of a maps file, ending it with a NUL in place, and moves *text
 * past it. Returns false at the end.
 */
bool procfs_next_map(char **text, struct procfs_map *out);
