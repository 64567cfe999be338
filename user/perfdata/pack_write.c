// SPDX-License-Identifier: GPL-2.0-or-later
#include "perfdata/pack_write.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <time.h>
#include <zstd.h>

#include "base/io.h"
#include "perfdata/libarchive.h"
#include "perfdata/pack_format.h"

#define LEVEL 6

struct pack_writer {
	struct archive *archive;
	ZSTD_CCtx *zstd; /* libarchive's own filter writes no checksum */
	int fd, error;
	uint64_t size, cost, holes;
	char packed[128 * KIB];
};

static int compress(struct pack_writer *writer, const void *data, size_t size,
		    ZSTD_EndDirective end)
{
	ZSTD_inBuffer in = { data, size, 0 };
	size_t left = 1;

	while (!writer->error && (in.pos < in.size || (end == ZSTD_e_end && left))) {
		ZSTD_outBuffer out = { writer->packed, sizeof(writer->packed), 0 };

		left = ZSTD_compressStream2(writer->zstd, &out, &in, end);
		writer->error =
			ZSTD_isError(left) ? -ENOMEM : io_write_all(writer->fd, out.dst, out.pos);
		writer->size += out.pos;
	}
	return writer->error;
}

static la_ssize_t take_tar(UNUSED struct archive *archive, void *context, const void *data,
			   size_t size)
{
	struct pack_writer *writer = context;

	writer->cost += size;
	/* A failure is kept from libarchive, which would then not free all that it has. */
	compress(writer, data, size, ZSTD_e_continue);
	return size;
}

int pack_writer_new(int fd, struct pack_writer **out, struct error *err)
{
	AUTO(pack_writer) *writer = calloc(1, sizeof(*writer));

	if (!writer)
		return error_no_memory(err);
	if (libarchive_load(err))
		return -ELIBACC;
	writer->fd = fd;
	writer->zstd = ZSTD_createCCtx();
	writer->archive = libarchive.write_new();
	if (!writer->zstd || !writer->archive ||
	    ZSTD_isError(ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_compressionLevel, LEVEL)) ||
	    ZSTD_isError(ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_checksumFlag, 1)) ||
	    libarchive.write_set_format_pax_restricted(writer->archive) ||
	    libarchive.write_open(writer->archive, writer, NULL, take_tar, NULL))
		return error_no_memory(err);
	*out = TAKE(writer);
	return 0;
}

void pack_writer_free(struct pack_writer *writer)
{
	if (!writer)
		return;
	writer->error = -ECANCELED;
	if (writer->archive)
		libarchive.write_free(writer->archive);
	ZSTD_freeCCtx(writer->zstd);
	free(writer);
}

/* A name that is not ASCII gives a warning, and is stored as it is. */
static void check(struct pack_writer *writer, la_ssize_t result)
{
	if (result < ARCHIVE_WARN && !writer->error)
		writer->error = -EIO;
}

void pack_writer_begin(struct pack_writer *writer, const char *name, uint64_t size,
		       const struct perf_file_section *holes, size_t hole_count)
{
	struct archive_entry *entry = writer->error ? NULL : libarchive.entry_new();
	char path[PATH_MAX];
	uint64_t at = 0;

	if (!entry) {
		writer->error = writer->error ?: -ENOMEM;
		return;
	}
	snprintf(path, sizeof(path), PACK_TOP_DIR "/%s", name);
	libarchive.entry_copy_pathname(entry, path);
	libarchive.entry_set_mode(entry, AE_IFREG | 0600);
	libarchive.entry_set_mtime(entry, time(NULL), 0);
	libarchive.entry_set_size(entry, size);
	for (size_t i = 0; i < hole_count; at = holes[i].offset + holes[i].size, i++) {
		libarchive.entry_sparse_add_entry(entry, at, holes[i].offset - at);
		writer->holes += holes[i].size;
	}
	if (hole_count)
		libarchive.entry_sparse_add_entry(entry, at, size - at);
	/* As if each of its directories were new. */
	for (const char *part = path; (part = strchr(part, '/')); part++)
		writer->cost += PACK_MEMBER_COST;
	check(writer, libarchive.write_header(writer->archive, entry));
	libarchive.entry_free(entry);
}

void pack_writer_add(struct pack_writer *writer, const void *data, size_t size)
{
	if (!writer->error && size)
		check(writer, libarchive.write_data(writer->archive, data, size));
}

int pack_writer_finish(struct pack_writer *writer)
{
	check(writer, libarchive.write_close(writer->archive));
	if (compress(writer, NULL, 0, ZSTD_e_end))
		return writer->error;
	return writer->cost > pack_allowance(writer->size) || writer->holes > PACK_MAX_HOLES
		       ? -EOVERFLOW
		       : 0;
}

int pack_writer_error(const struct pack_writer *writer)
{
	return writer->error;
}

uint64_t pack_writer_size(const struct pack_writer *writer)
{
	return writer->size;
}
