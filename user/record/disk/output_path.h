/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Opening a path that hytrace is to write under. As root it follows no link that another user may
 * have planted there: only root's own, and those of the user who called sudo.
 */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* Opening a path never fails with this errno otherwise. */
#define OUTPUT_PATH_PLANTED (-EMLINK)

/* As openat(2), close-on-exec. Returns the fd, a negative errno, or OUTPUT_PATH_PLANTED. */
int output_path_open(int dir_fd, const char *path, int flags, mode_t mode);
/* The same for the directory that holds the path's last name, with O_PATH. */
int output_path_open_parent(const char *path);
/* The same for a directory, which it makes for its owner alone if there is none. */
int output_path_open_directory(const char *path);

/*
 * Where a command prints: the file of its -o, emptied and left in *own_fd for the caller to close,
 * or without a path standard output. Returns the fd, or a negative errno that it has described.
 */
int output_path_open_text(const char *path, mode_t mode, int *own_fd, struct error *err);

/* Describes such a failure, and returns it. `action` is, for one, "write to". */
int output_path_explain(int code, const char *action, const char *path, struct error *err);
