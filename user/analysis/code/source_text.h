/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finding a source file that debug information or a runtime has named, and its lines. */
#pragma once

#include <stdint.h>

#include "base/buf.h"
#include "base/vec.h"

struct source_search {
	VEC(const char *)
	dirs;		   /* each is tried with the path, and with less and less of its start */
	const char *symfs; /* may be NULL */
	bool is_foreign;   /* the path is a container's, and here may be another file's */
};

/* Zero-initialized, it has no lines. Its text is untrusted. */
struct source_text {
	struct buf path, content;
	VEC(uint32_t) starts;
	uint64_t changed_ns; /* by the wall clock */
};

/* Returns -ENOENT if there is none. Deinit out in any case. */
int source_text_find(const struct source_search *search, const char *path, struct source_text *out);
void source_text_deinit(struct source_text *text);

/* Lines count from 1. It has no line ending. NULL past the last. */
const char *source_text_line(const struct source_text *text, uint32_t line, size_t *size);
