// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/text/report.h"

#include "output/encode/json.h"
#include "output/text/ending_view.h"
#include "output/text/wall_view.h"

static void write_begin(const struct report *report)
{
	const struct recording *recording = report->analysis->recording;
	const struct record_totals *totals = &report->analysis->index->totals;
	struct json json = { .out = report->out };

	json_begin_object(&json, NULL);
	json_string(&json, "recording", recording->path);
	if (recording->is_hytrace)
		json_bool(&json, "finished", recording->manifest.finished);
	json_unsigned(&json, "samples", totals->samples);
	json_unsigned(&json, "selected", report->analysis->selected_samples);
	json_unsigned(&json, "lost", totals->lost);
	json_unsigned(&json, "first_ns", totals->first_ns);
	json_unsigned(&json, "last_ns", totals->last_ns);
	if (report->analysis->selection->is_window) {
		json_unsigned(&json, "window_start_ns", recording->manifest.window.start_ns);
		json_unsigned(&json, "window_end_ns", recording->manifest.end_ns);
	}
	ending_view_json(&report->analysis->endings, &json);
	json_begin_array(&json, "warnings");
	vec_for_each(note, &report->analysis->warnings)
		json_string(&json, NULL, *note);
	json_end_array(&json);
	json_begin_array(&json, "events");
}

static void write_end(const struct report *report)
{
	struct json json = { .out = report->out };

	json_end_array(&json);
	json_begin_array(&json, "events_without_samples");
	vec_for_each(event, &report->empty->events)
		json_string(&json, NULL, (*event)->name);
	json_end_array(&json);
	if (report->wall)
		wall_view_json(report);
	json_end_object(&json);
	json_end_line(&json);
}

static struct json begin_event(const struct report *report, size_t number,
			       const struct attr_entry *event, struct share all)
{
	struct json json = { .out = report->out, .needs_comma = number };

	json_begin_object(&json, NULL);
	json_string(&json, "name", event->name);
	json_unsigned(&json, "samples", all.samples);
	json_unsigned(&json, "period", all.period);
	return json;
}

static void write_shares(struct json *json, struct share self, struct share total, struct share all)
{
	json_unsigned(json, "self", self.samples);
	json_unsigned(json, "total", total.samples);
	json_unsigned(json, "self_period", self.period);
	json_unsigned(json, "total_period", total.period);
	json_double(json, "self_percent", share_percent(self, all));
	json_double(json, "total_percent", share_percent(total, all));
}

static void write_key(struct json *json, const struct hot_key *key, enum sort_key column)
{
	const char *name = sort_key_names[column];

	switch (column) {
	case SORT_COMM:
		json_string(json, name, key->task.comm);
		break;
	case SORT_PID:
		json_signed(json, name, (int32_t)key->task.pid);
		break;
	case SORT_TID:
		json_signed(json, name, (int32_t)key->task.tid);
		break;
	case SORT_CPU:
		json_signed(json, name, (int32_t)key->task.cpu);
		break;
	case SORT_CONTAINER:
		json_string(json, name, key->task.container);
		break;
	case SORT_DSO:
		json_string(json, name, key->dso);
		break;
	case SORT_SYMBOL:
		json_string(json, name, key->symbol);
		break;
	default:
		json_string(json, key->line ? "file" : "function", key->file);
		if (key->line)
			json_unsigned(json, "line", key->line);
		break;
	}
}

static void write_table(const struct report *report, size_t number, const struct attr_entry *event,
			const struct hot_table *table, size_t shown)
{
	struct json json = begin_event(report, number, event, table->all);
	const struct sort_keys *keys = &report->opts->keys;

	json_begin_array(&json, "rows");
	for (size_t i = 0; i < shown; i++) {
		const struct hot_row *row = table->rows.items[i];

		json_begin_object(&json, NULL);
		for (unsigned int column = 0; column < keys->count; column++)
			write_key(&json, &row->key, keys->keys[column]);
		if (row->command)
			json_argv(&json, "argv", row->command);
		if (row->command && hot_row_is_mixed(row))
			json_bool(&json, "among_others", true);
		write_shares(&json, row->self, row->total, table->all);
		json_end_object(&json);
	}
	json_end_array(&json);
	json_end_object(&json);
}

static void write_tree(const struct report *report, size_t number, const struct attr_entry *event,
		       const struct call_tree *tree)
{
	struct json json = begin_event(report, number, event, tree->all);
	const struct call_node *node = &tree->root;

	json_begin_array(&json, "tree");
	while (node) {
		size_t open = node->depth + 1;

		node = call_tree_next(tree, node, report->opts->min_percent);
		/* After the last node this closes the event too. */
		for (; open > (node ? node->depth : 0); open--) {
			json_end_array(&json);
			json_end_object(&json);
		}
		if (!node)
			break;
		json_begin_object(&json, NULL);
		json_string(&json, "symbol", node->function->name);
		json_string(&json, "dso", node->function->object->name);
		if (node->function->is_inlined)
			json_bool(&json, "inlined", true);
		write_shares(&json, node->self, node->total, tree->all);
		json_begin_array(&json, "children");
	}
}

const struct report_format report_json_format = {
	.begin = write_begin,
	.table = write_table,
	.tree = write_tree,
	.end = write_end,
};
