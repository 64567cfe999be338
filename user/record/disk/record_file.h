/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A file that is appended to, and always ends on a whole unit: a record, or a row. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "perfdata/thread_table.h"

struct record_file {
	int fd; /* -1 while it is closed */
	ino_t inode;
	uint64_t size;
	char name[THREAD_FILE_NAME_SIZE]; /* empty until it is created */
};

#define RECORD_FILE_INIT ((struct record_file){ .fd = -1 })

int record_file_create(struct record_file *file, int dir_fd, const char *name);
/* Returns a descriptor of the caller's own, unless another file has taken its name. */
int record_file_open(const struct record_file *file, int dir_fd, int flags);
/* The same, to go on appending after record_file_close(). */
int record_file_reopen(struct record_file *file, int dir_fd);
int record_file_close(struct record_file *file);

/* On failure, none of the data stays. */
int record_file_append(struct record_file *file, const void *data, size_t size);
/* Returns the failure that closing it would report, and leaves it open. */
int record_file_check(const struct record_file *file);
