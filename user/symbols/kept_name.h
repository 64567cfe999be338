/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What copies of binaries are called: in a recording's buildid/, and in the user's cache, which has
 * those that may be rebuilt after a recording.
 */
#pragma once

#include <sys/stat.h>

#include "symbols/build_id.h"

#define KEPT_NAME_SIZE 64
/* Below the directory that the user keeps caches in. */
#define KEPT_CACHE_DIR "hytrace"
/* Below buildid/, beside perf's .build-id: files without a build id, by their path and inode. */
#define KEPT_UNMARKED_DIR "unmarked"
/* In an entry there: the file's stamp when it was recorded. */
#define KEPT_STAMP "stamp"

/* Returned by value, like units_text. */
struct kept_name {
	char text[KEPT_NAME_SIZE];
};

/* The directory of a file, below buildid/. path and inode count only if id is empty. */
struct kept_name kept_entry(const struct build_id *id, const char *path, uint64_t inode);

/* For what has only a name, such as a kernel module. */
static inline struct kept_name kept_entry_named(const char *name)
{
	return kept_entry(&(struct build_id){ 0 }, name, 0);
}

/* What tells one build of a file from the next: its build id, or else its size and time. */
struct kept_name kept_stamp(const struct build_id *id, const struct stat *status);

/*
 * A file in the cache; leaf is "elf" or "debug". Anyone can give a program another's build id, so
 * the path counts too: only those who may write there can make that entry.
 */
struct kept_name kept_in_cache(const char *path, const char *stamp, const char *leaf);

/* Whether a directory is that user's, and nobody else can put files in it. */
bool kept_cache_is_private(const struct stat *status, uid_t uid);
