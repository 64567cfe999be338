// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/kernel_symbols.h"

#include "symbols/text_lines.h"

/* kallsyms gives no sizes. A function ends at the next symbol, if that is no further than this. */
#define MAX_FUNCTION_SIZE (256 * KIB)
#define PAGE_MASK_4K 4095ULL

void kernel_symbols_deinit(struct kernel_symbols *symbols)
{
	symtab_deinit(&symbols->table);
	*symbols = (struct kernel_symbols){ 0 };
}

static const char *module_of(const struct symbol *symbol)
{
	return (const char *)symbol->tag;
}

/* A line is "ADDRESS T name", and then "\t[module]" if it has one. */
static int parse_line(struct cursor *line, const char **last_module, struct kernel_symbols *out)
{
	struct symbol symbol = { .start = text_lines_hex(line), .unsized = true };
	const char *type = cursor_bytes(line, 2), *name = line->data + line->at, *tab;
	size_t size = cursor_left(line);

	if (!type || !size || !symbol.start)
		return 0;
	tab = memchr(name, '\t', size);
	if (tab) {
		size_t length = name + size - tab - 1;

		if (!*last_module || strlen(*last_module) != length ||
		    memcmp(*last_module, tab + 1, length))
			*last_module = arena_copy(&out->table.names, tab + 1, length);
		symbol.tag = (uintptr_t)*last_module;
		size = tab - name;
	}
	name = arena_copy(&out->table.names, name, size);
	if (!name || (tab && !*last_module))
		return -ENOMEM;
	if (!tab && !strcmp(name, "_text"))
		out->text_at = symbol.start;
	if (!tab && !strcmp(name, "_stext"))
		out->stext_at = symbol.start;
	/* Data and end markers stay, nameless, to end the function before them. */
	if (*type && strchr("tTwW", *type) && strcmp(name, "_etext") && strcmp(name, "_einittext"))
		symbol.name = name;
	symbol.binding = *type == 'T' ? SYMBOL_GLOBAL : *type == 't' ? SYMBOL_LOCAL : SYMBOL_WEAK;
	symbol.end = symbol.start + MIN(MAX_FUNCTION_SIZE, ~symbol.start);
	return symtab_add(&out->table, symbol);
}

int kernel_symbols_parse(const char *text, size_t size, struct kernel_symbols *out)
{
	struct cursor in = cursor_over(text, size), line;
	const char *last_module = NULL;

	while (text_lines_next(&in, &line))
		if (parse_line(&line, &last_module, out))
			return -ENOMEM;
	symtab_sort_and_prune(&out->table);
	/* What follows the last function of a module may be code that was loaded later. */
	vec_for_each(symbol, &out->table.symbols) {
		bool is_last = symbol + 1 == out->table.symbols.items + out->table.symbols.count;

		if (is_last || symbol[1].start != symbol->end || symbol[1].tag != symbol->tag)
			symbol->end = MIN(symbol->end - 1, symbol->start | PAGE_MASK_4K) + 1;
	}
	symtab_sort(&out->table);
	return 0;
}

const struct symbol *kernel_symbols_find(const struct kernel_symbols *symbols, uint64_t address,
					 const char **module)
{
	const struct symbol *symbol = symtab_find(&symbols->table, address);

	if (!symbol || !symbol->name)
		return NULL;
	*module = module_of(symbol);
	return symbol;
}
