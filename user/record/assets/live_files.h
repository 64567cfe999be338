/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the binaries and JIT maps of processes that run or have just ended, in any mount namespace.
 */
#pragma once

#include "base/u64map.h"
#include "record/disk/output_dir.h"
#include "symbols/locate.h"

#define LIVE_FILES_HELD 128

struct held_file {
	int fd;
	dev_t device;
	ino_t inode;
	uint64_t since_ns;
};

/* It must not move once initialized. One thread at a time. */
struct live_files {
	struct locate_live locate;
	uint32_t pid, ppid; /* whose code is being named, and its parent; the caller sets them */
	struct u64map jit_maps;			/* by pid */
	struct held_file held[LIVE_FILES_HELD]; /* the oldest first */
	size_t held_count;
	char kept_dir[64];
};

/* Borrows dir, the recording that is being written, which may be NULL. */
void live_files_init(struct live_files *files, const struct output_dir *dir);
void live_files_deinit(struct live_files *files);

/* Takes a series of struct jit_news. Returns 0 or -ENOMEM. */
int live_files_add_jit_news(struct live_files *files, const struct buf *news);
/* Takes the descriptor of a mapped file, to have it should its process be gone. */
void live_files_hold(struct live_files *files, int fd);
/* Drops the JIT maps of processes that ended before this, and files held since long before. */
void live_files_forget(struct live_files *files, uint64_t before_ns);
