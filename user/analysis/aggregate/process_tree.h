/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The thread table in the order of a tree: each process, its other threads, then its children. */
#pragma once

#include <stdbool.h>

#include "perfdata/thread_table.h"

struct process_tree_line {
	const struct thread_row *row;
	unsigned int depth; /* of its process; 0 if the parent is not in the table */
	bool starts_process;
};

struct process_tree {
	VEC(struct process_tree_line) lines; /* one for each row */
	size_t processes;
};

/* Borrows the table. Returns 0 or -ENOMEM. */
int process_tree_init(struct process_tree *tree, const struct thread_table *table);
void process_tree_deinit(struct process_tree *tree);
