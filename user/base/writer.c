// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/writer.h"

#include <errno.h>
#include <stdarg.h>

#include "base/io.h"
#include "base/text.h"

/* Digits are built backwards from the middle, so that a copy of fixed size can move them. */
#define NUMBER_ROOM 32

void writer_init(struct writer *writer, int fd)
{
	writer->fd = fd;
	writer->error = 0;
	writer->used = 0;
}

int writer_flush(struct writer *writer)
{
	if (!writer->error)
		writer->error = io_write_all(writer->fd, writer->data, writer->used);
	writer->used = 0;
	return writer->error;
}

void writer_add_long(struct writer *writer, const void *data, size_t size)
{
	for (const char *from = data; size;) {
		size_t step = MIN(size, WRITER_BUFFER_SIZE - writer->used);

		memcpy(writer->data + writer->used, from, step);
		writer->used += step;
		from += step;
		size -= step;
		if (size)
			writer_flush(writer);
	}
}

void writer_escaped(struct writer *writer, const char *text, size_t size)
{
	for (;;) {
		size_t plain = text_printable_prefix(text, size);

		writer_add(writer, text, plain);
		if (plain == size)
			return;
		writer_text(writer, "\\x");
		writer_hex(writer, (unsigned char)text[plain], 2, '0');
		text += plain + 1;
		size -= plain + 1;
	}
}

void writer_repeat(struct writer *writer, char character, long count)
{
	while (count-- > 0)
		writer_char(writer, character);
}

static void add_number(struct writer *writer, char *first, const char *end, int width, char pad)
{
	writer_repeat(writer, pad, width - NUMBER_ROOM);
	while (end - first < MIN(width, NUMBER_ROOM))
		*--first = pad;
	if (unlikely(WRITER_BUFFER_SIZE - writer->used < NUMBER_ROOM))
		writer_flush(writer);
	memcpy(writer->data + writer->used, first, NUMBER_ROOM);
	writer->used += end - first;
}

static char *put_decimal(char *end, uint64_t value)
{
	do
		*--end = '0' + value % 10;
	while (value /= 10);
	return end;
}

void writer_unsigned(struct writer *writer, uint64_t value, int width, char pad)
{
	char text[2 * NUMBER_ROOM] = { 0 }, *end = text + NUMBER_ROOM;

	add_number(writer, put_decimal(end, value), end, width, pad);
}

void writer_signed(struct writer *writer, int64_t value, int width)
{
	char text[2 * NUMBER_ROOM] = { 0 }, *end = text + NUMBER_ROOM;
	char *first = put_decimal(end, value < 0 ? -(uint64_t)value : (uint64_t)value);

	if (value < 0)
		*--first = '-';
	add_number(writer, first, end, width, ' ');
}

void writer_hex(struct writer *writer, uint64_t value, int width, char pad)
{
	char text[2 * NUMBER_ROOM] = { 0 }, *end = text + NUMBER_ROOM, *first = end;

	do
		*--first = "0123456789abcdef"[value & 15];
	while (value >>= 4);
	add_number(writer, first, end, width, pad);
}

void writer_printf(struct writer *writer, const char *format, ...)
{
	va_list args;
	char *text;
	int length;

	va_start(args, format);
	length = vasprintf(&text, format, args);
	va_end(args);
	if (length < 0) {
		writer->error = writer->error ?: -ENOMEM;
		return;
	}
	writer_add(writer, text, length);
	free(text);
}
