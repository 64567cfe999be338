// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/web/flame_tree.h"

#include "output/export/measure.h"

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

	return parent ? child_of(tree, parent, function, says) : NULL;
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

void flame_tree_pack(const struct flame_tree *tree, struct packed *packed)
{
	packed_unsigned(packed, tree->labels.entries.count);
	vec_for_each(entry, &tree->labels.entries) {
		const struct flame_label *label = (const void *)(*entry)->value;

		packed_text(packed, label->name);
		packed_text(packed, label->object);
		packed_unsigned(packed, label->kind);
		packed_unsigned(packed, label->is_inlined);
	}
	packed_unsigned(packed, flame_tree_count(tree));
	for (size_t i = 1; i < flame_tree_count(tree); i++) {
		const struct flame_node *node = flame_tree_at(tree, i);

		packed_unsigned(packed, i - node->parent->number);
		packed_unsigned(packed, node->label->number);
	}
}
