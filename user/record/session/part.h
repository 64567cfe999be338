/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One of a store's recordings, while it is written: the only one, a snapshot, or a rotation's. */
#pragma once

#include "record/disk/record_file.h"
#include "record/sinks/spool_sink.h"
#include "record/session/store.h"

struct part {
	const struct store_opts *opts;
	struct output_dir *dir;
	struct dir_sink *sink;
	struct spool_sink *spool; /* in front of it, if readers write there */
	uint64_t start_ns;
	struct manifest_window window;
	struct manifest losses_before;
	struct record_file names;
	uint64_t names_position;
	int write_error; /* what ended it early */
};

/* Makes it under a hidden name. Borrows opts. Deinit it even on failure. */
int part_init(struct part *part, const struct store_opts *opts, const char *path,
	      struct error *err);
void part_deinit(struct part *part);

/* session is NULL before there is one. An end_ns of 0 marks the recording as unfinished. */
int part_write_headers(const struct part *part, struct session *session, uint64_t end_ns);
/* Writes the names of Python and Java code that it lacks. */
int part_save_names(struct part *part);
/* Leaves the session's losses so far to earlier parts. */
void part_count_losses_from_now(struct part *part, struct session *session);
/* Gives `to` the symbols, binaries and JIT maps that it lacks, as hard links. */
int part_share_assets(const struct part *from, const struct part *to);
/* After a failed write: makes the thread table and the totals agree with the files. */
int part_recount(const struct part *part, struct session_totals *totals);
