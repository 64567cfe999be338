// SPDX-License-Identifier: GPL-2.0-or-later
/* The three forms of a code object's table of lines. */
#include "runtimes/python/python.h"

#define INSTRUCTION_SIZE 2

struct lines {
	struct buf *out;
	struct name_line last;
	uint32_t position;
	uint32_t line; /* it wraps, as a hostile table may have it do */
};

/* The next `size` bytes of bytecode are on the current line, or on none. */
static void cover(struct lines *lines, uint32_t size, bool has_line)
{
	uint32_t line = has_line && (int32_t)lines->line > 0 ? lines->line : 0;

	if (size && line != lines->last.line) {
		lines->last = (struct name_line){ lines->position, line };
		buf_add(lines->out, &lines->last, sizeof(lines->last));
	}
	lines->position += size;
}

static uint8_t next_byte(struct cursor *in)
{
	uint8_t byte;

	cursor_copy(in, &byte, sizeof(byte));
	return byte;
}

/* 3.9: each pair steps to the start of a line. */
static void decode_starts(struct cursor *in, struct lines *lines)
{
	while (cursor_left(in)) {
		cover(lines, next_byte(in), true);
		lines->line += (int8_t)next_byte(in);
	}
	cover(lines, INSTRUCTION_SIZE, true);
}

/* 3.10: each pair is a range. */
static void decode_ranges(struct cursor *in, struct lines *lines)
{
	while (cursor_left(in)) {
		uint8_t size = next_byte(in);
		int step = (int)(int8_t)next_byte(in);

		lines->line += step == INT8_MIN ? 0 : step;
		cover(lines, size, step != INT8_MIN);
	}
}

/* Six bits a byte, lowest first, with the sign in the lowest bit of all. */
static uint32_t next_step(struct cursor *in)
{
	uint32_t value = 0;
	uint8_t byte = 0x40;

	for (unsigned int shift = 0; byte & 0x40 && shift < 32; shift += 6) {
		byte = next_byte(in);
		value |= (uint32_t)(byte & 0x3f) << shift;
	}
	return value & 1 ? -(value >> 1) : value >> 1;
}

/* From 3.11 on. Only an entry's first byte has its top bit set; it has a form and a length. */
static void decode_locations(struct cursor *in, struct lines *lines)
{
	enum {
		SAME_LINE = 10,
		WITHOUT_COLUMNS = 13,
		LONG_FORM,
		NO_LOCATION
	};

	while (cursor_left(in)) {
		uint8_t byte = next_byte(in), form = byte >> 3 & 15;

		if (!(byte & 0x80))
			continue;
		if (form == WITHOUT_COLUMNS || form == LONG_FORM)
			lines->line += next_step(in);
		else if (form > SAME_LINE && form < WITHOUT_COLUMNS)
			lines->line += form - SAME_LINE;
		cover(lines, ((byte & 7) + 1) * INSTRUCTION_SIZE, form != NO_LOCATION);
	}
}

void python_decode_lines(struct cursor table, unsigned int minor_version, int32_t first_line,
			 struct buf *out)
{
	struct lines lines = { .out = out, .line = first_line };

	if (minor_version >= 11)
		decode_locations(&table, &lines);
	else if (minor_version == 10)
		decode_ranges(&table, &lines);
	else
		decode_starts(&table, &lines);
}
