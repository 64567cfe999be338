/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One call of the root with all the calls beneath it, put together from BPF's records. */
#pragma once

#include "base/u64map.h"
#include "graph/function.h"
#include "hytrace/graph.h"

enum call_fate {
	FATE_UNFINISHED, /* no return was seen by the end of its thread, or of tracing */
	FATE_RETURNED,
	FATE_MISSED, /* it has returned, but when and with what is not known */
};

struct graph_call {
	uint64_t start_ns, end_ns; /* unless it has returned, end_ns is when that was noticed */
	uint64_t words[HY_GRAPH_WORDS], result;
	uint32_t function, depth;
	uint32_t parent; /* its index */
	uint32_t lost;	 /* calls beneath it that are not in the tree */
	enum call_fate fate;
	bool is_hidden, is_first_error; /* see selection.h */
};

struct call_tree {
	struct hy_graph_caller caller;
	VEC(struct graph_call) calls; /* as they were entered, so the root is first */
	uint32_t innermost;	      /* of those that are open */
	uint32_t lost_by_bpf;
};

/* Zero-initialized but for its first fields, it has no trees. */
struct tree_builder {
	/* Borrows the tree, and may change it. Returns 0 or a negative errno. */
	int (*take)(void *context, struct call_tree *tree);
	void *context;
	size_t max_callees; /* in all open trees together; more are lost */

	struct u64map open; /* by owner */
	size_t callees;
	uint64_t lost_callees; /* for that limit */
};

void tree_builder_deinit(struct tree_builder *builder);

/* Both return 0 or a negative errno. The second hands over the trees that are open, oldest first.
 */
int tree_builder_add(struct tree_builder *builder, const struct hy_graph_record *record);
int tree_builder_finish(struct tree_builder *builder, uint64_t now_ns);
