// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/symtab.h"

#include <string.h>

#include "base/macros.h"
#include "base/sort.h"

/* How many symbols a search steps back over, looking for one that encloses the others. */
#define MAX_OVERLAP 4096

void symtab_deinit(struct symtab *table)
{
	vec_deinit(&table->symbols);
	arena_deinit(&table->names);
}

int symtab_add(struct symtab *table, struct symbol symbol)
{
	return symbol.start < symbol.end ? vec_push(&table->symbols, symbol) : 0;
}

static int compare_symbols(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	return COMPARE(a->start, b->start) ?: COMPARE(a->tag, b->tag);
}

void symtab_sort(struct symtab *table)
{
	uint64_t previous = 0, reach = 0;

	vec_for_each(symbol, &table->symbols) {
		if (symbol->start < previous) {
			vec_sort_by_first_word(&table->symbols, compare_symbols);
			break;
		}
		previous = symbol->start;
	}
	vec_for_each(symbol, &table->symbols) {
		reach = MAX(reach, symbol->end);
		symbol->reach = reach;
	}
}

bool symbol_has_better_name(const struct symbol *a, const struct symbol *b)
{
	if (!a->name || !b->name)
		return a->name;
	if (a->unsized != b->unsized)
		return b->unsized;
	return (COMPARE(a->binding, b->binding)
			?: COMPARE(strspn(b->name, "_"), strspn(a->name, "_"))
				   ?: COMPARE(strlen(a->name), strlen(b->name))) > 0;
}

void symtab_sort_and_prune(struct symtab *table)
{
	struct symbol *items = table->symbols.items;
	uint64_t sized_reach = 0;
	size_t kept = 0;

	symtab_sort(table);
	for (size_t i = 0; i < table->symbols.count; i++) {
		struct symbol *last = kept ? &items[kept - 1] : NULL, symbol = items[i];

		if (last && last->start == symbol.start) {
			if (symbol_has_better_name(&symbol, last))
				*last = symbol;
		} else if (!symbol.unsized || symbol.start >= sized_reach) {
			if (last && last->unsized)
				last->end = MIN(last->end, symbol.start);
			items[kept++] = symbol;
		}
		if (!symbol.unsized)
			sized_reach = MAX(sized_reach, symbol.end);
	}
	table->symbols.count = kept;
	symtab_sort(table);
}

struct symtab_walk symtab_walk_at(const struct symtab *table, uint64_t address)
{
	const struct symbol *items = table->symbols.items;
	size_t low = PARTITION_POINT(table->symbols.count, i, items[i].start <= address);

	return (struct symtab_walk){ .items = items, .address = address, .first = low, .at = low };
}

const struct symbol *symtab_walk_next(struct symtab_walk *walk)
{
	while (walk->at && walk->items[walk->at - 1].reach > walk->address) {
		walk->is_cut = walk->first - walk->at == MAX_OVERLAP;
		if (walk->is_cut)
			break;
		if (walk->items[--walk->at].end > walk->address)
			return &walk->items[walk->at];
	}
	return NULL;
}

const struct symbol *symtab_find(const struct symtab *table, uint64_t address)
{
	struct symtab_walk walk = symtab_walk_at(table, address);

	return symtab_walk_next(&walk);
}
