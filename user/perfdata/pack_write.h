/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Writes a pack. The first failure sticks, and discards all that follows. One thread at a time. */
#pragma once

#include "base/cleanup.h"
#include "base/error.h"
#include "perfdata/format.h"

struct pack_writer;

/* Borrows fd. */
int pack_writer_new(int fd, struct pack_writer **out, struct error *err);
void pack_writer_free(struct pack_writer *writer);
DEFINE_AUTO(pack_writer)

/* Starts a file, whose `size` bytes must follow. holes are in order and apart, and get zeros. */
void pack_writer_begin(struct pack_writer *writer, const char *name, uint64_t size,
		       const struct perf_file_section *holes, size_t hole_count);
void pack_writer_add(struct pack_writer *writer, const void *data, size_t size);

/* Returns 0 or the first failure; -EOVERFLOW if a reader would refuse it as too dense. */
int pack_writer_finish(struct pack_writer *writer);
int pack_writer_error(const struct pack_writer *writer);
uint64_t pack_writer_size(const struct pack_writer *writer);
