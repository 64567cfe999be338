/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Names, lines and inlined calls of Go code, from its runtime's table. One thread at a time. */
#pragma once

#include "base/cleanup.h"
#include "symbols/go/table.h"
#include "symbols/source_place.h"
#include "symbols/symtab.h"

struct go_names;

/*
 * Borrows file, which owns all strings. What names take is read now. Fails as go_table_init() does,
 * or with -ENOMEM.
 */
int go_names_new(Elf *file, struct go_names **out);
void go_names_free(struct go_names *names);
DEFINE_AUTO(go_names)

/* Returns 0 or -ENOMEM. */
int go_names_add_symbols(const struct go_names *names, struct symtab *out);

/* Whether go_names_source() knows of inlined calls, as it does from Go 1.18 on. */
bool go_names_has_inlines(struct go_names *names);

/* Returns how many places: 0 if address is not in Go code. */
unsigned int go_names_source(struct go_names *names, uint64_t address, bool with_lines,
			     struct source_place out[SOURCE_MAX_DEPTH]);
