/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The lines and inlined functions of some offsets in one file of code. A pack has these in place of
 * debug information, which is often a thousand times as large. docs/format.md has the layout.
 */
#pragma once

#include "base/buf.h"
#include "base/cursor.h"
#include "base/intern.h"
#include "base/u64map.h"
#include "symbols/source_place.h"

/* Its name, in a file's entry below buildid/. */
#define LINE_EXCERPT_LEAF "lines"
#define LINE_EXCERPT_MAX_SIZE GIB

/* Zero-initialized, it is empty. */
struct line_excerpt_draft {
	struct intern known; /* where each of texts starts */
	struct buf texts, answers;
	bool lacks_inlines; /* part of the debug information was missing */
};

void line_excerpt_draft_deinit(struct line_excerpt_draft *draft);
/* count is at least 1. A lack of memory shows in line_excerpt_write(), as out->failed. */
void line_excerpt_add(struct line_excerpt_draft *draft, uint64_t offset,
		      const struct source_place *places, unsigned int count);
void line_excerpt_write(const struct line_excerpt_draft *draft, struct buf *out);

/* Zero-initialized, it has no answers. */
struct line_excerpt {
	struct buf bytes;
	struct cursor texts;
	struct u64map answers; /* from an offset to its answer in bytes */
	bool lacks_inlines;
};

/* Once bytes has been filled. Returns 0, -EBADMSG or -ENOMEM. */
int line_excerpt_parse(struct line_excerpt *excerpt);
void line_excerpt_deinit(struct line_excerpt *excerpt);

/* Returns how many places it has given, which borrow from it; 0 if it does not know offset. */
unsigned int line_excerpt_find(const struct line_excerpt *excerpt, uint64_t offset, bool with_lines,
			       struct source_place out[SOURCE_MAX_DEPTH]);
