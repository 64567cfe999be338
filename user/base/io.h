/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Whole reads and writes. All return 0 or a negative errno unless they say otherwise. */
#pragma once

#include <dirent.h>
#include <fcntl.h>
#include <stddef.h>
#include <sys/types.h>

#include "base/buf.h"

int io_write_all(int fd, const void *data, size_t size);
int io_pwrite_all(int fd, const void *data, size_t size, off_t offset);

/* Returns the bytes read, fewer than size only at the end of the file. */
ssize_t io_pread_all(int fd, void *data, size_t size, off_t offset);

/*
 * Opens for reading without ever waiting on a FIFO. Returns the fd; -EINVAL if not a regular file.
 */
int io_open_regular(int dir_fd, const char *path);

/* Append the rest of a file to out; -EFBIG if it is longer than limit. */
int io_read_fd(int fd, size_t limit, struct buf *out);
int io_read_file(int dir_fd, const char *path, size_t limit, struct buf *out);

/* A file that holds one number, such as a sysctl. */
int io_read_long(int dir_fd, const char *path, long *out);

/* Writes a temporary file beside name and renames it, so that name is always whole. */
int io_replace_file(int dir_fd, const char *name, const void *data, size_t size);

/* $TMPDIR, or else a directory for temporary files that is likely to be on a disk. */
const char *io_temporary_dir(void);
/* Returns the fd of a new file there, which has no name. */
int io_open_unnamed(void);

/* For opening a directory that must not be a symlink. */
#define IO_DIR_FLAGS (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)

/* A listing of dir_fd/path with a position of its own; NULL and errno on failure. */
DIR *io_open_dir(int dir_fd, const char *path);
/* The next entry other than "." and "..", or NULL. */
struct dirent *io_next_entry(DIR *dir);

/* The bytes in the files below a directory. */
uint64_t io_tree_size(int dir_fd, const char *name);

/* Remove all below a directory, or name and all below it. They follow no symlink. */
int io_empty_dir(int dir_fd);
int io_remove_tree(int dir_fd, const char *name);

/* Maps the start of a file or a BPF array, shared and writable. Returns NULL, with errno. */
void *io_map_shared(int fd, size_t size);
