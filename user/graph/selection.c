// SPDX-License-Identifier: GPL-2.0-or-later
#include "graph/selection.h"

static int error_of(const struct graph_function *functions, const struct graph_call *call)
{
	return call->fate == FATE_RETURNED
		       ? graph_function_error(&functions[call->function], call->result)
		       : 0;
}

/*
 * Goes down from the root, each time to the last callee that returned the error: an earlier one's
 * was dealt with. A callee whose return was missed may have passed it on.
 */
static struct graph_call *find_first_error(const struct graph_function *functions,
					   struct call_tree *tree, int error)
{
	struct graph_call *calls = tree->calls.items;
	size_t first = 0;

	for (size_t i = 1; i < tree->calls.count; i++) {
		size_t above = calls[i].parent, within = first;

		if (error_of(functions, &calls[i]) != error)
			continue;
		while (calls[above].fate == FATE_MISSED)
			above = calls[above].parent;
		/* It counts if its caller is on the way to the best so far. */
		while (within > above)
			within = calls[within].parent;
		if (within == above)
			first = i;
	}
	return &calls[first];
}

/* A call whose return was missed may have failed, and may have lasted until that was noticed. */
static bool is_wanted(const struct graph_selection *selection, const struct graph_call *call,
		      bool has_failed)
{
	return call->end_ns - call->start_ns >= selection->min_ns &&
	       (!selection->only_errors || has_failed || call->fate == FATE_MISSED);
}

bool graph_select(const struct graph_selection *selection, const struct graph_function *functions,
		  struct call_tree *tree)
{
	struct graph_call *calls = tree->calls.items;
	int error = error_of(functions, calls);

	if (!is_wanted(selection, calls, selection->error ? error == selection->error : error))
		return false;
	if (error)
		find_first_error(functions, tree, error)->is_first_error = true;
	/* What the first to fail did before that often tells why, as a check of capabilities does.
	 */
	for (size_t i = 1; i < tree->calls.count; i++)
		calls[i].is_hidden = !calls[i].is_first_error &&
				     !is_wanted(selection, &calls[i],
						calls[calls[i].parent].is_first_error ||
							error_of(functions, &calls[i]));
	for (size_t i = tree->calls.count - 1; i > 0; i--) {
		struct graph_call *parent = &calls[calls[i].parent];

		parent->is_hidden &= calls[i].is_hidden;
		parent->lost += calls[i].is_hidden ? calls[i].lost : 0;
	}
	return true;
}
