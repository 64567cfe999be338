// SPDX-License-Identifier: GPL-2.0-or-later
#include "graph/call_tree.h"

#include <string.h>

static void call_tree_free(struct call_tree *tree)
{
	if (tree)
		vec_deinit(&tree->calls);
	free(tree);
}

DEFINE_AUTO(call_tree)

void tree_builder_deinit(struct tree_builder *builder)
{
	u64map_for_each(entry, &builder->open)
		call_tree_free(entry->value);
	u64map_deinit(&builder->open);
}

static struct graph_call *innermost(const struct call_tree *tree)
{
	return &tree->calls.items[tree->innermost];
}

/* The root is its own parent. */
static void close_innermost(struct call_tree *tree, enum call_fate fate, uint64_t time_ns)
{
	struct graph_call *call = innermost(tree);

	call->fate = fate;
	call->end_ns = time_ns;
	tree->innermost = call->parent;
}

static void close_beneath(struct call_tree *tree, uint32_t depth, enum call_fate fate,
			  uint64_t time_ns)
{
	while (innermost(tree)->depth > depth)
		close_innermost(tree, fate, time_ns);
}

static int close_tree(struct tree_builder *builder, uint64_t owner, enum call_fate fate,
		      uint64_t time_ns)
{
	AUTO(call_tree) *tree = u64map_remove(&builder->open, owner);

	if (!tree)
		return 0;
	close_beneath(tree, 0, fate, time_ns);
	close_innermost(tree, fate, time_ns);
	builder->callees -= tree->calls.count - 1;
	return builder->take(builder->context, tree);
}

static int open_call(struct call_tree *tree, const struct hy_graph_record *record)
{
	struct graph_call call = { .start_ns = record->time_ns,
				   .function = record->function,
				   .depth = record->depth,
				   .parent = tree->innermost };

	memcpy(call.words, record->words, sizeof(call.words));
	tree->innermost = tree->calls.count;
	return vec_push(&tree->calls, call);
}

static int enter_root(struct tree_builder *builder, const struct hy_graph_record *record)
{
	int ret = close_tree(builder, record->owner, FATE_MISSED, record->time_ns);
	struct call_tree *tree = ret ? NULL : calloc(1, sizeof(*tree));

	if (!tree || open_call(tree, record) || u64map_put(&builder->open, record->owner, tree)) {
		call_tree_free(tree);
		return ret ?: -ENOMEM;
	}
	tree->caller = record->caller;
	return 0;
}

static int enter_callee(struct tree_builder *builder, struct call_tree *tree,
			const struct hy_graph_record *record)
{
	close_beneath(tree, record->depth - 1, FATE_MISSED, record->time_ns);
	/* What a lost call calls is lost with it, or it would seem to have another caller. */
	if (builder->callees >= builder->max_callees ||
	    innermost(tree)->depth != record->depth - 1) {
		innermost(tree)->lost++;
		builder->lost_callees++;
		return 0;
	}
	builder->callees++;
	return open_call(tree, record);
}

static int leave(struct tree_builder *builder, struct call_tree *tree,
		 const struct hy_graph_record *record)
{
	close_beneath(tree, record->depth, FATE_MISSED, record->time_ns);
	if (innermost(tree)->depth != record->depth)
		return 0;
	innermost(tree)->result = record->words[0];
	if (!record->depth)
		return close_tree(builder, record->owner, FATE_RETURNED, record->time_ns);
	close_innermost(tree, FATE_RETURNED, record->time_ns);
	return 0;
}

int tree_builder_add(struct tree_builder *builder, const struct hy_graph_record *record)
{
	struct call_tree *tree;

	if (record->kind == HY_GRAPH_ENTRY && !record->depth)
		return enter_root(builder, record);
	tree = u64map_get(&builder->open, record->owner);
	if (!tree)
		return 0;
	innermost(tree)->lost += record->lost - tree->lost_by_bpf;
	tree->lost_by_bpf = record->lost;
	if (record->kind == HY_GRAPH_ENTRY)
		return enter_callee(builder, tree, record);
	if (record->kind == HY_GRAPH_RETURN)
		return leave(builder, tree, record);
	return close_tree(builder, record->owner,
			  record->kind == HY_GRAPH_OVER ? FATE_MISSED : FATE_UNFINISHED,
			  record->time_ns);
}

static int compare_starts(const void *left, const void *right)
{
	const struct call_tree *a = ((const struct u64map_entry *)left)->value;
	const struct call_tree *b = ((const struct u64map_entry *)right)->value;

	return COMPARE(a->calls.items->start_ns, b->calls.items->start_ns);
}

int tree_builder_finish(struct tree_builder *builder, uint64_t now_ns)
{
	VEC(struct u64map_entry) left = { 0 };
	int ret = 0;

	u64map_for_each(entry, &builder->open)
		ret = ret ?: vec_push(&left, *entry);
	vec_sort(&left, compare_starts);
	vec_for_each(entry, &left)
		ret = ret ?: close_tree(builder, entry->key, FATE_UNFINISHED, now_ns);
	vec_deinit(&left);
	return ret;
}
