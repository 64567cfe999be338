// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/encode/packed.h"

#include <errno.h>
#include <zlib.h>

#include "base/buf.h"
#include "base/text.h"

#define BATCH_SIZE (64 * KIB)
#define DEFLATE_LEVEL 4

struct packed {
	struct writer *writer;
	z_stream stream;
	struct buf plain, escaped;
	/* A multiple of 3, so that only the last run of base64 is padded. */
	unsigned char deflated[48 * KIB];
};

int packed_new(struct writer *writer, struct packed **out)
{
	AUTO(packed) *packed = calloc(1, sizeof(*packed));

	if (!packed || deflateInit(&packed->stream, DEFLATE_LEVEL) != Z_OK)
		return -ENOMEM;
	packed->writer = writer;
	packed->stream.next_out = packed->deflated;
	packed->stream.avail_out = sizeof(packed->deflated);
	*out = TAKE(packed);
	return 0;
}

void packed_free(struct packed *packed)
{
	if (!packed)
		return;
	deflateEnd(&packed->stream);
	buf_deinit(&packed->plain);
	buf_deinit(&packed->escaped);
	free(packed);
}

static void write_base64(struct writer *out, const unsigned char *bytes, size_t size)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

	for (size_t at = 0; at < size; at += 3) {
		size_t count = MIN(size - at, 3);
		uint32_t bits = 0;

		for (size_t i = 0; i < count; i++)
			bits |= bytes[at + i] << (16 - 8 * i);
		for (size_t i = 0; i < 4; i++)
			writer_char(out, i <= count ? digits[bits >> (18 - 6 * i) & 63] : '=');
	}
	writer_char(out, '\n');
}

static void drain(struct packed *packed, int flush)
{
	z_stream *stream = &packed->stream;
	int status;

	stream->next_in = (unsigned char *)packed->plain.data;
	stream->avail_in = packed->plain.size;
	do {
		status = deflate(stream, flush);
		if (stream->avail_out && status != Z_STREAM_END)
			continue;
		write_base64(packed->writer, packed->deflated, stream->next_out - packed->deflated);
		stream->next_out = packed->deflated;
		stream->avail_out = sizeof(packed->deflated);
	} while (status == Z_OK && (stream->avail_in || flush == Z_FINISH));
	packed->plain.size = 0;
}

void packed_unsigned(struct packed *packed, uint64_t value)
{
	unsigned char bytes[10];
	size_t size = 0;

	for (; value >= 0x80; value >>= 7)
		bytes[size++] = value | 0x80;
	bytes[size++] = value;
	buf_add(&packed->plain, bytes, size);
	if (packed->plain.size >= BATCH_SIZE)
		drain(packed, Z_NO_FLUSH);
}

void packed_signed(struct packed *packed, int64_t value)
{
	packed_unsigned(packed, value < 0 ? ~((uint64_t)value << 1) : (uint64_t)value << 1);
}

void packed_text(struct packed *packed, const char *text)
{
	size_t room = TEXT_ESCAPED_SIZE(strlen(text));
	char *escaped = buf_reserve(&packed->escaped, room);

	if (!escaped)
		return;
	packed_unsigned(packed, strlen(text_escape(text, escaped, room)));
	buf_add_text(&packed->plain, escaped);
}

int packed_finish(struct packed *packed)
{
	drain(packed, Z_FINISH);
	return packed->plain.failed || packed->escaped.failed ? -ENOMEM : 0;
}
