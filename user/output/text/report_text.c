// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/text/report.h"

#include "base/text.h"
#include "base/units.h"
#include "output/encode/colour.h"
#include "output/text/ending_view.h"
#include "output/text/wall_view.h"

#define CELL_SIZE 4096
#define MAX_INNER_WIDTH 60 /* of a column that others follow */
#define MIN_CUT_WIDTH 20
#define SHARES_WIDTH 27 /* of the three columns of numbers */
#define SHOWN_EVENTS 12
#define SHOWN_COMMS 4
#define HOT_PERCENT 5.0

/* Characters, not bytes. */
static size_t width_of(const char *text)
{
	size_t width = 0;

	for (; *text; text++)
		width += (*text & 0xc0) != 0x80;
	return width;
}

/* text is harmless already. It is cut to room unless that is 0. Returns the width written. */
static size_t write_cut(struct writer *out, const char *text, size_t room)
{
	size_t size = 0;

	if (!room || width_of(text) <= room) {
		writer_text(out, text);
		return width_of(text);
	}
	for (size_t width = 0; width + 2 < room; width++)
		size += text_printable_length(text + size);
	writer_add(out, text, size);
	writer_text(out, "..");
	return room;
}

static size_t room_after(const struct report *report, size_t used)
{
	size_t columns = report->opts->columns;

	if (!columns)
		return 0;
	return columns > used + MIN_CUT_WIDTH ? columns - used : MIN_CUT_WIDTH;
}

static void paint(const struct report *report, const char *colour)
{
	colour_set(report->out, report->opts->colour, colour);
}

static void write_begin(const struct report *report)
{
	const struct recording *recording = report->analysis->recording;
	const struct record_totals *totals = &report->analysis->index->totals;
	char line[CELL_SIZE], safe[CELL_SIZE];
	const char *target = recording->manifest.target;
	const struct manifest *manifest = &recording->manifest;
	uint64_t span_ns = manifest->end_ns > manifest->start_ns
				   ? manifest->end_ns - manifest->start_ns
				   : totals->last_ns - totals->first_ns;
	uint64_t samples = totals->samples;
	char window[64] = "";

	if (report->analysis->selection->is_window) {
		samples -= MIN(samples, manifest->window.samples_before);
		snprintf(window, sizeof(window), "the last %s of ",
			 units_duration(manifest_window_ns(manifest)).text);
	}
	target = target && *target ? target : recording->header.command_line;
	snprintf(line, sizeof(line), "%s: %s sample%s over %s%s%s%s", recording->path,
		 units_count(samples).text, units_plural(samples), window,
		 units_duration(span_ns).text, target ? " from " : "", target ?: "");
	paint(report, COLOUR_BOLD);
	write_cut(report->out, text_escape(line, safe, sizeof(safe)), room_after(report, 0) ?: 200);
	paint(report, COLOUR_OFF);
	writer_char(report->out, '\n');
	ending_view_text(&report->analysis->endings, "", report->out);
	vec_for_each(note, &report->analysis->warnings) {
		paint(report, COLOUR_YELLOW);
		writer_text(report->out, "warning: ");
		paint(report, COLOUR_OFF);
		writer_untrusted(report->out, "", *note);
		writer_char(report->out, '\n');
	}
}

static void write_counts(const struct report *report, const struct event_count *counts,
			 size_t count)
{
	struct writer *out = report->out;

	writer_char(out, '\n');
	paint(report, COLOUR_DIM);
	writer_text(out, "      samples  event");
	paint(report, COLOUR_OFF);
	writer_char(out, '\n');
	for (size_t i = 0; i < MIN(count, SHOWN_EVENTS); i++) {
		writer_printf(out, "%13s  ", units_count(counts[i].samples).text);
		writer_untrusted(out, "", counts[i].event->name);
		writer_char(out, '\n');
	}
	writer_printf(out, "%s events have samples; --event NAME shows one, and --event '*' all\n",
		      units_count(count).text);
}

static void write_title(const struct report *report, const struct attr_entry *event,
			struct share all)
{
	writer_char(report->out, '\n');
	paint(report, COLOUR_BOLD);
	writer_untrusted(report->out, "", event->name);
	paint(report, COLOUR_OFF);
	writer_printf(report->out, ": %s sample%s", units_count(all.samples).text,
		      units_plural(all.samples));
	if (attr_entry_counts_time(event))
		writer_printf(report->out, ", %s %s", units_duration(all.period).text,
			      event->is_off_cpu ? "of waiting" : "of CPU time");
	else if (all.period != all.samples)
		writer_printf(report->out, ", for %s events", units_count(all.period).text);
	writer_char(report->out, '\n');
}

static void write_shares(const struct report *report, double first, double second, uint64_t samples)
{
	paint(report, first >= HOT_PERCENT ? COLOUR_RED : "");
	writer_printf(report->out, "%6.2f%%", first);
	paint(report, COLOUR_OFF);
	writer_printf(report->out, " %6.2f%% %9s  ", second, units_count(samples).text);
}

static const char *format_cell(const struct hot_row *row, enum sort_key column, char out[CELL_SIZE])
{
	const struct hot_key *key = &row->key;
	uint32_t number = column == SORT_PID   ? key->task.pid
			  : column == SORT_TID ? key->task.tid
					       : key->task.cpu;
	char line[CELL_SIZE];

	switch (column) {
	case SORT_COMM:
		return text_escape(key->task.comm, out, CELL_SIZE);
	case SORT_CONTAINER:
		return text_escape(key->task.container ?: "-", out, CELL_SIZE);
	case SORT_DSO:
		return text_escape(key->dso, out, CELL_SIZE);
	case SORT_SYMBOL:
		return text_escape(key->symbol, out, CELL_SIZE);
	case SORT_SRCLINE:
		snprintf(line, sizeof(line), "%s:%u", basename(key->file), (unsigned int)key->line);
		return text_escape(key->line ? line : key->file, out, CELL_SIZE);
	default:
		snprintf(out, CELL_SIZE, "%u", number);
		return number == DECODED_NONE ? "-" : out;
	}
}

/* Beside functions it would only repeat, and take their room. */
static bool shows_commands(const struct sort_keys *keys, const struct hot_table *table)
{
	return table->command_periods.entries.count && !sort_keys_has(keys, SORT_SYMBOL) &&
	       !sort_keys_has(keys, SORT_SRCLINE);
}

static void write_command(const struct report *report, const struct hot_row *row, size_t used)
{
	char line[ARGV_LINE_SIZE], safe[TEXT_ESCAPED_SIZE(ARGV_LINE_SIZE)];

	if (!row) {
		writer_text(report->out, "command line");
		paint(report, COLOUR_OFF);
	} else if (!row->command) {
		writer_char(report->out, '-');
	} else {
		if (hot_row_is_mixed(row))
			used += write_cut(report->out, "[among others] ", 0);
		argv_line(row->command, line, sizeof(line));
		write_cut(report->out, text_escape(line, safe, sizeof(safe)),
			  room_after(report, used));
	}
}

/* A NULL row is the heading. */
static void write_cells(const struct report *report, const struct hot_row *row,
			const size_t *widths, bool with_command)
{
	const struct sort_keys *keys = &report->opts->keys;
	size_t used = SHARES_WIDTH;
	char cell[CELL_SIZE];

	for (unsigned int i = 0; i < keys->count; i++) {
		enum sort_key key = keys->keys[i];
		const char *text = row ? format_cell(row, key, cell) : sort_key_names[key];
		bool is_last = i + 1 == keys->count && !with_command;
		size_t inner_room = report->opts->columns ? widths[i] : 0;
		size_t room = is_last ? room_after(report, used) : inner_room;
		size_t width;

		if (row && key == SORT_SYMBOL)
			paint(report, colour_of_code(row->kind));
		width = write_cut(report->out, text, room);
		if (row || is_last)
			paint(report, COLOUR_OFF);
		if (!is_last)
			writer_repeat(report->out, ' ',
				      2 + (width < widths[i] ? widths[i] - width : 0));
		used += widths[i] + 2;
	}
	if (with_command)
		write_command(report, row, used);
	writer_char(report->out, '\n');
}

static void write_table(const struct report *report, UNUSED size_t number,
			const struct attr_entry *event, const struct hot_table *table, size_t shown)
{
	const struct sort_keys *keys = &report->opts->keys;
	size_t widths[SORT_KEY_COUNT] = { 0 };
	struct share rest = { 0 };
	char cell[CELL_SIZE];

	for (unsigned int i = 0; i < keys->count; i++) {
		widths[i] = strlen(sort_key_names[keys->keys[i]]);
		for (size_t row = 0; row < shown; row++) {
			size_t width =
				width_of(format_cell(table->rows.items[row], keys->keys[i], cell));

			widths[i] = MAX(widths[i], MIN(width, MAX_INNER_WIDTH));
		}
	}
	write_title(report, event, table->all);
	paint(report, COLOUR_DIM);
	writer_text(report->out, "   self   total   samples  ");
	write_cells(report, NULL, widths, shows_commands(keys, table));
	for (size_t i = 0; i < table->rows.count; i++) {
		const struct hot_row *row = table->rows.items[i];

		if (i >= shown) {
			rest.samples += row->self.samples;
			rest.period += row->self.period;
		} else if (!report->out->error) {
			write_shares(report, share_percent(row->self, table->all),
				     share_percent(row->total, table->all), row->self.samples);
			write_cells(report, row, widths, shows_commands(keys, table));
		}
	}
	if (shown < table->rows.count)
		writer_printf(report->out, "%6.2f%% %17s  in %s more rows%s\n",
			      share_percent(rest, table->all), units_count(rest.samples).text,
			      units_count(table->rows.count - shown).text,
			      shown == report->opts->row_limit ? "; --limit 0 shows all" : "");
}

/* Where many programs share the time, no function stands out, and this is the answer. */
static void write_comms(const struct report *report, const struct hot_table *comms)
{
	size_t shown = MIN(comms->rows.count, SHOWN_COMMS);

	writer_text(report->out, "by comm:");
	for (size_t i = 0; i < shown; i++) {
		const struct hot_row *row = comms->rows.items[i];

		writer_text(report->out, i ? ", " : " ");
		writer_escaped(report->out, row->key.task.comm,
			       strnlen(row->key.task.comm, COMM_SIZE));
		writer_printf(report->out, " %.1f%%", share_percent(row->self, comms->all));
	}
	if (shown < comms->rows.count)
		writer_printf(report->out, "; --sort comm lists %s",
			      units_count(comms->rows.count).text);
	writer_char(report->out, '\n');
}

static void write_tree(const struct report *report, UNUSED size_t number,
		       const struct attr_entry *event, const struct call_tree *tree)
{
	const struct report_opts *opts = report->opts;

	write_title(report, event, tree->all);
	paint(report, COLOUR_DIM);
	writer_printf(report->out, "  total    self   samples  function, and below it %s",
		      opts->direction == TREE_CALLERS ? "its callers" : "what it calls");
	paint(report, COLOUR_OFF);
	writer_char(report->out, '\n');
	for (const struct call_node *node = &tree->root;
	     !report->out->error && (node = call_tree_next(tree, node, opts->min_percent));) {
		const struct function *function = node->function;
		size_t indent = 2 * (node->depth - 1);
		char line[CELL_SIZE], safe[CELL_SIZE];

		snprintf(line, sizeof(line), "%s%s", function->name,
			 function->is_inlined ? " (inlined)" : "");
		write_shares(report, share_percent(node->total, tree->all),
			     share_percent(node->self, tree->all), node->total.samples);
		writer_repeat(report->out, ' ', indent);
		paint(report, colour_of_code(function->object->kind));
		write_cut(report->out, text_escape(line, safe, sizeof(safe)),
			  room_after(report, SHARES_WIDTH + indent));
		paint(report, COLOUR_OFF);
		writer_char(report->out, '\n');
	}
}

static void write_syscall(struct writer *out, const struct syscall_row *row)
{
	const char *error = syscall_error_name(row->last_error);
	const struct histogram *times = &row->times;
	const uint64_t figures[] = { times->sum_ns, times->sum_ns / MAX(times->count, 1),
				     histogram_percentile(times, 50),
				     histogram_percentile(times, 99), times->max_ns };

	writer_printf(out, "%11s %9s", units_count(syscall_row_calls(row)).text,
		      row->exits ? units_count(row->errors).text : "-");
	for (size_t i = 0; i < ARRAY_SIZE(figures); i++)
		writer_printf(out, " %9s", times->count ? units_duration(figures[i]).text : "-");
	writer_untrusted(out, "  ", row->name);
	if (error)
		writer_printf(out, "  (last error: %s)", error);
	writer_char(out, '\n');
}

static void write_syscalls(const struct report *report)
{
	const struct syscall_table *table = report->syscalls;
	size_t shown = MIN(table->rows.count, report->opts->row_limit ?: SIZE_MAX);
	struct writer *out = report->out;
	uint64_t calls = 0, errors = 0;

	vec_for_each(row, &table->rows) {
		calls += syscall_row_calls(*row);
		errors += (*row)->errors;
	}
	writer_char(out, '\n');
	paint(report, COLOUR_BOLD);
	writer_text(out, "system calls");
	paint(report, COLOUR_OFF);
	writer_printf(out, ": %s, of which %s failed; `hytrace script` prints each\n",
		      units_count(calls).text, units_count(errors).text);
	paint(report, COLOUR_DIM);
	writer_text(
		out,
		"      calls    errors      time      each       p50       p99       max  name");
	paint(report, COLOUR_OFF);
	writer_char(out, '\n');
	for (size_t i = 0; i < shown; i++)
		write_syscall(out, table->rows.items[i]);
	if (shown < table->rows.count)
		writer_printf(out, "  and %s more; --limit 0 shows all\n",
			      units_count(table->rows.count - shown).text);
}

static void write_empty_events(const struct report *report)
{
	AUTO_BUF line = { 0 };

	empty_events_describe(report->empty, &line);
	writer_char(report->out, '\n');
	writer_escaped(report->out, line.data, line.size);
	writer_char(report->out, '\n');
}

static void write_end(const struct report *report)
{
	if (report->empty->events.count)
		write_empty_events(report);
	if (report->syscalls->rows.count)
		write_syscalls(report);
	if (report->wall)
		wall_view_text(report);
}

const struct report_format report_text_format = {
	.begin = write_begin,
	.counts = write_counts,
	.comms = write_comms,
	.table = write_table,
	.tree = write_tree,
	.end = write_end,
};
