/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which mapped binaries a recording keeps a copy of. One thread at a time. */
#pragma once

#include "base/buf.h"
#include "record/assets/mapped_file.h"
#include "record/core/notes.h"
#include "record/core/options.h"

struct bundle_opts {
	enum bundle_mode mode;
	int dir_fd; /* the recording; -1 with BUNDLE_NONE */
	unsigned int open_files;
	const struct roots *roots;
	struct notes *notes;
	void (*progress)(void *context); /* called during long copies */
	void *context;
};

struct bundle;

int bundle_new(const struct bundle_opts *opts, struct bundle **out);
void bundle_free(struct bundle *bundle);

/*
 * Gets hold of the record's file, which is the urgent part. Returns whether the record has gained a
 * build id.
 */
bool bundle_take(struct bundle *bundle, struct perf_record_mmap2 *record, pid_t parent);

/* Makes one of the copies that are due. Returns false if none was. */
bool bundle_copy_next(struct bundle *bundle);

/*
 * Looks for binaries that have been deleted or replaced since they were mapped. Appends to
 * `renamed` the earlier MMAP2 records that gain a build id by that. Those that are still in place,
 * and may be rebuilt later, go to the user's cache. Unless it is thorough, it passes over
 * most of those that have been in place for long.
 */
void bundle_review(struct bundle *bundle, bool is_thorough, struct buf *renamed);

/*
 * After a last review: drops the copies of binaries that are still in place, and notes what is
 * missing.
 */
void bundle_finish(struct bundle *bundle);
