/* SPDX-License-Identifier: GPL-2.0-or-later */
/* perf-<pid>.map, in which a JIT compiler names its code: "START SIZE name" in hex, a line each. */
#pragma once

#include "symbols/symtab.h"

#define JIT_MAP_MAX_SIZE (1ULL << 30)

/*
 * Fills an empty table, tagging each symbol with its line, so that symtab_find_latest() gives the
 * last name of a reused address. Malformed lines are skipped. Returns 0 or -ENOMEM.
 */
int jit_map_parse(const char *text, size_t size, struct symtab *out);
