/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The Python and Java frames that samples' ids stand for. A source file is their object. Lookups
 * may come from many threads.
 */
#pragma once

#include "analysis/code/code_source.h"
#include "hytrace/runtime_frame.h"

/* The functions at one position, innermost first: several where they were inlined. */
struct runtime_place {
	bool is_settled; /* otherwise a live recorder may yet find their names */
	size_t count;
	const struct frame *frames[];
};

struct runtime_code;

/* Reads the recording's names when first asked, or holds opts->live_names. Borrows recording. */
int runtime_code_new(const struct recording *recording, const struct symbol_opts *opts,
		     struct runtime_code **out);
void runtime_code_free(struct runtime_code *code);

/* False for a perf.data file, whose samples may have ids but which has no names. */
bool runtime_code_has_names(const struct runtime_code *code);

/* NULL when out of memory. */
const struct runtime_place *runtime_code_find(struct runtime_code *code,
					      const struct hy_runtime_frame *frame);

/* Says what was missing for the frames that were asked about. */
void runtime_code_explain(const struct runtime_code *code, struct warnings *warnings);

/* These are for a live machine, and must not overlap with lookups. */
bool runtime_code_has_grown(const struct runtime_code *code);
/* Frees every frame. */
void runtime_code_empty(struct runtime_code *code);
