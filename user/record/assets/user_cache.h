/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Keeps copies of binaries in the user's cache, so that recordings have their names after a rebuild
 * without each holding them. Under sudo it works in the caller's home, with the caller's rights.
 */
#pragma once

#include "record/assets/mapped_file.h"

#define USER_CACHE_SIZE_VARIABLE "HYTRACE_CACHE_SIZE"
#define USER_CACHE_DEFAULT_SIZE (2 * GIB)
#define USER_CACHE_MAX_FILES 4096

/* A run of additions, on one thread. Together they may fill half the cache. */
struct user_cache {
	void (*progress)(void *context); /* called during long copies */
	void *context;

	uint64_t limit;	      /* 0 if the user wants no cache */
	uint64_t size, files; /* of this run, whether they were there or not */
	int fd;
	bool is_opened, has_grown;
};

/* Returns -EINVAL, and takes the default, if the environment has a size that is none. */
int user_cache_init(struct user_cache *cache, void (*progress)(void *), void *context);
/* Removes what was recorded longest ago, until the rest is within the limits. */
void user_cache_deinit(struct user_cache *cache);

/* Adds the file that is at path, and a debug file that it links to beside it. 0 or a negative
 * errno. */
int user_cache_add(struct user_cache *cache, const char *path, const struct mapped_file *file);
