// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/aggregate/call_tree.h"

#include <string.h>

struct node_key {
	const struct call_node *parent;
	const struct function *function;
};

void call_tree_deinit(struct call_tree *tree)
{
	intern_deinit(&tree->nodes);
}

static struct call_node *child_of(struct call_tree *tree, struct call_node *parent,
				  const struct function *function)
{
	struct node_key key = { parent, function };
	struct intern_entry *entry = intern_add(&tree->nodes, &key, sizeof(key));
	struct call_node *node = entry ? (struct call_node *)entry->value : NULL;

	if (node && !node->parent)
		*node = (struct call_node){ .function = function,
					    .parent = parent,
					    .depth = parent->depth + 1 };
	return node;
}

static int add_stack(struct call_tree *tree, const struct profile_stack *stack,
		     enum tree_direction direction, const char *from)
{
	size_t depth = profile_stack_depth(stack);
	struct call_node *node = &tree->root;

	for (size_t step = 0; step < depth; step++) {
		size_t i = direction == TREE_CALLERS ? step : depth - 1 - step;
		const struct function *function = stack->frames[i]->function;

		if (node == &tree->root && from && !function_answers_to(function, from))
			continue;
		if (node == &tree->root)
			share_add(&node->total, stack);
		node = child_of(tree, node, function);
		if (!node)
			return -ENOMEM;
		share_add(&node->total, stack);
		if (!i)
			share_add(&node->self, stack);
	}
	return 0;
}

static int compare_lightest_first(const void *left, const void *right)
{
	const struct call_node *a = (const void *)(*(struct intern_entry *const *)left)->value;
	const struct call_node *b = (const void *)(*(struct intern_entry *const *)right)->value;
	int order = COMPARE(a->total.period, b->total.period)
			    ?: COMPARE(a->total.samples, b->total.samples);

	return order ?: strcmp(b->function->name, a->function->name);
}

int call_tree_build(const struct profile *profile, unsigned int event,
		    enum tree_direction direction, const char *function, struct call_tree *out)
{
	*out = (struct call_tree){ .nodes.value_size = sizeof(struct call_node) };
	for (size_t i = 0; i < profile_count(profile); i++) {
		const struct profile_stack *stack = profile_at(profile, i);

		if (stack->key.event != event)
			continue;
		share_add(&out->all, stack);
		if (add_stack(out, stack, direction, function))
			return -ENOMEM;
	}
	vec_sort(&out->nodes.entries, compare_lightest_first);
	vec_for_each(entry, &out->nodes.entries) {
		struct call_node *node = (struct call_node *)(*entry)->value;

		node->next_sibling = node->parent->first_child;
		node->parent->first_child = node;
	}
	return 0;
}

const struct call_node *call_tree_next(const struct call_tree *tree, const struct call_node *node,
				       double min_percent)
{
	for (const struct call_node *next = node->first_child; node;
	     next = node->next_sibling, node = node->parent)
		if (next && share_percent(next->total, tree->all) >= min_percent)
			return next;
	return NULL;
}
