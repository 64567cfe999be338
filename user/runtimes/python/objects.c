// SPDX-License-Identifier: GPL-2.0-or-later
#include "runtimes/python/objects.h"

#include "base/text.h"
#include "runtimes/runtime.h"

unsigned int python_read_object(uint32_t tid, const struct hy_python *layout, uint64_t object,
				bool is_text, size_t limit, struct buf *out)
{
	uint64_t text = object + HY_PYTHON_BYTES_AT, length;
	uint8_t state = 0;
	unsigned int width = 1;
	void *room;

	if (!runtime_peek(tid, object + HY_PYTHON_LENGTH_AT, &length, sizeof(length)))
		return 0;
	if (is_text) {
		runtime_peek(tid, object + HY_PYTHON_STRING_STATE_AT, &state, sizeof(state));
		width = state & HY_PYTHON_STRING_IS_COMPACT ? HY_PYTHON_STRING_WIDTH(state) : 0;
		text = object +
		       (state & HY_PYTHON_STRING_IS_ASCII ? layout->ascii_text : layout->wide_text);
	}
	room = width && length <= limit / width ? buf_reserve(out, length * width) : NULL;
	if (!room || !runtime_peek(tid, text, room, length * width))
		return 0;
	out->size += length * width;
	return width;
}

/* A byte of a file's name that was not UTF-8 is kept as a surrogate. */
#define IS_ESCAPED_BYTE(character) ((character) >= 0xdc80 && (character) <= 0xdcff)

/* Not by iconv(), which stops at those. */
static void add_character(struct buf *out, uint32_t character)
{
	char bytes[4] = { (char)character };

	buf_add(out, bytes,
		IS_ESCAPED_BYTE(character) ? 1 : text_put_utf8(bytes, character) - bytes);
}

void python_add_text(struct buf *out, const void *characters, size_t size, unsigned int width)
{
	for (size_t at = 0; width && width <= sizeof(uint32_t) && at + width <= size; at += width) {
		uint32_t character = 0;

		memcpy(&character, (const char *)characters + at, width);
		add_character(out, character ?: '?');
	}
}
