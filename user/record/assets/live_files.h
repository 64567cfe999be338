/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the binaries and JIT maps of processes that still run, in whatever mount namespace. */
#pragma once

#include "record/disk/output_dir.h"
#include "symbols/locate.h"

/* It must not move once initialized. One thread at a time. */
struct live_files {
	struct locate_live locate;
	uint32_t pid, ppid; /* whose code is being named, and its parent; the caller sets them */
	int own_dir_fd;
	char kept_dir[64];
};

/* Borrows dir, the recording that is being written, which may be NULL. */
void live_files_init(struct live_files *files, const struct output_dir *dir);
