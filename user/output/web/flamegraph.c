// SPDX-License-Identifier: GPL-2.0-or-later
/* `export --format flamegraph`: what the SVG of one recording holds and says. */
#include "base/units.h"
#include "output/web/change_graph.h"
#include "output/web/flame_svg.h"
#include "output/web/page.h"

static int grow_tree(struct flame_tree *tree, const struct measure *measure)
{
	if (flame_tree_init(tree))
		return -ENOMEM;
	tree->unit = measure->unit;
	vec_for_each(at, &measure->stacks) {
		const struct profile_stack *stack = *at;
		struct flame_node *node = flame_tree_thread(tree, stack->key.comm);
		uint64_t weight = measure_weight(measure, stack);

		for (size_t i = profile_stack_depth(stack); i--;)
			node = flame_tree_call(tree, node, stack->frames[i]->function);
		if (measure_marks(measure, stack))
			node = flame_tree_wait(tree, node);
		if (!node)
			return -ENOMEM;
		for (node->self += weight; node; node = node->parent)
			node->total += weight;
	}
	return 0;
}

static void sum_up(const struct analysis *analysis, const struct measure *measure,
		   const struct flame_tree *tree, struct buf *out)
{
	if (!measure->stacks.count) {
		buf_add_text(out, analysis->index->totals.samples ? "No samples match the selection"
								  : "The recording has no samples");
		return;
	}
	buf_add_text(out, measure->is_wall ? "Wall time" : "");
	vec_for_each(entry, &measure->events->entries)
		if (!measure->is_wall && analysis->selection->events[(*entry)->index] &&
		    analysis->index->totals.samples_by_event[(*entry)->index])
			buf_printf(out, "%s%s", out->size ? " + " : "",
				   (*entry)->is_off_cpu		    ? "Off CPU"
				   : attr_entry_counts_time(*entry) ? "On CPU"
								    : (*entry)->name);
	buf_add_text(out, ": ");
	flame_describe_weight(tree, tree->root->total, out);
}

static int write_flamegraph(const struct export_job *job, struct error *err)
{
	const struct analysis *analysis = job->analysis;
	CLEANUP(flame_tree_deinit) struct flame_tree tree = { 0 };
	CLEANUP(measure_deinit) struct measure measure;
	int ret = measure_take(job, &measure, err);
	AUTO_BUF heading = { 0 };
	AUTO_BUF summary = { 0 };
	AUTO_BUF loss = { 0 };

	if (ret)
		return ret;
	if (grow_tree(&tree, &measure))
		return error_no_memory(err);
	buf_add_text(&heading, page_subject(analysis));
	if (analysis->selection->is_window)
		buf_printf(&heading, ", the last %s",
			   units_duration(manifest_window_ns(&analysis->recording->manifest)).text);
	sum_up(analysis, &measure, &tree, &summary);
	if (analysis->index->totals.lost)
		buf_printf(&loss, " (the recording lost %s samples)",
			   units_count(analysis->index->totals.lost).text);
	ret = flame_svg_write(&(struct flame_svg){ &tree, page_subject(analysis),
						   buf_text(&heading), buf_text(&summary),
						   buf_text(&loss) },
			      job->out);
	return ret ? error_no_memory(err) : 0;
}

const struct export_format flamegraph_format = {
	.name = "flamegraph",
	.takes_wall = true,
	.write = write_flamegraph,
	.write_change = change_graph_write_svg,
};
