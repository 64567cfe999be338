// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/web/flame_tree.h"

#include "analysis/fields/wait_place.h"
#include "base/units.h"

/* identity is an address that stands for what the label says. */
static struct flame_node *child_of(struct flame_tree *tree, struct flame_node *parent,
				   const void *identity, struct flame_label says)
{
	const void *key[] = { parent, identity };
	struct intern_entry *entry = intern_add(&tree->nodes, key, sizeof(key));
	struct flame_node *node = entry ? (struct flame_node *)entry->value : NULL;
	struct flame_label *label;

	if (!node || node->label)
		return node;
	entry = intern_add(&tree->labels, &identity, sizeof(identity));
	if (!entry)
		return NULL;
	label = (struct flame_label *)entry->value;
	if (!label->name) {
		*label = says;
		label->number = tree->labels.entries.count - 1;
	}
	*node = (struct flame_node){
		.parent = parent,
		.label = label,
		.number = flame_tree_count(tree) - 1,
		.depth = parent ? parent->depth + 1 : 0,
	};
	return node;
}

int flame_tree_init(struct flame_tree *tree)
{
	static const struct flame_label all = { .name = "all", .object = "", .kind = FLAME_ROOT };

	*tree = (struct flame_tree){
		.nodes.value_size = sizeof(struct flame_node),
		.labels.value_size = sizeof(struct flame_label),
	};
	tree->root = child_of(tree, NULL, &all, all);
	return tree->root ? 0 : -ENOMEM;
}

void flame_tree_deinit(struct flame_tree *tree)
{
	intern_deinit(&tree->nodes);
	intern_deinit(&tree->labels);
	intern_deinit(&tree->comms);
	arena_deinit(&tree->changes);
}

struct flame_node *flame_tree_thread(struct flame_tree *tree, const char *comm)
{
	struct flame_label says = {
		.name = intern_text(&tree->comms, comm),
		.object = "",
		.kind = FLAME_THREAD,
	};

	return says.name ? child_of(tree, tree->root, says.name, says) : NULL;
}

struct flame_node *flame_tree_call(struct flame_tree *tree, struct flame_node *parent,
				   const struct function *function)
{
	struct flame_label says = {
		.name = function->name,
		.object = function->object->name,
		.kind = function->object->kind,
		.is_inlined = function->is_inlined,
	};
	size_t labels = tree->labels.entries.count;
	struct flame_node *node = parent ? child_of(tree, parent, function, says) : NULL;

	/* Only for a new label, since it takes a while. */
	if (node && tree->labels.entries.count > labels)
		((struct flame_label *)node->label)->is_plumbing =
			wait_is_kernel_plumbing(function);
	return node;
}

struct flame_node *flame_tree_wait(struct flame_tree *tree, struct flame_node *parent)
{
	static const struct flame_label wait = {
		.name = MEASURE_OFF_CPU_FRAME,
		.object = "",
		.kind = FLAME_WAIT,
	};

	return parent ? child_of(tree, parent, &wait, wait) : NULL;
}

struct flame_node *flame_tree_place(struct flame_tree *tree, struct flame_node *parent,
				    const struct compared_place *place)
{
	struct flame_label says = { .name = place->name,
				    .object = place->object,
				    .kind = place->kind };

	return parent ? child_of(tree, parent, place->name, says) : NULL;
}

int flame_tree_compare(struct flame_tree *tree, struct flame_node *node,
		       const struct amount sides[2])
{
	if (!node)
		return -ENOMEM;
	for (struct flame_node *above = node; above; above = above->parent) {
		above->change =
			above->change ?: arena_zeros(&tree->changes, sizeof(*above->change));
		if (!above->change)
			return -ENOMEM;
		amounts_add(above->change->total, sides);
	}
	amounts_add(node->change->self, sides);
	return 0;
}

void flame_tree_weigh_changes(struct flame_tree *tree)
{
	for (size_t i = flame_tree_count(tree); i--;) {
		struct flame_node *node = flame_tree_at(tree, i);

		node->self =
			MAX(node->change->self[BEFORE].period, node->change->self[AFTER].period);
		node->total += node->self;
		if (node->parent)
			node->parent->total += node->total;
	}
}

int flame_change_strength(const struct flame_node *node)
{
	const struct amount *sides = node->change->total;
	double part = (double)llabs(amounts_change(sides)) /
		      MAX(MAX(sides[BEFORE].period, sides[AFTER].period), 1);

	return amounts_differ(sides) * (amounts_change(sides) > 0 ? 1 : -1) *
	       (1 + (part > 0.25) + (part > 0.6));
}

void flame_describe_weight(const struct flame_tree *tree, uint64_t weight, struct buf *out)
{
	if (tree->unit == MEASURE_TIME)
		buf_add_text(out, units_duration(weight).text);
	else
		buf_printf(out, "%s %s%s", units_count(weight).text,
			   tree->unit == MEASURE_EVENTS ? "event" : "sample", units_plural(weight));
}

void flame_tree_pack(const struct flame_tree *tree, struct packed *packed)
{
	packed_unsigned(packed, tree->labels.entries.count);
	vec_for_each(entry, &tree->labels.entries) {
		const struct flame_label *label = (const void *)(*entry)->value;

		packed_text(packed, label->name);
		packed_text(packed, label->object);
		packed_unsigned(packed, label->kind);
		packed_unsigned(packed, label->is_inlined | label->is_plumbing << 1);
	}
	packed_unsigned(packed, flame_tree_count(tree));
	for (size_t i = 1; i < flame_tree_count(tree); i++) {
		const struct flame_node *node = flame_tree_at(tree, i);

		packed_unsigned(packed, i - node->parent->number);
		packed_unsigned(packed, node->label->number);
	}
}

int flame_tree_write_weighed(const struct flame_tree *tree, struct writer *out)
{
	AUTO(packed) *packed = NULL;

	if (packed_new(out, &packed))
		return -ENOMEM;
	flame_tree_pack(tree, packed);
	packed_unsigned(packed, tree->unit);
	for (size_t i = 0; i < flame_tree_count(tree); i++)
		packed_unsigned(packed, flame_tree_at(tree, i)->self);
	packed_unsigned(packed, !!tree->root->change);
	for (size_t i = 0; tree->root->change && i < flame_tree_count(tree); i++) {
		const struct flame_node *node = flame_tree_at(tree, i);

		packed_unsigned(packed, node->change->total[BEFORE].period);
		packed_unsigned(packed, node->change->total[AFTER].period);
		packed_signed(packed, flame_change_strength(node));
	}
	return packed_finish(packed);
}
