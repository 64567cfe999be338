/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Opening the file behind a target's mapping. Its path and content are hostile. */
#pragma once

#include "perfdata/format.h"
#include "symbols/build_id.h"

struct mapped_file {
	int fd;
	struct build_id id; /* empty if the file has none */
};

/* Whether the record's path names a file, rather than anonymous or special memory. */
bool mapped_file_is_file(const struct perf_record_mmap2 *record);

/*
 * Finds the very file that the record describes: the one with its build id or, if it has none, its
 * inode. Returns -ENOENT if that is out of reach.
 */
int mapped_file_open(const struct perf_record_mmap2 *record, struct mapped_file *out);

/* Replaces the record's device and inode by a build id. */
void mapped_file_set_id(struct perf_record_mmap2 *record, const struct build_id *id);
