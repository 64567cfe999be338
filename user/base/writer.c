// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/writer.h"

#include <endian.h>
#include <errno.h>
#include <stdarg.h>

#include "base/io.h"
#include "base/text.h"

/* More than any number needs, so that a fill of fixed size can pad it. */
#define NUMBER_ROOM 32
/* How far past its end a number may scribble. */
#define NUMBER_SURPLUS 8

void writer_init(struct writer *writer, int fd)
{
	writer->fd = fd;
	writer->error = 0;
	writer->flushed = writer->used = 0;
}

int writer_flush(struct writer *writer)
{
	if (!writer->error)
		writer->error = io_write_all(writer->fd, writer->data, writer->used);
	writer->flushed += writer->used;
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

void writer_untrusted(struct writer *writer, const char *before, const char *untrusted)
{
	writer_text(writer, before);
	writer_escaped(writer, untrusted, strlen(untrusted));
}

void writer_repeat(struct writer *writer, char character, long count)
{
	while (count-- > 0)
		writer_char(writer, character);
}

/* Pads to width, and returns the end of the room for a number of this length. */
static inline char *place_number(struct writer *writer, int length, int width, char pad)
{
	char *start;

	if (unlikely(width > NUMBER_ROOM)) {
		writer_repeat(writer, pad, width - NUMBER_ROOM);
		width = NUMBER_ROOM;
	}
	if (unlikely(WRITER_BUFFER_SIZE - writer->used < NUMBER_ROOM + NUMBER_SURPLUS))
		writer_flush(writer);
	start = memset(writer->data + writer->used, pad, NUMBER_ROOM);
	writer->used += MAX(length, width);
	return start + MAX(length, width);
}

static inline int decimal_length(uint64_t value)
{
	static const uint64_t powers[] = {
		1e0,  1e1,  1e2,  1e3,	1e4,  1e5,  1e6,  1e7,	1e8,  1e9,
		1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19,
	};
	/* 1233 / 4096 is the logarithm of 2, near enough. */
	int guess = (64 - __builtin_clzll(value | 1)) * 1233 >> 12;

	return guess + ((value | 1) >= powers[guess]);
}

static inline char *put_decimal(char *end, uint64_t value)
{
	static const char pairs[] = "0001020304050607080910111213141516171819"
				    "2021222324252627282930313233343536373839"
				    "4041424344454647484950515253545556575859"
				    "6061626364656667686970717273747576777879"
				    "8081828384858687888990919293949596979899";

	for (; value >= 100; value /= 100)
		memcpy(end -= 2, &pairs[2 * (value % 100)], 2);
	if (value >= 10)
		memcpy(end -= 2, &pairs[2 * value], 2);
	else
		*--end = '0' + value;
	return end;
}

void writer_unsigned(struct writer *writer, uint64_t value, int width, char pad)
{
	put_decimal(place_number(writer, decimal_length(value), width, pad), value);
}

void writer_signed(struct writer *writer, int64_t value, int width)
{
	uint64_t size = value < 0 ? -(uint64_t)value : (uint64_t)value;
	char *first = put_decimal(
		place_number(writer, decimal_length(size) + (value < 0), width, ' '), size);

	if (value < 0)
		first[-1] = '-';
}

/* Eight digits at once, a byte for each. */
static inline uint64_t hex_digits(uint32_t value)
{
	const uint64_t ones = 0x0101010101010101ULL;
	uint64_t word = value;

	word = (word | word << 16) & 0x0000ffff0000ffffULL;
	word = (word | word << 8) & 0x00ff00ff00ff00ffULL;
	word = (word | word << 4) & 0x0f * ones;
	return htobe64(word + '0' * ones + ((word + 6 * ones) >> 4 & ones) * ('a' - '0' - 10));
}

void writer_hex(struct writer *writer, uint64_t value, int width, char pad)
{
	int length = (67 - __builtin_clzll(value | 1)) / 4;
	char *start = place_number(writer, length, width, pad) - length;
	uint64_t digits;

	/* With the first digit at the top, the surplus falls beyond the number's end. */
	value <<= 64 - 4 * length;
	digits = hex_digits(value >> 32);
	memcpy(start, &digits, sizeof(digits));
	if (length <= 8)
		return;
	digits = hex_digits(value);
	memcpy(start + sizeof(digits), &digits, sizeof(digits));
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
