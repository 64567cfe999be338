// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/encode/protobuf.h"

#include <endian.h>
#include <string.h>

#include "base/text.h"

#define VARINT_MAX_SIZE 10

enum wire_type {
	WIRE_VARINT = 0,
	WIRE_FIXED64 = 1,
	WIRE_SIZED = 2
};

static size_t encode(uint8_t *to, uint64_t value)
{
	size_t size = 0;

	for (; value >= 0x80; value >>= 7)
		to[size++] = value | 0x80;
	to[size++] = value;
	return size;
}

/* Two at once, since nearly every number follows a tag. */
static void add_pair(struct buf *out, unsigned int field, enum wire_type type, uint64_t value)
{
	uint8_t *to = buf_reserve(out, 2 * (size_t)VARINT_MAX_SIZE);
	size_t size;

	if (!to)
		return;
	size = encode(to, field << 3 | type);
	out->size += size + encode(to + size, value);
}

void protobuf_varint(struct buf *out, uint64_t value)
{
	uint8_t *to = buf_reserve(out, VARINT_MAX_SIZE);

	if (to)
		out->size += encode(to, value);
}

void protobuf_number(struct buf *out, unsigned int field, uint64_t value)
{
	add_pair(out, field, WIRE_VARINT, value);
}

void protobuf_fixed64(struct buf *out, unsigned int field, uint64_t value)
{
	protobuf_varint(out, field << 3 | WIRE_FIXED64);
	buf_add_u64(out, htole64(value));
}

void protobuf_bytes(struct buf *out, unsigned int field, const void *data, size_t size)
{
	add_pair(out, field, WIRE_SIZED, size);
	buf_add(out, data, size);
}

void protobuf_text_sized(struct buf *out, unsigned int field, const char *text, size_t size)
{
	size_t start = protobuf_begin(out, field);

	for (;;) {
		size_t plain = text_printable_prefix(text, size);

		buf_add(out, text, plain);
		if (plain == size)
			break;
		buf_printf(out, "\\x%02x", (unsigned char)text[plain]);
		text += plain + 1;
		size -= plain + 1;
	}
	protobuf_end(out, start);
}

void protobuf_text(struct buf *out, unsigned int field, const char *text)
{
	protobuf_text_sized(out, field, text, strlen(text));
}

/* Leaves one byte for the length, which is enough for most. */
size_t protobuf_begin(struct buf *out, unsigned int field)
{
	add_pair(out, field, WIRE_SIZED, 0);
	return out->size;
}

void protobuf_end(struct buf *out, size_t start)
{
	uint8_t length[VARINT_MAX_SIZE];
	size_t size = out->size - start, extra = encode(length, size) - 1;

	if (out->failed || (extra && !buf_reserve(out, extra)))
		return;
	if (extra)
		memmove(out->data + start + extra, out->data + start, size);
	memcpy(out->data + start - 1, length, extra + 1);
	out->size += extra;
}
