/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What goes into a pack. Every stack is resolved with inlined functions and source lines. Each file
 * that this takes goes in, under the name at which a reader looks for it first; of its debug
 * information, only the answers.
 */
#pragma once

#include "analysis/stream/analysis.h"
#include "base/intern.h"
#include "perfdata/pack_write.h"

struct packing {
	struct locate_witness witness;
	struct kernel_excerpt kernel;
	struct intern lines; /* as symbol_opts has them */
	struct pack_writer *writer;
	struct intern members; /* the names of those below buildid/ */
	size_t binaries;
	char *block;
};

/* symbols, which the analysis is to be opened with, then borrows it. Returns 0 or -ENOMEM. */
int packing_init(struct packing *packing, struct symbol_opts *symbols);
void packing_deinit(struct packing *packing);

/* Writes the whole pack to fd, which is named `name` in messages. */
int packing_write(struct packing *packing, struct analysis *analysis, int fd, const char *name,
		  struct error *err);
