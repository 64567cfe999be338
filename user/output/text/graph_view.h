/* SPDX-License-Identifier: GPL-2.0-or-later */
/* `hytrace graph`: a tree of calls, as text or as a line of JSON. */
#pragma once

#include "base/writer.h"
#include "graph/call_tree.h"

struct graph_view {
	struct writer *out;
	const struct graph_function *functions;
	uint64_t wall_offset_ns; /* from a timestamp to the time of day */
};

struct graph_format {
	/* Leaves out the calls that are hidden. */
	void (*write_tree)(const struct graph_view *view, const struct call_tree *tree);
	/* Marks the place of calls of the root that were lost. */
	void (*write_lost)(const struct graph_view *view, uint64_t count);
};

extern const struct graph_format graph_as_text, graph_as_json;

/* For both: where a parameter's words are in the call; NULL if they were not all read. */
static inline const uint64_t *graph_words_of(const struct parameter *parameter,
					     const struct graph_call *call, size_t *count)
{
	*count = ALIGN_UP(c_type_size(parameter->type), sizeof(uint64_t)) / sizeof(uint64_t);
	return parameter->word == SIGNATURE_NOWHERE || parameter->word + *count > HY_GRAPH_WORDS
		       ? NULL
		       : &call->words[parameter->word];
}
