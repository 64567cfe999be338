/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Opening the file behind a target's mapping. Its path and content are hostile. */
#pragma once

#include <sys/stat.h>

#include "perfdata/format.h"
#include "record/assets/roots.h"
#include "symbols/build_id.h"

struct mapped_file {
	int fd;
	struct stat status;
	struct build_id id; /* empty if the file has none */
	bool is_elf;
};

/* Whether status is of the same file, and nobody has written to it since it was opened. */
bool mapped_file_is_unchanged(const struct mapped_file *file, const struct stat *status);

/* Whether the record's path names a file, rather than anonymous or special memory. */
bool mapped_file_is_file(const struct perf_record_mmap2 *record);

/* A hash of all that the record tells of its file. */
uint64_t mapped_file_key(const struct perf_record_mmap2 *record);

/* The record's build id; empty if it has device and inode instead. */
struct build_id mapped_file_id(const struct perf_record_mmap2 *record);
void mapped_file_set_id(struct perf_record_mmap2 *record, const struct build_id *id);

/*
 * Both find the very file that the record describes: the one with its build id or, if it has none,
 * its inode. They return -ENOENT if that is out of reach. The first looks only at the path in
 * hytrace's own root. The second goes through the process and, should that be gone, through its
 * parent and the held namespaces.
 */
int mapped_file_open_here(const struct perf_record_mmap2 *record, struct mapped_file *out);
int mapped_file_open_there(const struct perf_record_mmap2 *record, pid_t parent,
			   const struct roots *roots, struct mapped_file *out);
/* Either. The target's own way comes first: a copy at the same path here is another inode. */
int mapped_file_open(const struct perf_record_mmap2 *record, pid_t parent,
		     const struct roots *roots, struct mapped_file *out);
