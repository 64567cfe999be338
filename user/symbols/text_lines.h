/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the parsers of symbol lists in text share. */
#pragma once

#include <endian.h>

#include "base/cursor.h"

/* The next line, without its end. A last line that has no end may be cut, and is not given. */
static inline bool text_lines_next(struct cursor *in, struct cursor *line)
{
	const char *end = cursor_left(in) ? memchr(in->data + in->at, '\n', cursor_left(in)) : NULL;

	if (!end)
		return false;
	*line = cursor_over(in->data + in->at, end - (in->data + in->at));
	in->at += line->size + 1;
	if (line->size && end[-1] == '\r')
		line->size--;
	return true;
}

/*
 * The high bit of each byte that lies from low to high. No byte of word has its own high bit set.
 */
static inline uint64_t text_lines_between(uint64_t word, char low, char high)
{
	const uint64_t ones = 0x0101010101010101ULL;

	return (word + (0x80 - low) * ones) & ~(word + (0x7f - high) * ones) & 0x80 * ones;
}

/* Eight digits in lower case at once. Returns false if they are anything else. */
static inline bool text_lines_hex_word(const char *text, uint64_t *value)
{
	const uint64_t ones = 0x0101010101010101ULL;
	uint64_t word, letters;

	memcpy(&word, text, sizeof(word));
	word = be64toh(word);
	letters = text_lines_between(word, 'a', 'f');
	if (word & 0x80 * ones || (letters | text_lines_between(word, '0', '9')) != 0x80 * ones)
		return false;
	word = (word & 0x0f * ones) + 9 * (letters >> 7);
	word = (word | word >> 4) & 0x00ff00ff00ff00ffULL;
	word = (word | word >> 8) & 0x0000ffff0000ffffULL;
	*value = *value << 32 | (uint32_t)(word | word >> 16);
	return true;
}

/* Takes a hex number, with or without 0x, and the spaces after it; or fails the cursor. */
static inline uint64_t text_lines_hex(struct cursor *line)
{
	unsigned int digits = 0;
	uint64_t value = 0;

	if (cursor_left(line) > 2 && !memcmp(line->data + line->at, "0x", 2))
		line->at += 2;
	for (; cursor_left(line) >= 8 && digits < 16 &&
	       text_lines_hex_word(line->data + line->at, &value);
	     digits += 8)
		line->at += 8;
	for (; cursor_left(line) && line->data[line->at] != ' '; line->at++, digits++) {
		char digit = line->data[line->at], lower = digit | 0x20;

		if (digit >= '0' && digit <= '9')
			value = value << 4 | (digit - '0');
		else if (lower >= 'a' && lower <= 'f')
			value = value << 4 | (lower - 'a' + 10);
		else
			line->failed = true;
	}
	line->failed = line->failed || !digits || digits > 16;
	while (cursor_left(line) && line->data[line->at] == ' ')
		line->at++;
	return value;
}
