// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/jit_map.h"

#include "symbols/text_lines.h"

int jit_map_parse(const char *text, size_t size, struct symtab *out)
{
	struct cursor in = cursor_over(text, size), line;

	for (uint64_t number = 0; text_lines_next(&in, &line); number++) {
		struct symbol symbol = { .tag = number };

		symbol.start = text_lines_hex(&line);
		symbol.end = symbol.start + text_lines_hex(&line);
		if (!cursor_left(&line))
			continue;
		symbol.name = arena_copy(&out->names, line.data + line.at, cursor_left(&line));
		if (!symbol.name || symtab_add(out, symbol))
			return -ENOMEM;
	}
	symtab_sort(out);
	return 0;
}
