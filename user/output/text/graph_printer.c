// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/text/graph_printer.h"

static void mark_losses(struct graph_printer *printer, uint64_t lost_roots)
{
	uint64_t lost = lost_roots + printer->unprinted;

	if (lost <= printer->marked_lost)
		return;
	printer->format->write_lost(&printer->view, lost - printer->marked_lost);
	printer->marked_lost = lost;
}

int graph_printer_take(void *context, struct call_tree *tree)
{
	struct graph_printer *printer = context;

	printer->trees++;
	if (!graph_select(&printer->selection, printer->view.functions, tree)) {
		printer->unjudged += printer->selection.only_errors &&
				     tree->calls.items->fate == FATE_UNFINISHED;
		return 0;
	}
	if (!spool_has_room(printer->spool)) {
		printer->unprinted++;
		return 0;
	}
	printer->shown++;
	vec_for_each(call, &tree->calls)
		printer->missed_returns += call->fate == FATE_MISSED && !call->is_hidden;
	mark_losses(printer, tree->caller.lost_roots);
	printer->format->write_tree(&printer->view, tree);
	return spool_end_item(printer->spool);
}

int graph_printer_finish(struct graph_printer *printer, uint64_t lost_roots)
{
	mark_losses(printer, lost_roots);
	return spool_flush(printer->spool);
}
