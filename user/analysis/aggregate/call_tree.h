/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One event of a profile as a tree of calls, read from either end. */
#pragma once

#include "analysis/aggregate/hot_table.h"

enum tree_direction {
	TREE_CALLEES, /* from the outermost function in */
	TREE_CALLERS, /* from the sampled function out */
};

struct call_node {
	const struct function *function; /* NULL for the root */
	struct share total;		 /* of the stacks that pass through this path */
	struct share self;		 /* of those that were sampled in this node */
	struct call_node *parent, *first_child, *next_sibling; /* heaviest first */
	size_t depth;					       /* 0 for the root */
};

struct call_tree {
	struct share all; /* of the event, in the tree or not */
	struct call_node root;
	struct intern nodes;
};

/*
 * With a function name, paths start at it, and stacks without it are left out. out must not move.
 * Deinitialize it whatever the result.
 */
int call_tree_build(const struct profile *profile, unsigned int event,
		    enum tree_direction direction, const char *function, struct call_tree *out);
void call_tree_deinit(struct call_tree *tree);

/* The next in depth-first order, over nodes of at least min_percent; NULL after the last. */
const struct call_node *call_tree_next(const struct call_tree *tree, const struct call_node *node,
				       double min_percent);
