// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/aggregate/process_tree.h"

#include "base/cleanup.h"
#include "base/u64map.h"

/* One for each row. The first row of a process stands for it. */
struct node {
	struct node *process, *parent;
	struct node *next_thread, *first_child, *next_sibling;
};

/* A leader that was born, not renumbered into being, is a new process with a reused pid. */
static bool starts_anew(const struct thread_row *row)
{
	return row->pid == row->tid &&
	       !(row->flags & (THREAD_ROW_PREEXISTING | THREAD_ROW_SUCCESSOR));
}

/* Rows are in order of start, so `latest` gives each pid's owner at that time. */
static int find_processes(const struct thread_table *table, struct node *nodes)
{
	CLEANUP(u64map_deinit) struct u64map latest = { 0 };
	CLEANUP(u64map_deinit) struct u64map at_attach = { 0 };

	for (size_t i = 0; i < table->rows.count; i++) {
		const struct thread_row *row = &table->rows.items[i];

		nodes[i].process = starts_anew(row) ? NULL : u64map_get(&latest, row->pid);
		if (nodes[i].process)
			continue;
		nodes[i].process = &nodes[i];
		nodes[i].parent = u64map_get(&latest, row->ppid);
		if (u64map_put(&latest, row->pid, &nodes[i]) ||
		    (row->flags & THREAD_ROW_PREEXISTING &&
		     u64map_put(&at_attach, row->pid, &nodes[i])))
			return -ENOMEM;
	}
	/* Processes that were there at attach were found in no particular order. */
	u64map_for_each(entry, &at_attach) {
		struct node *node = entry->value, *above;
		struct node *parent = u64map_get(&at_attach, table->rows.items[node - nodes].ppid);
		unsigned int steps = 0;

		/* A corrupt table could make a cycle. */
		for (above = parent; above && above != node && ++steps < 1000;)
			above = above->parent;
		if (!node->parent && !above)
			node->parent = parent;
	}
	return 0;
}

static struct node *link_nodes(struct node *nodes, size_t count)
{
	struct node *first_root = NULL;

	while (count--) {
		struct node *node = &nodes[count];
		struct node **first = node->parent ? &node->parent->first_child : &first_root;

		if (node->process && node->process != node) {
			node->next_thread = node->process->next_thread;
			node->process->next_thread = node;
		} else {
			node->next_sibling = *first;
			*first = node;
		}
	}
	return first_root;
}

int process_tree_init(struct process_tree *tree, const struct thread_table *table)
{
	AUTO_FREE struct node *nodes = calloc(table->rows.count + 1, sizeof(*nodes));
	unsigned int depth = 0;

	*tree = (struct process_tree){ 0 };
	if (!nodes || vec_reserve(&tree->lines, table->rows.count) || find_processes(table, nodes))
		return -ENOMEM;
	for (struct node *node = link_nodes(nodes, table->rows.count); node;) {
		tree->processes++;
		for (struct node *thread = node; thread; thread = thread->next_thread)
			tree->lines.items[tree->lines.count++] =
				(struct process_tree_line){ &table->rows.items[thread - nodes],
							    depth, thread == node };
		if (node->first_child) {
			node = node->first_child;
			depth++;
			continue;
		}
		for (; node && !node->next_sibling; depth--)
			node = node->parent;
		node = node ? node->next_sibling : NULL;
	}
	return 0;
}

void process_tree_deinit(struct process_tree *tree)
{
	vec_deinit(&tree->lines);
}
