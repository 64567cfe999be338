// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/text/latency_view.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/units.h"

#define BAR_WIDTH 40
#define ENDINGS_SHOWN 3
/* Up to where a row's name starts. */
#define FIGURES "%11s %9s %9s %9s %9s  "
#define FIGURES_WIDTH 53

static void write_figures(struct writer *out, const struct histogram *histogram)
{
	writer_printf(out, FIGURES, units_count(histogram->count).text,
		      units_duration(histogram->sum_ns).text,
		      units_duration(histogram_percentile(histogram, 50)).text,
		      units_duration(histogram_percentile(histogram, 99)).text,
		      units_duration(histogram->max_ns).text);
}

static void write_bars(struct writer *out, const struct histogram *histogram)
{
	struct histogram_bar bars[HISTOGRAM_MOST_BARS];
	unsigned int count = histogram_bars(histogram, bars);
	uint64_t most = 1;

	for (unsigned int i = 0; i < count; i++)
		most = MAX(most, bars[i].count);
	writer_char(out, '\n');
	for (unsigned int i = 0; i < count; i++) {
		writer_printf(out, "%11s %9s to %-9s |", units_count(bars[i].count).text,
			      units_duration(bars[i].from_ns).text,
			      units_duration(bars[i].to_ns).text);
		writer_repeat(out, '#', (bars[i].count * BAR_WIDTH + most - 1) / most);
		writer_char(out, '\n');
	}
	writer_char(out, '\n');
}

static void write_endings(struct writer *out, const struct latency_row *row)
{
	static const char *const ways[] = { [HY_END_UNWOKEN] = "spinning",
					    [HY_END_THREAD] = "other threads",
					    [HY_END_INTERRUPT] = "an interrupt",
					    [HY_END_TIMEOUT] = "a timeout",
					    [HY_END_SIGNAL] = "a signal" };

	if (row->endings.count == 1 && row->endings.items->how == HY_END_UNWOKEN)
		return;
	writer_repeat(out, ' ', FIGURES_WIDTH + 2);
	for (size_t i = 0; i < MIN(row->endings.count, ENDINGS_SHOWN); i++) {
		const struct wait_ending *ending = &row->endings.items[i];

		writer_untrusted(out, i ? ", " : "ended by ",
				 *ending->comm ? ending->comm : ways[ending->how]);
		if (ending->tid)
			writer_printf(out, " %" PRIu32, ending->tid);
		writer_printf(out, " (%.0f%%)",
			      units_percent(ending->sum_ns, row->histogram.sum_ns));
	}
	writer_char(out, '\n');
}

static void write_row(const struct latency_view *view, const struct latency_row *row)
{
	const struct latency_opts *opts = view->rows->opts;
	const struct row_key *key = row->key;
	struct writer *out = view->out;

	write_figures(out, &row->histogram);
	writer_untrusted(out, "", key->name);
	if (key->lock_kind) {
		writer_printf(out, " (%s)", key->lock_kind);
		writer_untrusted(out, " from ", key->caller);
	}
	if (key->comm)
		writer_untrusted(out, "  ", key->comm);
	if (key->pid)
		writer_printf(out, key->tid ? " %u/%u" : " %u", key->pid, key->tid);
	if (opts->parts & HY_BY_CPU)
		writer_printf(out, "  CPU %u", key->cpu);
	for (size_t i = 0; i < opts->fields.count; i++) {
		writer_untrusted(out, "  ", opts->fields.items[i]);
		writer_untrusted(out, "=", key->fields[i]);
	}
	writer_char(out, '\n');
	if (key->lock_kind)
		write_endings(out, row);
	for (const char *name = key->stack; name && *name; name += strlen(name) + 1) {
		writer_repeat(out, ' ', FIGURES_WIDTH + 2);
		writer_untrusted(out, "", name);
		writer_char(out, '\n');
	}
	if (view->draws_each_row)
		write_bars(out, &row->histogram);
}

/* Takes the rows from *at on that belong in one table. */
static int write_table(const struct latency_view *view, size_t *at)
{
	struct latency_row *const *rows = view->rows->all.items;
	const struct row_key *first = rows[*at]->key;
	CLEANUP(histogram_deinit) struct histogram all = { 0 };
	uint64_t count = 0;

	writer_printf(view->out, FIGURES "%s\n", "Count", "Sum", "p50", "p99", "Max",
		      first->is_other_wait ? "Waits that are not for a lock"
		      : first->lock_kind   ? "Lock"
					   : "Name");
	for (; *at < view->rows->all.count && rows[*at]->key->what == first->what &&
	       rows[*at]->key->is_other_wait == first->is_other_wait;
	     ++*at) {
		if (count++ < view->most_rows)
			write_row(view, rows[*at]);
		if (histogram_merge(&all, &rows[*at]->histogram))
			return -ENOMEM;
	}
	if (count > 1) {
		write_figures(view->out, &all);
		writer_printf(view->out, "all %s rows%s\n", units_count(count).text,
			      count > view->most_rows ? "; --limit shows more" : "");
	}
	if (view->draws_each_row || first->is_other_wait)
		writer_char(view->out, '\n');
	else
		write_bars(view->out, &all);
	return 0;
}

static void write_gap(struct writer *out, const char *what, uint64_t count, const char *why)
{
	if (!count)
		return;
	writer_untrusted(out, "Not counted, of ", what);
	writer_printf(out, ": %s %s\n", units_count(count).text, why);
}

static void write_gaps(struct writer *out, const char *what, const struct latency_gaps *gaps)
{
	char open[80];

	snprintf(open, sizeof(open), "still going on, for up to %s",
		 units_duration(gaps->oldest_open_ns).text);
	write_gap(out, what, gaps->open, open);
	write_gap(out, what, gaps->cut_off, "whose thread ended first");
	write_gap(out, what, gaps->missed, "whose end was not seen");
	write_gap(out, what, gaps->dropped, "that found the tables full; try fewer keys in --by");
}

int latency_write_text(const struct latency_view *view)
{
	const struct latency_rows *rows = view->rows;
	size_t at = 0;

	if (view->is_interval)
		writer_printf(view->out, "From %.3f s to %.3f s\n",
			      (double)(view->end_ns - view->length_ns) / NS_PER_SEC,
			      (double)view->end_ns / NS_PER_SEC);
	for (size_t i = 0; i < rows->plan->whats.count; i++) {
		const char *what = rows->plan->whats.items[i].name;

		if (at == rows->all.count || rows->all.items[at]->key->what != i) {
			writer_untrusted(view->out, "", what);
			writer_text(view->out, ": none\n");
		}
		while (at < rows->all.count && rows->all.items[at]->key->what == i)
			if (write_table(view, &at))
				return -ENOMEM;
		write_gaps(view->out, what, &view->gaps[i]);
	}
	return 0;
}
