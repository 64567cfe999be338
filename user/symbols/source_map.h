/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Source lines and inlined calls, from DWARF. One thread at a time. */
#pragma once

#include "base/u64map.h"
#include "symbols/source_place.h"
#include "symbols/split_dwarf.h"
#include "symbols/symtab.h"

/* Zero-initialized but for the first three, which it borrows, it is ready. */
struct source_map {
	Dwarf *dwarf;
	Dwarf *shared; /* what dwz moved out of it; may be NULL */
	struct split_dwarf *split;
	bool indexed;
	struct symtab ranges; /* of units, tagged with the offset of their DIE */
	struct u64map units;  /* by that offset, those that have been asked about */
};

void source_map_deinit(struct source_map *map);

/*
 * Gives the inlined functions at address, innermost first, and last the place in the function that
 * holds them. Files and lines cost more than the rest, and are left out unless asked for.
 * The strings last as long as the map. Returns how many: at least 1.
 */
unsigned int source_map_find(struct source_map *map, uint64_t address, bool with_lines,
			     struct source_place out[SOURCE_MAX_DEPTH]);

/* The function that holds address. False if there is none, or it is in a split unit. */
bool source_map_function(struct source_map *map, uint64_t address, Dwarf_Die *out);
