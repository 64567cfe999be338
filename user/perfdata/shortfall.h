/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What a recording's files once held and now lack. A file that is deleted, emptied or cut between
 * two records reads without a fault, so it is held against the thread table, which counts each
 * file's samples, and against the sizes in the manifest.
 */
#pragma once

#include "base/intern.h"
#include "base/warnings.h"
#include "perfdata/manifest.h"
#include "perfdata/thread_table.h"

/* Zero-initialized, it expects nothing. */
struct shortfall {
	struct intern files; /* by name */
	bool has_samples;
};

/* Returns 0 or -ENOMEM. */
int shortfall_init(struct shortfall *shortfall, const struct thread_table *table);
void shortfall_deinit(struct shortfall *shortfall);

/* This many samples were read from the data file of this name. */
void shortfall_count(struct shortfall *shortfall, const char *name, uint64_t samples);

/*
 * Adds a warning for each kind of lack that the manifest has no note of yet. If the recording is
 * being written, the table must have been read before the files were listed. dir_fd is its
 * directory.
 */
void shortfall_explain(const struct shortfall *shortfall, int dir_fd,
		       const struct manifest *manifest, struct warnings *warnings);

/* The sizes of the files now. Those that are missing count as empty. */
struct manifest_sizes shortfall_measure(int dir_fd);
