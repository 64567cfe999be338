/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The loaded modules, and how they have changed since a recording began. */
#pragma once

#include "base/buf.h"
#include "base/vec.h"

struct kernel_module {
	char label[66]; /* "[name]" */
	uint64_t start, size;
};

struct kernel_modules {
	VEC(struct kernel_module) list;
};

/* Leaves out those whose address is hidden. */
void kernel_modules_read(struct kernel_modules *out);
void kernel_modules_deinit(struct kernel_modules *modules);

/* Lists the modules that are loaded now, and were not at that address before. */
void kernel_modules_read_new(const struct kernel_modules *before, struct kernel_modules *out);

/* Appends the lines of a kallsyms that are not the kernel's own. */
void kernel_modules_pick_symbols(const struct buf *symbols, struct buf *out);

/*
 * Makes one kallsyms from the lines picked from the first, and the whole last one. If a module took
 * the place of another, an address could mean either, so both are left without names.
 */
void kernel_modules_merge_symbols(const struct kernel_modules *before, const struct buf *first,
				  const struct kernel_modules *added, const struct buf *last,
				  struct buf *out);
