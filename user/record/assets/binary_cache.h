/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A recording's buildid/ directory, in the layout of perf's cache. dir_fd is the recording. */
#pragma once

#include <stdint.h>

#include "record/assets/mapped_file.h"

#define BINARY_SIZE_LIMIT GIB

/*
 * How much of the file a copy needs: all of it, unless it is large and its ELF content ends early.
 */
uint64_t binary_useful_size(const struct mapped_file *file);

/* Writes that much to fd, calling `progress` now and then. */
int binary_copy(const struct mapped_file *file, int fd, void (*progress)(void *), void *context);

/* An id for a file that has none: the SHA-1 of its useful part. */
int binary_content_id(const struct mapped_file *file, struct build_id *out);

/*
 * Copies the file, calling `progress` now and then. If id is not the file's own, the copy gets it
 * as a note, since perf reads nothing from its cache without one. The copy appears whole or not at
 * all.
 */
int binary_cache_add(int dir_fd, const struct mapped_file *file, const struct build_id *id,
		     void (*progress)(void *), void *context);
int binary_cache_add_vdso(int dir_fd, const struct build_id *id, const void *image, size_t size);
/* For a file without a build id that stays at its path: what a reader knows it by. */
int binary_cache_add_stamp(int dir_fd, const char *path, const struct mapped_file *file);
void binary_cache_remove(int dir_fd, const struct build_id *id);
