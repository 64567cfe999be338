/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A list in the form of /proc/kallsyms that gives the answers that a whole one gave, and no others.
 */
#pragma once

#include "base/buf.h"
#include "base/u64map.h"
#include "symbols/kernel_symbols.h"

/* Zero-initialized, it is empty. */
struct kernel_excerpt {
	struct u64map functions;    /* by their start */
	uint64_t text_at, stext_at; /* of _text and _stext, as recorded; 0 if unknown */
	bool has_failed;	    /* for lack of memory */
};

void kernel_excerpt_deinit(struct kernel_excerpt *excerpt);

void kernel_excerpt_add(struct kernel_excerpt *excerpt, uint64_t address,
			const struct kernel_function *answer);

/* Adds nothing if there was no list. */
void kernel_excerpt_write(const struct kernel_excerpt *excerpt, struct buf *out);
