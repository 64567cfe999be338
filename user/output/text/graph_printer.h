/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Takes the trees of `hytrace graph` as they end: selects, prints, marks losses and counts. */
#pragma once

#include "graph/selection.h"
#include "output/encode/spool.h"
#include "output/text/graph_view.h"

/* Zero-initialized but for its first fields. It borrows the spool. */
struct graph_printer {
	struct graph_selection selection;
	const struct graph_format *format;
	struct graph_view view;
	struct spool *spool;

	uint64_t trees, shown;
	uint64_t unprinted; /* were to be shown, but the output had no room */
	uint64_t unjudged;  /* were left out by --errors, but had not returned */
	uint64_t missed_returns;
	uint64_t marked_lost;
};

/* For a tree_builder. Both return 0 or a negative errno. */
int graph_printer_take(void *context, struct call_tree *tree);
/* lost_roots is BPF's count. */
int graph_printer_finish(struct graph_printer *printer, uint64_t lost_roots);
