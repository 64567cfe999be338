/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Named address ranges, which may overlap. Zero-initialized, it is empty. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/vec.h"

enum symbol_binding {
	SYMBOL_WEAK,
	SYMBOL_LOCAL,
	SYMBOL_GLOBAL,
};

struct symbol {
	uint64_t start, end; /* start comes first, for sorting */
	const char *name;    /* as stored, not demangled; untrusted; may be NULL */
	uint64_t tag;	     /* for the table's maker */
	uint64_t reach;	     /* the greatest end up to here */
	uint8_t binding;
	bool unsized; /* end is only a bound: it stops at the next symbol */
};

/* Among aliases, perf's choice, so that both tools call a function the same. */
bool symbol_has_better_name(const struct symbol *a, const struct symbol *b);

struct symtab {
	VEC(struct symbol) symbols;
	struct arena names; /* for names that nothing else keeps */
};

void symtab_deinit(struct symtab *table);

/* Borrows the name. An empty range is ignored. Returns 0 or -ENOMEM. */
int symtab_add(struct symtab *table, struct symbol symbol);

/* One of these comes between adding and finding. */
void symtab_sort(struct symtab *table);
/* Also keeps only the best-known name of each address, and gives unsized symbols their ends. */
void symtab_sort_and_prune(struct symtab *table);

/* Of those that hold address, the one that starts last. */
const struct symbol *symtab_find(const struct symtab *table, uint64_t address);

/* All that hold an address, from the one that starts last. */
struct symtab_walk {
	const struct symbol *items;
	uint64_t address;
	size_t first, at;
	bool is_cut; /* so many overlap that it gave up */
};

struct symtab_walk symtab_walk_at(const struct symtab *table, uint64_t address);
/* NULL at the end. */
const struct symbol *symtab_walk_next(struct symtab_walk *walk);
