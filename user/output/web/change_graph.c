// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/web/change_graph.h"

#include "output/encode/json.h"
#include "output/export/change_table.h"
#include "output/web/flame_svg.h"
#include "output/web/page.h"

#define TABLE_ROWS 2000

struct change_graph {
	struct comparison comparison;
	struct flame_tree tree;
	struct buf subject, summary;
};

static void change_graph_deinit(struct change_graph *graph)
{
	comparison_deinit(&graph->comparison);
	flame_tree_deinit(&graph->tree);
	buf_deinit(&graph->subject);
	buf_deinit(&graph->summary);
}

static int grow_tree(struct change_graph *graph)
{
	const struct comparison *comparison = &graph->comparison;
	struct flame_tree *tree = &graph->tree;

	if (flame_tree_init(tree))
		return -ENOMEM;
	tree->unit = comparison->is_time ? MEASURE_TIME : MEASURE_EVENTS;
	for (size_t i = 0; i < comparison_count(comparison); i++) {
		const struct compared_stack *stack = comparison_at(comparison, i);
		struct flame_node *node = flame_tree_thread(
			tree, comparison->has_common_comms ? stack->key.comm : "[all threads]");

		for (size_t depth = compared_stack_depth(stack); depth--;)
			node = flame_tree_place(tree, node, stack->places[depth]);
		if (stack->key.is_marked)
			node = flame_tree_wait(tree, node);
		if (!node || flame_tree_compare(tree, node, stack->sides))
			return -ENOMEM;
	}
	flame_tree_weigh_changes(tree);
	return 0;
}

static int change_graph_init(struct change_graph *graph, const struct export_job *job,
			     struct error *err)
{
	const struct amount *all = graph->comparison.all;
	int ret;

	*graph = (struct change_graph){ 0 };
	ret = comparison_take(job, &graph->comparison, err);
	if (ret)
		return ret;
	if (grow_tree(graph))
		return error_no_memory(err);
	buf_printf(&graph->subject, "From %s to %s", job->base->recording->path,
		   job->analysis->recording->path);
	buf_printf(&graph->summary, "%s: from ", graph->comparison.event);
	flame_describe_weight(&graph->tree, all[BEFORE].period, &graph->summary);
	buf_add_text(&graph->summary, " to ");
	flame_describe_weight(&graph->tree, all[AFTER].period, &graph->summary);
	buf_add_text(&graph->summary, amounts_differ(all) ? "" : ", within noise");
	return 0;
}

int change_graph_write_svg(const struct export_job *job, struct error *err)
{
	CLEANUP(change_graph_deinit) struct change_graph graph;
	int ret = change_graph_init(&graph, job, err);
	struct flame_svg svg = { &graph.tree, buf_text(&graph.subject), buf_text(&graph.subject),
				 buf_text(&graph.summary), "" };

	return ret ?: flame_svg_write(&svg, job->out) ? error_no_memory(err) : 0;
}

/* The graph has whole stacks, and the table charges each wait to the function that asked for it. */
static int write_facts(const struct change_graph *graph, const struct export_job *job)
{
	CLEANUP(change_table_deinit) struct change_table table = { 0 };
	struct json json = { .out = job->out };

	if (change_table_build(&graph->comparison, &(struct sort_keys){ { SORT_SYMBOL }, 1 }, false,
			       &table))
		return -ENOMEM;
	writer_text(job->out, "<script id=\"facts\" type=\"application/json\">");
	json_begin_object(&json, NULL);
	json_string(&json, "subject", buf_text(&graph->subject));
	json_string(&json, "summary", buf_text(&graph->summary));
	json_begin_array(&json, "warnings");
	vec_for_each(warning, &job->base->warnings)
		json_string(&json, NULL, *warning);
	vec_for_each(warning, &job->analysis->warnings)
		json_string(&json, NULL, *warning);
	json_end_array(&json);
	change_table_write_json(&table, &graph->comparison, TABLE_ROWS, &json);
	json_end_object(&json);
	writer_text(job->out, "</script>\n");
	return 0;
}

int change_graph_write_page(const struct export_job *job, struct error *err)
{
	CLEANUP(change_graph_deinit) struct change_graph graph;
	int ret = change_graph_init(&graph, job, err);

	if (ret)
		return ret;
	page_begin_html(job->out, buf_text(&graph.subject), page_change_body);
	writer_text(job->out, "<script id=\"packed\" type=\"text/plain\">\n");
	ret = flame_tree_write_weighed(&graph.tree, job->out);
	writer_text(job->out, "</script>\n");
	if (ret || write_facts(&graph, job))
		return error_no_memory(err);
	page_end_html(job->out, page_change_script);
	return 0;
}
