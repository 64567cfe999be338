/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the symbol list that fits a recording's kernel, on first use. One thread at a time. */
#pragma once

#include "analysis/code/kernel_excerpt.h"
#include "perfdata/recording.h"
#include "symbols/build_id.h"
#include "symbols/kernel_symbols.h"

/* The first group is set before the first search; the rest starts as zeros. */
struct kernel_names {
	const struct recording *recording; /* NULL for the running kernel */
	const char *kallsyms;		   /* a list to use in any case; may be NULL */
	struct kernel_excerpt *excerpt;	   /* gets each answer; may be NULL */
	struct build_id id;
	uint64_t recorded_text_at; /* of _text or _stext, from the kernel's MMAP record; or 0 */
	uint64_t recorded_end;	   /* of that map */
	bool recorded_stext;

	bool is_loaded;
	bool is_exact;	   /* the list is of the recorded boot, so its modules are right too */
	uint64_t shift;	   /* from a recorded address to a listed one */
	char problem[128]; /* why there is no list; empty if there is one */
	struct buf text;
	struct kernel_symbols symbols;
};

void kernel_names_deinit(struct kernel_names *kernel);

bool kernel_names_has_list(struct kernel_names *kernel);

/* object is what the recording has mapped at address, as in "[ext4]". False if it has no name. */
bool kernel_names_find(struct kernel_names *kernel, const char *object, uint64_t address,
		       struct kernel_function *out);
