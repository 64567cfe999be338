/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One file's DWARF, with what has been moved out of it into others. One thread at a time. */
#pragma once

#include "base/warnings.h"
#include "symbols/debug_sections.h"
#include "symbols/locate.h"
#include "symbols/source_place.h"

struct debug_info;

/*
 * Borrows all three. path is the program's, as recorded. Returns 0 or -ENOMEM: DWARF that cannot be
 * used only gives no answers.
 */
int debug_info_new(const struct locate_opts *opts, const char *path, const struct elf_file *file,
		   enum debug_use use, struct debug_info **out);
void debug_info_free(struct debug_info *info);
DEFINE_AUTO(debug_info)

/* As source_map_find(), or 0 if the file has no DWARF that can be used. */
unsigned int debug_info_find(struct debug_info *info, uint64_t address, bool with_lines,
			     struct source_place out[SOURCE_MAX_DEPTH]);

/* Whether a split or shared file was missing for an address that was asked about. */
bool debug_info_lacks_inlines(const struct debug_info *info);

/* As source_map_function(). */
bool debug_info_function(struct debug_info *info, uint64_t address, Dwarf_Die *out);

/* Says what was damaged or missing for the addresses that were asked about, if anything. */
void debug_info_explain(const struct debug_info *info, struct warnings *warnings);
