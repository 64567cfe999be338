/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads the chunks of an index back, with few descriptors. One thread at a time. */
#pragma once

#include "analysis/stream/chunk_index.h"

#define CHUNK_READER_FILES 8

/* Zero-initialized but for index, it is ready. */
struct chunk_reader {
	const struct chunk_index *index;
	struct {
		bool is_open;
		uint32_t file;
		int fd;
	} slots[CHUNK_READER_FILES];
};

void chunk_reader_deinit(struct chunk_reader *reader);

/* out is aligned to 8, with room for chunk->size bytes. */
int chunk_reader_load(struct chunk_reader *reader, const struct chunk *chunk, void *out,
		      struct error *err);

/*
 * Decodes the record at *at in the loaded bytes of chunk, and moves past it. It fails only if the
 * file has changed since it was indexed.
 */
int chunk_reader_decode(const struct chunk_reader *reader, const struct chunk *chunk,
			const void *bytes, uint32_t *at, struct decoded_record *out,
			struct error *err);
