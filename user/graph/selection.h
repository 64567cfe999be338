/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which calls of a tree are shown, and where its error began. */
#pragma once

#include "graph/call_tree.h"

struct graph_selection {
	bool only_errors;
	int error; /* the root's errno, or 0 for any */
	uint64_t min_ns;
};

/*
 * Returns whether the tree is shown at all. If so, it has set is_hidden, and is_first_error on the
 * deepest call from which the root's error came up. A call that is shown has its parent shown.
 */
bool graph_select(const struct graph_selection *selection, const struct graph_function *functions,
		  struct call_tree *tree);
