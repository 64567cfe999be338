// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/jit_map.h"

#include "symbols/text_lines.h"

static bool is_blank(char letter)
{
	return letter == ' ' || letter == '\t';
}

static const char *skip_blanks(const char *at, const char *end)
{
	while (at < end && is_blank(*at))
		at++;
	return at;
}

/* Takes a number and the blanks after it, of which there must be one. */
static bool take_number(const char **at, const char *end, uint64_t *out)
{
	const char *first = *at, *next;

	if (end - first > 2 && first[0] == '0' && (first[1] | 0x20) == 'x')
		first += 2;
	*out = 0;
	for (next = first; next < end && !is_blank(*next); next++) {
		unsigned int digit = *next - '0', letter = (*next | 0x20) - 'a';

		if ((digit > 9 && letter > 5) || *out >> 60)
			return false;
		*out = *out << 4 | (digit <= 9 ? digit : letter + 10);
	}
	*at = skip_blanks(next, end);
	return next > first && next < end;
}

bool jit_map_parse_line(const char *line, size_t length, struct jit_entry *out)
{
	const char *end = line + length, *at = skip_blanks(line, end);

	while (end > at && (is_blank(end[-1]) || end[-1] == '\r'))
		end--;
	if (!take_number(&at, end, &out->start) || !take_number(&at, end, &out->size))
		return false;
	out->name = at;
	out->name_length = end - at;
	return !memchr(at, '\0', end - at);
}

int jit_map_parse(const char *text, size_t size, struct symtab *out)
{
	struct cursor in = cursor_over(text, size), line;

	for (uint64_t number = 0; text_lines_next(&in, &line); number++) {
		struct symbol symbol = { .tag = number };
		struct jit_entry entry;

		if (!jit_map_parse_line(line.data, line.size, &entry))
			continue;
		symbol.start = entry.start;
		symbol.end = entry.start + entry.size;
		symbol.name = arena_copy(&out->names, entry.name, entry.name_length);
		if (!symbol.name || symtab_add(out, symbol))
			return -ENOMEM;
	}
	symtab_sort(out);
	return 0;
}
