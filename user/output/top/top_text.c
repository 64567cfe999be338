// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/top/top_text.h"

#include "analysis/fields/wait.h"
#include "base/clock.h"
#include "base/units.h"
#include "output/text/empty_events.h"

bool top_shows_event(const struct attr_entry *event)
{
	return !attr_entry_is_dummy(event) && !event_is_waker(event);
}

const char *top_load_title(const struct attr_entry *event)
{
	return event->is_off_cpu ? "WAITED" : attr_entry_counts_time(event) ? "CPU" : "COUNT";
}

struct units_text top_load(const struct attr_entry *event, uint64_t weight, uint64_t span_ns)
{
	struct units_text percent;

	if (event->is_off_cpu)
		return units_duration(weight);
	if (!attr_entry_counts_time(event))
		return units_count(weight);
	snprintf(percent.text, sizeof(percent.text), "%.1f%%", units_percent(weight, span_ns));
	return percent;
}

const char *top_thread_state(const struct top_thread_row *row)
{
	return row->thread.end_ns ? "ended" : row->is_new ? "new" : "";
}

void top_describe_totals(const struct top_table *table, const struct attr_entry *event,
			 struct buf *out)
{
	buf_printf(out, "%s sample%s", units_count(table->samples).text,
		   units_plural(table->samples));
	if (attr_entry_counts_time(event))
		buf_printf(out, ", %s %s", top_load(event, table->weight, table->span_ns).text,
			   event->is_off_cpu ? "waited" : "CPU");
	buf_printf(out, "; threads: %s live, %s new, %s ended",
		   units_count(table->live_threads).text, units_count(table->births).text,
		   units_count(table->exits).text);
}

static void write_name(struct writer *out, const char *name, const char *after)
{
	writer_untrusted(out, "", name);
	writer_text(out, after);
}

static void write_rest(struct writer *out, size_t count, size_t rows)
{
	if (count > rows)
		writer_printf(out, "  ... and %s more\n", units_count(count - rows).text);
	writer_char(out, '\n');
}

static void write_functions(const struct top_table *table, size_t rows, struct writer *out)
{
	writer_printf(out, "%7s %7s %9s  %s\n", "SELF", "TOTAL", "SAMPLES", "FUNCTION (OBJECT)");
	for (size_t i = 0; i < MIN(rows, table->functions.count); i++) {
		const struct top_function_row *row = table->functions.items[i];

		writer_printf(out, "%6.1f%% %6.1f%% %9s  ", units_percent(row->self, table->weight),
			      units_percent(row->total, table->weight),
			      units_count(row->samples).text);
		write_name(out, row->name, " (");
		write_name(out, row->object, ")\n");
	}
	write_rest(out, table->functions.count, rows);
}

static void write_threads(const struct top_table *table, const struct attr_entry *event,
			  size_t rows, struct writer *out)
{
	writer_printf(out, "%7s %11s %9s %8s %8s  %-5s  %s\n", "SHARE", top_load_title(event),
		      "SAMPLES", "PID", "TID", "STATE", "THREAD");
	for (size_t i = 0; i < MIN(rows, table->threads.count); i++) {
		const struct top_thread_row *row = table->threads.items[i];

		writer_printf(out, "%6.1f%% %11s %9s %8u %8u  %-5s  ",
			      units_percent(row->weight, table->weight),
			      top_load(event, row->weight, table->span_ns).text,
			      units_count(row->samples).text, row->thread.pid, row->thread.tid,
			      *top_thread_state(row) ? top_thread_state(row) : "-");
		write_name(out, row->thread.comm, "\n");
	}
	write_rest(out, table->threads.count, rows);
}

/* Of the processes whose threads were shown. */
static int write_commands(const struct top_table *table, size_t rows, struct writer *out)
{
	CLEANUP(u64map_deinit) struct u64map shown = { 0 };

	for (size_t i = 0; i < MIN(rows, table->threads.count); i++) {
		struct top_thread *thread = &table->threads.items[i]->thread;

		if (!*thread->command || u64map_get(&shown, thread->pid))
			continue;
		if (!shown.count)
			writer_printf(out, "%7s  %s\n", "PID", "COMMAND LINE");
		if (u64map_put(&shown, thread->pid, thread))
			return -ENOMEM;
		writer_printf(out, "%7u  ", thread->pid);
		write_name(out, thread->command, "\n");
	}
	writer_text(out, shown.count ? "\n" : "");
	return 0;
}

static int write_heading(const struct top_snapshot *snapshot, const struct top_table *table,
			 const struct attr_entry *event, struct writer *out)
{
	AUTO_BUF totals = { 0 };

	top_describe_totals(table, event, &totals);
	writer_printf(
		out, "== %.1f to %.1f s, ",
		(double)(snapshot->slices[0]->start_ns - snapshot->start_ns) / NS_PER_SEC,
		(double)(snapshot->slices[snapshot->slice_count - 1]->end_ns - snapshot->start_ns) /
			NS_PER_SEC);
	write_name(out, event->name, ": ");
	writer_text(out, buf_text(&totals));
	if (snapshot->lost)
		writer_printf(out, "; %s lost so far", units_count(snapshot->lost).text);
	writer_text(out, table->is_partial ? "; too many threads to list all\n\n" : "\n\n");
	return totals.failed ? -ENOMEM : 0;
}

int top_write_snapshot(const struct top_snapshot *snapshot, struct writer *out)
{
	CLEANUP(top_table_deinit) struct top_table table = { 0 };
	CLEANUP(empty_events_deinit) struct empty_events empty = { 0 };
	AUTO_BUF line = { 0 };
	bool is_first = true;

	vec_for_each(event, &snapshot->events->entries) {
		struct top_query query = { .event = (*event)->index };

		if (!top_shows_event(*event))
			continue;
		if (top_table_build(snapshot->slices, snapshot->slice_count, &query, &table))
			return -ENOMEM;
		if (!table.samples && !is_first) {
			if (empty_events_add(&empty, *event))
				return -ENOMEM;
			continue;
		}
		is_first = false;
		if (write_heading(snapshot, &table, *event, out))
			return -ENOMEM;
		if (table.samples)
			write_functions(&table, snapshot->rows, out);
		write_threads(&table, *event, snapshot->rows, out);
		if (write_commands(&table, snapshot->rows, out))
			return -ENOMEM;
	}
	empty_events_describe(&empty, &line);
	if (line.size)
		write_name(out, buf_text(&line), "\n\n");
	return 0;
}
