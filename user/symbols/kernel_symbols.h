/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The text of /proc/kallsyms as a symbol table. A profile meets few of its 100,000 lines, so only
 * their addresses are read at first. One thread at a time.
 */
#pragma once

#include "base/buf.h"
#include "base/vec.h"

#define KERNEL_SYMBOLS_MAX_SIZE (256ULL << 20)

struct kernel_symbols {
	const char *text;
	VEC(struct kernel_line) lines; /* by address; empty if the addresses were hidden */
	uint64_t text_at, stext_at;    /* of _text and _stext; 0 if not listed */
	struct buf name, rival, module;
};

/* Valid until the next search. */
struct kernel_function {
	uint64_t start;
	const char *name;
	const char *module; /* as in "[ext4]", or NULL for the kernel itself */
};

/* Borrows text, of at most KERNEL_SYMBOLS_MAX_SIZE. out starts zeroed. Returns 0 or -ENOMEM. */
int kernel_symbols_parse(const char *text, size_t size, struct kernel_symbols *out);
void kernel_symbols_deinit(struct kernel_symbols *symbols);

/* False if no function holds address. */
bool kernel_symbols_find(struct kernel_symbols *symbols, uint64_t address,
			 struct kernel_function *out);

/* The same for a static variable. Only a kernel with CONFIG_KALLSYMS_ALL lists those. */
bool kernel_symbols_find_variable(struct kernel_symbols *symbols, uint64_t address,
				  struct kernel_function *out);

/* How many lines of the text have that name. `address` is the last one's, if there is any. */
size_t kernel_symbols_named(const char *text, const char *name, uint64_t *address);
