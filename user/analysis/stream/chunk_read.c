// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/stream/chunk_read.h"

#include <fcntl.h>
#include <inttypes.h>

#include "base/io.h"

void chunk_reader_deinit(struct chunk_reader *reader)
{
	for (size_t i = 0; i < CHUNK_READER_FILES; i++) {
		if (reader->slots[i].is_open)
			close(reader->slots[i].fd);
		reader->slots[i].is_open = false;
	}
}

static const char *path_of(const struct chunk_reader *reader, const struct chunk *chunk)
{
	return reader->index->recording->files.items[chunk->file].path;
}

static int descriptor_for(struct chunk_reader *reader, const struct chunk *chunk)
{
	__typeof__(*reader->slots) *slot = &reader->slots[chunk->file % CHUNK_READER_FILES];

	if (chunk->spilled)
		return reader->index->spill_fd;
	if (slot->is_open && slot->file == chunk->file)
		return slot->fd;
	if (slot->is_open)
		close(slot->fd);
	slot->file = chunk->file;
	slot->fd = recording_file_open(&reader->index->recording->files.items[chunk->file]);
	slot->is_open = slot->fd >= 0;
	return slot->fd;
}

static int changed(const struct chunk_reader *reader, const struct chunk *chunk, struct error *err)
{
	int ret = error_set(err, -ESTALE,
			    "%s changed near offset %" PRIu64 " while it was being read",
			    path_of(reader, chunk), chunk->offset);

	error_hint(err, "run the command again");
	return ret;
}

int chunk_reader_load(struct chunk_reader *reader, const struct chunk *chunk, void *out,
		      struct error *err)
{
	int fd = descriptor_for(reader, chunk);
	ssize_t got = fd < 0 ? fd : io_pread_all(fd, out, chunk->size, chunk->offset);

	if (got < 0)
		return error_sys(err, got, "cannot read %s at offset %" PRIu64,
				 path_of(reader, chunk), chunk->offset);
	return got == chunk->size ? 0 : changed(reader, chunk, err);
}

int chunk_reader_decode(const struct chunk_reader *reader, const struct chunk *chunk,
			const void *bytes, uint32_t *at, struct decoded_record *out,
			struct error *err)
{
	const struct perf_event_header *header = (const void *)((const char *)bytes + *at);

	if (header->size % 8 || header->size > chunk->size - *at ||
	    decode_record(&reader->index->recording->header.events, header, out))
		return changed(reader, chunk, err);
	*at += header->size;
	return 0;
}
