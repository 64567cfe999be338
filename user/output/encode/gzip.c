// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/encode/gzip.h"

#include <errno.h>
#define ZLIB_CONST
#include <zlib.h>

/* Added to the window size, it asks zlib for a gzip header. */
#define GZIP_WRAPPER 16
#define DEFAULT_MEMORY_LEVEL 8

struct gzip {
	z_stream stream;
	struct writer *to;
	unsigned char packed[16 * KIB];
};

int gzip_new(struct writer *to, struct gzip **out)
{
	AUTO_FREE struct gzip *gzip = calloc(1, sizeof(*gzip));

	if (!gzip ||
	    deflateInit2(&gzip->stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, MAX_WBITS + GZIP_WRAPPER,
			 DEFAULT_MEMORY_LEVEL, Z_DEFAULT_STRATEGY))
		return -ENOMEM;
	gzip->to = to;
	*out = TAKE(gzip);
	return 0;
}

void gzip_free(struct gzip *gzip)
{
	if (gzip)
		deflateEnd(&gzip->stream);
	free(gzip);
}

void gzip_add(struct gzip *gzip, const void *data, size_t size, bool is_last)
{
	z_stream *stream = &gzip->stream;

	stream->next_in = data;
	stream->avail_in = size;
	do {
		stream->next_out = gzip->packed;
		stream->avail_out = sizeof(gzip->packed);
		if (deflate(stream, is_last ? Z_FINISH : Z_NO_FLUSH) == Z_STREAM_ERROR)
			gzip->to->error = gzip->to->error ?: -EIO;
		writer_add(gzip->to, gzip->packed, sizeof(gzip->packed) - stream->avail_out);
	} while (!stream->avail_out);
}

int gzip_pack(const struct buf *data, struct buf *out)
{
	AUTO(gzip) *gzip = NULL;
	z_stream *stream;

	if (data->failed || gzip_new(NULL, &gzip))
		return -ENOMEM;
	stream = &gzip->stream;
	stream->next_in = (const void *)data->data;
	stream->avail_in = data->size;
	stream->avail_out = deflateBound(stream, data->size);
	stream->next_out = buf_reserve(out, stream->avail_out);
	if (!stream->next_out || deflate(stream, Z_FINISH) != Z_STREAM_END)
		return -ENOMEM;
	out->size += stream->total_out;
	return 0;
}
