// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/text/report.h"

#define MAX_TABLES 3 /* on one screen */

static int write_table(const struct report *report, const struct report_format *format,
		       size_t number, const struct attr_entry *event)
{
	CLEANUP(hot_table_deinit) struct hot_table table = { 0 };
	CLEANUP(hot_table_deinit) struct hot_table comms = { 0 };
	const struct sort_keys by_comm = { { SORT_COMM }, 1 };
	const struct report_opts *opts = report->opts;
	size_t shown = 0;

	if (hot_table_build(report->profile, event->index, &opts->keys, opts->by_total, &table))
		return -ENOMEM;
	if (opts->fits_screen &&
	    hot_table_build(report->profile, event->index, &by_comm, false, &comms))
		return -ENOMEM;
	vec_for_each(row, &table.rows) {
		if ((opts->row_limit && shown == opts->row_limit) ||
		    share_percent(opts->by_total ? (*row)->total : (*row)->self, table.all) <
			    opts->min_percent)
			break;
		shown++;
	}
	format->table(report, number, event, &table, shown);
	if (comms.rows.count > 1)
		format->comms(report, &comms);
	return 0;
}

static int write_tree(const struct report *report, const struct report_format *format,
		      size_t number, const struct attr_entry *event)
{
	CLEANUP(call_tree_deinit) struct call_tree tree = { 0 };

	if (call_tree_build(report->profile, event->index, report->opts->direction,
			    report->opts->function, &tree))
		return -ENOMEM;
	format->tree(report, number, event, &tree);
	return 0;
}

static int compare_counts(const void *left, const void *right)
{
	const struct event_count *a = left, *b = right;

	return COMPARE(b->samples, a->samples) ?: COMPARE(a->event->index, b->event->index);
}

/* Keeps the events that have samples, in the order of the recording. Returns how many. */
static size_t count_events(const struct report *report, struct event_count *out)
{
	const struct attr_table *events = &report->analysis->recording->header.events;
	size_t count = 0;

	for (size_t i = 0; i < profile_count(report->profile); i++)
		out[profile_at(report->profile, i)->key.event].samples +=
			profile_at(report->profile, i)->samples;
	vec_for_each(event, &events->entries)
		if (out[(*event)->index].samples)
			out[count++] = (struct event_count){ *event, out[(*event)->index].samples };
	return count;
}

/* counts is as count_events() left it. An event that another view shows is not selected. */
static int find_empty_events(const struct report *report, const struct event_count *counts,
			     size_t count, struct empty_events *out)
{
	const struct analysis *analysis = report->analysis;
	size_t next = 0;

	if (report->opts->is_wall)
		return 0;
	vec_for_each(event, &analysis->recording->header.events.entries) {
		if (next < count && counts[next].event == *event)
			next++;
		else if (analysis->selection->events[(*event)->index] &&
			 empty_events_add(out, *event))
			return -ENOMEM;
	}
	return 0;
}

/* Writes the counts, and moves to the front the one event that gets a table. */
static void sum_up_events(const struct report *report, const struct report_format *format,
			  struct event_count *counts, size_t count)
{
	qsort(counts, count, sizeof(*counts), compare_counts);
	format->counts(report, counts, count);
	for (size_t i = count; i--;)
		if (attr_entry_counts_time(counts[i].event))
			counts[0] = counts[i];
}

int report_write(const struct report *whole, const struct report_format *format, struct error *err)
{
	const struct attr_table *events = &whole->analysis->recording->header.events;
	AUTO_FREE struct event_count *counts = calloc(events->entries.count, sizeof(*counts));
	CLEANUP(empty_events_deinit) struct empty_events empty = { 0 };
	struct report_opts opts = *whole->opts;
	struct report report = *whole;
	size_t count, parts;

	if (!counts)
		return error_no_memory(err);
	if (opts.function && profile_check_function(report.profile, opts.function, err))
		return -ENOENT;
	report.opts = &opts;
	count = count_events(&report, counts);
	if (find_empty_events(&report, counts, count, &empty))
		return error_no_memory(err);
	report.empty = &empty;
	parts = MIN(count + !!report.wall + !!report.syscalls->rows.count, MAX_TABLES);
	/* The share of whole stacks takes a line. */
	if (opts.fits_screen && ending_tally_told(&whole->analysis->endings))
		opts.row_limit--;
	if (opts.fits_screen && parts)
		opts.row_limit /= parts;
	format->begin(&report);
	if (opts.fits_screen && count > MAX_TABLES) {
		sum_up_events(&report, format, counts, count);
		count = 1;
	}
	for (size_t i = 0; i < count; i++)
		if ((opts.is_tree ? write_tree : write_table)(&report, format, i, counts[i].event))
			return error_no_memory(err);
	format->end(&report);
	return 0;
}
