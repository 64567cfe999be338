/* SPDX-License-Identifier: GPL-2.0-or-later */
/* perf-<pid>.map, in which a JIT compiler names its code: "START SIZE name" in hex, a line each. */
#pragma once

#include "symbols/symtab.h"

#define JIT_MAP_MAX_SIZE (1ULL << 30)

struct jit_entry {
	uint64_t start, size;
	const char *name; /* in the line; not terminated */
	size_t name_length;
};

/*
 * line is without its newline. Spaces and tabs may come before and between the fields, and 0x
 * before a number. Returns false if it is no entry.
 */
bool jit_map_parse_line(const char *line, size_t length, struct jit_entry *out);

/*
 * Whether a last line with no newline counts, in a JIT's own file of this size. A buffered writer
 * flushes whole blocks, and so leaves half a name at the end of one.
 */
static inline bool jit_map_ends_whole(uint64_t file_size)
{
	return file_size % 4096;
}

/*
 * Fills an empty table, tagging each symbol with its line, so that symtab_find_latest() gives the
 * last name of a reused address. Lines that are malformed or have no newline are skipped. Returns 0
 * or -ENOMEM.
 */
int jit_map_parse(const char *text, size_t size, struct symtab *out);
