/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Opening files that a target names. Each returns a read-only fd of a regular file, or a negative
 * errno. Anything else, such as a FIFO or a device, is looked at but never opened.
 */
#pragma once

#include <sys/types.h>

/* Resolves path, symlinks and all, as if root_fd were the root directory. */
int untrusted_open(int root_fd, const char *path);

/* Follows one of /proc's links to an open or mapped file. */
int untrusted_open_link(const char *proc_path);

/* This one returns an O_PATH fd of a task's root directory. */
int untrusted_open_root(pid_t tid);
