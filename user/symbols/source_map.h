/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Source lines and inlined calls, from DWARF. One thread at a time. */
#pragma once

#include <elfutils/libdw.h>

#include "base/u64map.h"
#include "symbols/symtab.h"

#define SOURCE_MAX_DEPTH 64

struct source_place {
	const char *function; /* perhaps mangled; NULL for the last place, or if it has no name */
	const char *file;     /* NULL if unknown */
	unsigned int line;
};

/* Zero-initialized but for dwarf, which it borrows, it is ready. */
struct source_map {
	Dwarf *dwarf;
	bool indexed;
	struct symtab units;	 /* tagged with the offset of their DIE */
	struct u64map functions; /* such an offset to the struct symtab of the unit's functions */
};

void source_map_deinit(struct source_map *map);

/*
 * Gives the inlined functions at address, innermost first, and last the place in the function that
 * holds them. Files and lines cost more than the rest, and are left out unless asked for.
 * The strings belong to dwarf. Returns how many: at least 1.
 */
unsigned int source_map_find(struct source_map *map, uint64_t address, bool with_lines,
			     struct source_place out[SOURCE_MAX_DEPTH]);
