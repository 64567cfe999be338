/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The sink that writes a recording's data files and its thread table. */
#pragma once

#include "record/disk/output_dir.h"
#include "record/core/sink.h"

#define DIR_SINK_DEFAULT_MAX_FILES 900

struct dir_sink_opts {
	unsigned int lanes;
	uint64_t max_files;	 /* threads that get a file of their own; 0 for all */
	unsigned int open_files; /* of those, how many a lane keeps open */
	int compression;	 /* zstd's level; 0 for none */
	uint64_t alarm_size;	 /* once it has written this much, if not 0, */
	int alarm_fd;		 /* it signals this eventfd */
};

struct dir_sink;

/* Borrows dir. */
int dir_sink_new(const struct output_dir *dir, const struct dir_sink_opts *opts,
		 struct dir_sink **out, struct error *err);
void dir_sink_free(struct dir_sink *sink);

struct sink *dir_sink_as_sink(struct dir_sink *sink);

/* Bytes in its files. Any thread. */
uint64_t dir_sink_size(const struct dir_sink *sink);
/* After the last write: a failure that a network file system has kept back until now, or 0. */
int dir_sink_check(const struct dir_sink *sink);
