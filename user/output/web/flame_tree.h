/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Stacks as a tree for a page to draw. Nodes are numbered as they are made, from the root at 0, so
 * a parent comes before its children.
 */
#pragma once

#include "analysis/code/frame.h"
#include "base/intern.h"
#include "output/encode/packed.h"
#include "output/export/comparison.h"

/* These follow enum code_kind. web/tree.js has the same list. */
enum {
	FLAME_THREAD = CODE_UNKNOWN + 1,
	FLAME_WAIT,
	FLAME_ROOT,
	FLAME_KIND_COUNT,
};

/* What a node says. Strings are untrusted. */
struct flame_label {
	const char *name, *object;
	uint32_t number;
	uint8_t kind;
	bool is_inlined, is_plumbing;
};

struct flame_change {
	struct amount self[2], total[2];
};

struct flame_node {
	struct flame_node *parent; /* NULL for the root */
	const struct flame_label *label;
	uint32_t number, depth;
	uint64_t self, total;	     /* for the caller to fill */
	struct flame_change *change; /* only in a comparison */
};

struct flame_tree {
	struct flame_node *root;
	struct intern nodes, labels, comms;
	struct arena changes;
	enum measure_unit unit; /* of the weights */
};

/* Returns 0 or -ENOMEM. Deinitialize it either way. */
int flame_tree_init(struct flame_tree *tree);
void flame_tree_deinit(struct flame_tree *tree);

/* Each finds or makes a child. They return NULL when out of memory, or if parent is NULL. */
struct flame_node *flame_tree_thread(struct flame_tree *tree, const char *comm);
struct flame_node *flame_tree_call(struct flame_tree *tree, struct flame_node *parent,
				   const struct function *function);
struct flame_node *flame_tree_wait(struct flame_tree *tree, struct flame_node *parent);
/* Places of one name are one node. */
struct flame_node *flame_tree_place(struct flame_tree *tree, struct flame_node *parent,
				    const struct compared_place *place);

/* Adds the amounts of a stack that ends in node. Returns 0 or -ENOMEM. */
int flame_tree_compare(struct flame_tree *tree, struct flame_node *node,
		       const struct amount sides[2]);
/* After all of those. Each stack weighs the larger of its amounts, so that none is out of sight. */
void flame_tree_weigh_changes(struct flame_tree *tree);
/* From -3 for much less to 3 for much more; 0 within noise. */
int flame_change_strength(const struct flame_node *node);

void flame_describe_weight(const struct flame_tree *tree, uint64_t weight, struct buf *out);

static inline size_t flame_tree_count(const struct flame_tree *tree)
{
	return tree->nodes.entries.count;
}

static inline struct flame_node *flame_tree_at(const struct flame_tree *tree, size_t number)
{
	return (struct flame_node *)tree->nodes.entries.items[number]->value;
}

/* The labels and the shape, without weights. */
void flame_tree_pack(const struct flame_tree *tree, struct packed *packed);
/* All of it, packed by itself. Returns 0 or -ENOMEM. */
int flame_tree_write_weighed(const struct flame_tree *tree, struct writer *out);
