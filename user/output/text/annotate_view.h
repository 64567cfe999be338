/* SPDX-License-Identifier: GPL-2.0-or-later */
/* `hytrace annotate`, as text or JSON. */
#pragma once

#include "analysis/aggregate/annotation.h"
#include "analysis/code/source_text.h"
#include "base/writer.h"

struct annotate_view {
	struct writer *out;
	struct analysis *analysis; /* it gets the warnings */
	const struct annotations *annotations;
	const struct source_search *search;
	const char *event;
	bool shows_all, colour;
};

void annotate_write_text(const struct annotate_view *view);
void annotate_write_json(const struct annotate_view *view);

/* For both: finds the source, and warns if it is missing or newer than the recording. */
void annotate_find_source(const struct annotate_view *view, const char *path,
			  struct source_text *out);
/* Warns of what it has no lines or no instructions for. */
void annotate_explain(const struct annotate_view *view, const struct annotation *annotation);
