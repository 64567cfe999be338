/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * With -gsplit-dwarf a program keeps only a skeleton of each unit, with its lines. The functions
 * are in a .dwo file for each, or in a .dwp package of them all. One thread at a time.
 */
#pragma once

#include "symbols/debug_sections.h"
#include "symbols/locate.h"

/* Fill in the first four, which it borrows, and zeros. */
struct split_dwarf {
	const struct debug_sections *program;
	const char *path;	/* of the program, as recorded */
	const char *found_path; /* of the file that has the skeletons */
	const struct locate_opts *locate;

	bool tried_packages;
	VEC(struct split_file *) packages;
	/* Of the units that could not be had: the first one's file, and why, as a negative errno.
	 */
	char *missing;
	int missing_error;
	size_t missing_count;
};

void split_dwarf_deinit(struct split_dwarf *split);

struct split_unit;

bool split_is_skeleton(Dwarf_Die *unit);
/* Borrows split; die is a skeleton. NULL if the unit cannot be had. */
struct split_unit *split_unit_new(struct split_dwarf *split, Dwarf_Die *die);
void split_unit_free(struct split_unit *unit);
DEFINE_AUTO(split_unit)

Dwarf_Die split_unit_root(const struct split_unit *unit);

/* A walk through the addresses of a DIE. Zero-initialized, it is before the first range. */
struct die_range {
	Dwarf_Addr start, end, base;
	ptrdiff_t at;
};

/* unit is the one that holds die, or NULL if that is not split. */
bool die_range_next(const struct split_unit *unit, Dwarf_Die *die, struct die_range *range);
