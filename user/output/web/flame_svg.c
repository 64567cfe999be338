// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/web/flame_svg.h"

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
	const struct flame_svg *svg;
	const struct flame_tree *tree;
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

static double width_of(const struct graph *graph, uint64_t weight)
{
	uint64_t all = graph->tree->root->total;

	return all ? (double)weight / all * (WIDTH - 2 * MARGIN) : 0;
}

static bool is_drawn(const struct graph *graph, const struct flame_node *node)
{
	return width_of(graph, node->total) >= MIN_FRAME_WIDTH;
}

static void write_heading(const struct graph *graph)
{
	struct writer *out = graph->out;

	writer_printf(out, "<text class=\"heading\" x=\"%d\" y=\"24\">", MARGIN);
	page_text(out, graph->svg->heading);
	writer_printf(out, "</text>\n<text id=\"summary\" x=\"%d\" y=\"44\">", MARGIN);
	page_text(out, graph->svg->summary);
	writer_text(out, "<tspan class=\"loss\">");
	page_text(out, graph->svg->loss);
	writer_text(out, "</tspan></text>\n");
}

static void write_swatch(struct writer *out, int *x, const char *class, const char *words)
{
	writer_printf(out,
		      "<rect class=\"%s\" x=\"%d\" y=\"62\" width=\"12\" height=\"12\"/>"
		      "<text x=\"%d\" y=\"73\">%s</text>\n",
		      class, *x, *x + 16, words);
	*x += 28 + 8 * strlen(words);
}

static void write_legend(const struct graph *graph)
{
	bool is_used[FLAME_KIND_COUNT] = { 0 };
	int x = MARGIN;

	if (graph->tree->root->change) {
		write_swatch(graph->out, &x, "more3", "more");
		write_swatch(graph->out, &x, "less3", "less");
		write_swatch(graph->out, &x, "same",
			     "within noise; a stack is as wide as the larger of its two weights");
		return;
	}
	for (size_t i = 0; i < flame_tree_count(graph->tree); i++)
		is_used[flame_tree_at(graph->tree, i)->label->kind] = true;
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (is_used[i] && kinds[i].words)
			write_swatch(graph->out, &x, kinds[i].class, kinds[i].words);
}

static void write_title_and_box(const struct graph *graph, const struct flame_node *node)
{
	AUTO_BUF weights = { 0 };
	char class[32];

	if (node->change) {
		int strength = flame_change_strength(node);

		flame_describe_weight(graph->tree, node->change->total[BEFORE].period, &weights);
		buf_add_text(&weights, " before, ");
		flame_describe_weight(graph->tree, node->change->total[AFTER].period, &weights);
		buf_add_text(&weights, " after");
		snprintf(class, sizeof(class), strength ? "%s%d" : "same",
			 strength > 0 ? "more" : "less", abs(strength));
	} else {
		flame_describe_weight(graph->tree, node->total, &weights);
		buf_printf(&weights, ", %.2f%%", 100.0 * node->total / graph->tree->root->total);
		snprintf(class, sizeof(class), "%s shade%u", kinds[node->label->kind].class,
			 node->label->number % SHADES);
	}
	writer_text(graph->out, "<title>");
	page_text(graph->out, node->label->name);
	writer_printf(graph->out,
		      " (%s)</title><rect class=\"%s\" width=\"100%%\" height=\"100%%\"/>",
		      buf_text(&weights), class);
}

/* The inner <svg> cuts the name off at the frame's edge. */
static void write_frame(const struct graph *graph, const struct flame_node *node, double x)
{
	const struct flame_label *label = node->label;
	double width = width_of(graph, node->total);
	struct writer *out = graph->out;

	writer_printf(out, "<svg x=\"%.1f\" y=\"%u\" width=\"%.1f\" height=\"%d\">", x,
		      node->depth * ROW_HEIGHT, width > 3 ? width - 1 : width, ROW_HEIGHT - 1);
	write_title_and_box(graph, node);
	if (width >= MIN_LABEL_WIDTH) {
		writer_text(out, "<text x=\"3\" y=\"12\">");
		page_text(out, label->name);
		writer_text(out, "</text>");
	}
	writer_text(out, "</svg>\n");
}

static int write_frames(const struct graph *graph)
{
	size_t count = flame_tree_count(graph->tree);
	/* By node: the weight to the left of its next child. */
	AUTO_FREE uint64_t *next = calloc(count + 1, sizeof(*next));

	if (!next)
		return -ENOMEM;
	writer_printf(graph->out, "<g id=\"flame\" transform=\"translate(%d %d)\">\n", MARGIN,
		      HEADER_HEIGHT);
	for (size_t i = 0; i < count; i++) {
		const struct flame_node *node = flame_tree_at(graph->tree, i);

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

static void write_start(const struct graph *graph)
{
	struct writer *out = graph->out;
	unsigned int depth = 0;

	for (size_t i = 0; i < flame_tree_count(graph->tree); i++)
		if (is_drawn(graph, flame_tree_at(graph->tree, i)))
			depth = MAX(depth, flame_tree_at(graph->tree, i)->depth);
	writer_printf(out,
		      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		      "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\">\n",
		      WIDTH, HEADER_HEIGHT + (depth + 1) * ROW_HEIGHT + MARGIN);
	writer_text(out, "<title>");
	page_text(out, graph->svg->subject);
	writer_text(out, "</title>\n<style><![CDATA[\n");
	writer_text(out, page_svg_style);
	writer_text(out, "]]></style>\n<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n");
}

int flame_svg_write(const struct flame_svg *svg, struct writer *out)
{
	const struct graph graph = { out, svg, svg->tree };
	int ret;

	write_start(&graph);
	write_heading(&graph);
	write_legend(&graph);
	ret = write_frames(&graph);
	writer_text(out, "<metadata id=\"packed\">\n");
	ret = ret ?: flame_tree_write_weighed(svg->tree, out);
	writer_text(out, "</metadata>\n");
	writer_text(out, page_svg_controls);
	writer_text(out, "<script><![CDATA[\n");
	writer_text(out, page_svg_script);
	writer_text(out, "]]></script>\n</svg>\n");
	return ret;
}
