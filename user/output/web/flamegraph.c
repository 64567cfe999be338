// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A flame graph as one SVG. It holds a finished drawing, for viewers that run no script, and the
 * whole tree, from which the script draws again at any width and zoom.
 */
#include "base/units.h"
#include "output/web/flame_tree.h"
#include "output/export/measure.h"
#include "output/web/page.h"

/* In pixels. web/flame.js and web/svg_main.js draw to the same measures. */
#define WIDTH 1200
#define MARGIN 12
#define HEADER_HEIGHT 88
#define ROW_HEIGHT 18
#define MIN_FRAME_WIDTH 0.5
#define MIN_LABEL_WIDTH 24
#define SHADES 4

struct graph {
	struct writer *out;
	const struct analysis *analysis;
	struct measure measure;
	struct flame_tree tree;
};

/* As classes of web/flame.css, and as the legend has them. */
static const struct {
	const char *class, *words;
} kinds[FLAME_KIND_COUNT] = {
	[CODE_USER] = { "user", "user" },	 [CODE_KERNEL] = { "kernel", "kernel" },
	[CODE_JIT] = { "jit", "JIT" },		 [CODE_UNKNOWN] = { "unknown", "unknown" },
	[CODE_PYTHON] = { "python", "Python" },	 [CODE_JAVA] = { "java", "Java" },
	[FLAME_THREAD] = { "thread", "thread" }, [FLAME_WAIT] = { "wait", "off CPU" },
	[FLAME_ROOT] = { "root", NULL },
};

static void graph_deinit(struct graph *graph)
{
	flame_tree_deinit(&graph->tree);
	measure_deinit(&graph->measure);
}

static int grow_tree(struct graph *graph)
{
	struct flame_tree *tree = &graph->tree;

	if (flame_tree_init(tree))
		return -ENOMEM;
	vec_for_each(at, &graph->measure.stacks) {
		const struct profile_stack *stack = *at;
		struct flame_node *node = flame_tree_thread(tree, stack->key.comm);
		uint64_t weight = measure_weight(&graph->measure, stack);

		for (size_t i = profile_stack_depth(stack); i--;)
			node = flame_tree_call(tree, node, stack->frames[i]->function);
		if (measure_marks(&graph->measure, stack))
			node = flame_tree_wait(tree, node);
		if (!node)
			return -ENOMEM;
		for (node->self += weight; node; node = node->parent)
			node->total += weight;
	}
	return 0;
}

static double width_of(const struct graph *graph, uint64_t weight)
{
	uint64_t all = graph->tree.root->total;

	return all ? (double)weight / all * (WIDTH - 2 * MARGIN) : 0;
}

static bool is_drawn(const struct graph *graph, const struct flame_node *node)
{
	return width_of(graph, node->total) >= MIN_FRAME_WIDTH;
}

static void write_weight(const struct graph *graph, uint64_t weight)
{
	if (graph->measure.unit == MEASURE_TIME)
		writer_text(graph->out, units_duration(weight).text);
	else
		writer_printf(graph->out, "%s %s%s", units_count(weight).text,
			      graph->measure.unit == MEASURE_EVENTS ? "event" : "sample",
			      units_plural(weight));
}

static void write_measure_name(const struct graph *graph)
{
	const struct analysis *analysis = graph->analysis;
	const char *separator = "";

	if (graph->measure.is_wall) {
		writer_text(graph->out, "Wall time");
		return;
	}
	vec_for_each(entry, &graph->measure.events->entries) {
		if (!analysis->selection->events[(*entry)->index] ||
		    !analysis->index->totals.samples_by_event[(*entry)->index])
			continue;
		writer_text(graph->out, separator);
		if ((*entry)->is_off_cpu)
			writer_text(graph->out, "Off CPU");
		else
			page_text(graph->out,
				  attr_entry_counts_time(*entry) ? "On CPU" : (*entry)->name);
		separator = " + ";
	}
}

static void write_heading(const struct graph *graph)
{
	struct writer *out = graph->out;
	uint64_t lost = graph->analysis->index->totals.lost;

	writer_printf(out, "<text class=\"heading\" x=\"%d\" y=\"24\">", MARGIN);
	page_text(out, page_subject(graph->analysis));
	if (graph->analysis->selection->is_window)
		writer_printf(
			out, ", the last %s",
			units_duration(manifest_window_ns(&graph->analysis->recording->manifest))
				.text);
	writer_printf(out, "</text>\n<text id=\"summary\" x=\"%d\" y=\"44\">", MARGIN);
	if (graph->measure.stacks.count) {
		write_measure_name(graph);
		writer_text(out, ": ");
		write_weight(graph, graph->tree.root->total);
	} else {
		writer_text(out, graph->analysis->index->totals.samples
					 ? "No samples match the selection"
					 : "The recording has no samples");
	}
	if (lost)
		writer_printf(out, "<tspan class=\"loss\"> (the recording lost %s samples)</tspan>",
			      units_count(lost).text);
	writer_text(out, "</text>\n");
}

static void write_legend(const struct graph *graph)
{
	bool is_used[FLAME_KIND_COUNT] = { 0 };
	int x = MARGIN;

	for (size_t i = 0; i < flame_tree_count(&graph->tree); i++)
		is_used[flame_tree_at(&graph->tree, i)->label->kind] = true;
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (!is_used[i] || !kinds[i].words)
			continue;
		writer_printf(graph->out,
			      "<rect class=\"%s\" x=\"%d\" y=\"62\" width=\"12\" height=\"12\"/>"
			      "<text x=\"%d\" y=\"73\">%s</text>\n",
			      kinds[i].class, x, x + 16, kinds[i].words);
		x += 28 + 8 * strlen(kinds[i].words);
	}
}

/* The inner <svg> cuts the name off at the frame's edge. */
static void write_frame(const struct graph *graph, const struct flame_node *node, double x)
{
	const struct flame_label *label = node->label;
	double width = width_of(graph, node->total);
	struct writer *out = graph->out;

	writer_printf(out, "<svg x=\"%.1f\" y=\"%u\" width=\"%.1f\" height=\"%d\"><title>", x,
		      node->depth * ROW_HEIGHT, width > 3 ? width - 1 : width, ROW_HEIGHT - 1);
	page_text(out, label->name);
	writer_text(out, " (");
	write_weight(graph, node->total);
	writer_printf(out, ", %.2f%%)</title><rect class=\"%s shade%u\" ",
		      100.0 * node->total / graph->tree.root->total, kinds[label->kind].class,
		      label->number % SHADES);
	writer_text(out, "width=\"100%\" height=\"100%\"/>");
	if (width >= MIN_LABEL_WIDTH) {
		writer_text(out, "<text x=\"3\" y=\"12\">");
		page_text(out, label->name);
		writer_text(out, "</text>");
	}
	writer_text(out, "</svg>\n");
}

static int write_frames(const struct graph *graph)
{
	size_t count = flame_tree_count(&graph->tree);
	/* By node: the weight to the left of its next child. */
	AUTO_FREE uint64_t *next = calloc(count + 1, sizeof(*next));

	if (!next)
		return -ENOMEM;
	writer_printf(graph->out, "<g id=\"flame\" transform=\"translate(%d %d)\">\n", MARGIN,
		      HEADER_HEIGHT);
	for (size_t i = 0; i < count; i++) {
		const struct flame_node *node = flame_tree_at(&graph->tree, i);

		if (node->parent) {
			next[i] = next[node->parent->number];
			next[node->parent->number] += node->total;
		}
		if (is_drawn(graph, node))
			write_frame(graph, node, width_of(graph, next[i]));
	}
	writer_text(graph->out, "</g>\n");
	return 0;
}

static int write_data(const struct graph *graph)
{
	AUTO(packed) *packed = NULL;
	int ret;

	if (packed_new(graph->out, &packed))
		return -ENOMEM;
	writer_text(graph->out, "<metadata id=\"packed\">\n");
	flame_tree_pack(&graph->tree, packed);
	packed_unsigned(packed, graph->measure.unit);
	for (size_t i = 0; i < flame_tree_count(&graph->tree); i++)
		packed_unsigned(packed, flame_tree_at(&graph->tree, i)->self);
	ret = packed_finish(packed);
	writer_text(graph->out, "</metadata>\n");
	return ret;
}

static void write_start(const struct graph *graph)
{
	struct writer *out = graph->out;
	unsigned int depth = 0;

	for (size_t i = 0; i < flame_tree_count(&graph->tree); i++)
		if (is_drawn(graph, flame_tree_at(&graph->tree, i)))
			depth = MAX(depth, flame_tree_at(&graph->tree, i)->depth);
	writer_printf(out,
		      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		      "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\">\n",
		      WIDTH, HEADER_HEIGHT + (depth + 1) * ROW_HEIGHT + MARGIN);
	writer_text(out, "<title>");
	page_text(out, page_subject(graph->analysis));
	writer_text(out, "</title>\n<style><![CDATA[\n");
	writer_text(out, page_svg_style);
	writer_text(out, "]]></style>\n<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n");
}

static int write_flamegraph(const struct export_job *job, struct error *err)
{
	CLEANUP(graph_deinit) struct graph graph = { .out = job->out, .analysis = job->analysis };
	int ret = measure_take(job, &graph.measure, err);

	if (ret)
		return ret;
	if (grow_tree(&graph))
		return error_no_memory(err);
	write_start(&graph);
	write_heading(&graph);
	write_legend(&graph);
	if (write_frames(&graph) || write_data(&graph))
		return error_no_memory(err);
	writer_text(job->out, page_svg_controls);
	writer_text(job->out, "<script><![CDATA[\n");
	writer_text(job->out, page_svg_script);
	writer_text(job->out, "]]></script>\n</svg>\n");
	return 0;
}

const struct export_format flamegraph_format = {
	.name = "flamegraph",
	.takes_wall = true,
	.write = write_flamegraph,
};
