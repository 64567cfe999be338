/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A private temporary directory, which is removed even if this process is killed. */
#pragma once

#include <sys/types.h>

#include "base/cleanup.h"

struct scratch_dir {
	char *path;
	int fd;
	/* A child that removes the directory once the pipe to it closes. */
	pid_t sweeper;
	int sweeper_fd;
};

/* In io_temporary_dir(). Returns 0 or a negative errno. */
int scratch_dir_new(struct scratch_dir **out);
void scratch_dir_free(struct scratch_dir *dir);
DEFINE_AUTO(scratch_dir)
