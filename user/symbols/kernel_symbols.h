/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The text of /proc/kallsyms as a symbol table. */
#pragma once

#include "symbols/symtab.h"

#define KERNEL_SYMBOLS_MAX_SIZE (256ULL << 20)

struct kernel_symbols {
	struct symtab table;	    /* empty if the addresses were hidden */
	uint64_t text_at, stext_at; /* of _text and _stext; 0 if not listed */
};

/* out starts zeroed. Returns 0 or -ENOMEM. */
int kernel_symbols_parse(const char *text, size_t size, struct kernel_symbols *out);
void kernel_symbols_deinit(struct kernel_symbols *symbols);

/* The function at address, or NULL. *module is as in "[ext4]", or NULL for the kernel itself. */
const struct symbol *kernel_symbols_find(const struct kernel_symbols *symbols, uint64_t address,
					 const char **module);
