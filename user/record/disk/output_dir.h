/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A recording's directory. It is built under a hidden name and put in place once tracing has
 * started, so a failed start leaves an earlier recording as it was. Everything goes through
 * descriptors and follows no symlink, since others may be able to write to the parent.
 */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

struct output_dir {
	char *path; /* as it was given */
	char *name; /* the one that is meant for it */
	char *current_name;
	int parent_fd;
	int fd;	      /* holds an exclusive flock() while the recording is written */
	int own_fd;   /* RECORDING_OWN_DIR */
	bool is_kept; /* it has its name, or holds records that are nowhere else */
};

/* Checks that path, and path.old, are free or hold recordings. */
int output_dir_new(const char *path, struct output_dir **out, struct error *err);
/* Removes it unless it is kept. */
void output_dir_free(struct output_dir *dir);

/* Gives it its name. A recording of that name moves to NAME.old. */
int output_dir_commit(struct output_dir *dir, struct error *err);

/* Gives it its name if that is free, and keeps it either way. Returns 0 or a negative errno. */
int output_dir_put_in_place(struct output_dir *dir);

/* These change the name that is meant for it, to another in the same directory, and move nothing.
 */
void output_dir_swap_names(struct output_dir *a, struct output_dir *b);
int output_dir_set_path(struct output_dir *dir, const char *path);

/* Whether someone else has moved or removed it. */
bool output_dir_has_strayed(const struct output_dir *dir);
bool output_dir_is_removed(const struct output_dir *dir);
/* Its path now, for messages. Returns room, or dir->path. */
const char *output_dir_locate(const struct output_dir *dir, char room[PATH_MAX]);

/* Hard-links all that is below from_fd/name and not yet below to_fd/name. */
int output_link_tree(int from_fd, int to_fd, const char *name);

/*
 * These make things inside a recording that belong, under sudo, to the user who called it. The
 * first two return an fd. A file must be new, and is opened for appending; a directory may exist.
 */
int output_create_file(int dir_fd, const char *name);
int output_make_dir(int dir_fd, const char *name);
int output_replace_file(int dir_fd, const char *name, const void *data, size_t size);
void output_hand_over(int dir_fd, const char *name);

/* Samples come first, so nothing else may take more than a quarter of what is free. */
bool output_can_spare(int dir_fd, uint64_t size);
