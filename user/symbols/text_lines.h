/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the parsers of symbol lists in text share. */
#pragma once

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

/* Takes a hex number, with or without 0x, and the spaces after it; or fails the cursor. */
static inline uint64_t text_lines_hex(struct cursor *line)
{
	unsigned int digits = 0;
	uint64_t value = 0;

	if (cursor_left(line) > 2 && !memcmp(line->data + line->at, "0x", 2))
		line->at += 2;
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
