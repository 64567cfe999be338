/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The file that an export goes to. It takes its name only when it is whole, so a failure leaves
 * what was there before. A link, pipe or device is written in place, as is a file in a directory
 * that cannot be changed; a failure then leaves it empty.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "perfdata/recording.h"

struct export_file {
	int fd, dir_fd;
	const char *path, *name; /* borrowed; the second is the end of the first */
	char *temporary;	 /* NULL if it is written in place */
	bool is_named;		 /* whether `temporary` exists */
};

#define EXPORT_FILE_INIT ((struct export_file){ .fd = -1, .dir_fd = -1 })

/* mode is for a new file; one that is replaced keeps its own. Deinit it even on failure. */
int export_file_open(struct export_file *file, const char *path, mode_t mode, struct error *err);
/* The same, unless that would change the recording. */
int export_file_open_apart(struct export_file *file, const char *path, mode_t mode,
			   const struct recording *recording, struct error *err);
/* Discards what was not committed. */
void export_file_deinit(struct export_file *file);

/* Returns 0 or a negative errno. */
int export_file_commit(struct export_file *file);
