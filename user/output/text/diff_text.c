// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/text/diff_text.h"

#include <inttypes.h>

#include "base/units.h"
#include "output/encode/colour.h"

#define COLUMNS "%10s %7s %10s %7s %11s %7s  "

static struct units_text weight_of(const struct diff_view *view, uint64_t period)
{
	return view->comparison->is_time ? units_duration(period) : units_count(period);
}

static struct units_text share_of(const struct diff_view *view, const struct amount sides[2],
				  enum side side)
{
	struct units_text out;

	snprintf(out.text, sizeof(out.text), "%.1f%%",
		 units_percent(sides[side].period, view->comparison->all[side].period));
	return out;
}

static struct units_text change_of(const struct diff_view *view, const struct amount sides[2])
{
	int64_t change = amounts_change(sides);
	struct units_text out;

	snprintf(out.text, sizeof(out.text), "%s%.30s",
		 change < 0 ? "-"
		 : change   ? "+"
			    : "",
		 weight_of(view, llabs(change)).text);
	return out;
}

static struct units_text ratio_of(const struct amount sides[2])
{
	struct units_text out = { "noise" };
	double percent = 100.0 * amounts_change(sides) / MAX(sides[BEFORE].period, 1);

	if (!amounts_differ(sides))
		return out;
	if (!sides[BEFORE].period || !sides[AFTER].period)
		snprintf(out.text, sizeof(out.text), sides[AFTER].period ? "new" : "gone");
	else if (percent >= 900)
		snprintf(out.text, sizeof(out.text), "x%.0f", percent / 100 + 1);
	else
		snprintf(out.text, sizeof(out.text), "%+.0f%%", percent);
	return out;
}

static void write_key(const struct diff_view *view, const struct change_key *key)
{
	const char *const texts[SORT_KEY_COUNT] = { [SORT_COMM] = key->comm,
						    [SORT_CONTAINER] = key->container,
						    [SORT_DSO] = key->dso,
						    [SORT_SYMBOL] = key->symbol,
						    [SORT_SRCLINE] = key->file };

	for (unsigned int i = 0; i < view->keys->count; i++) {
		writer_untrusted(view->job->out, i ? "  " : "", texts[view->keys->keys[i]] ?: "");
		if (view->keys->keys[i] == SORT_SRCLINE && key->line)
			writer_printf(view->job->out, ":%" PRIu64, key->line);
	}
}

static void write_row(const struct diff_view *view, const struct change_row *row)
{
	const struct amount *sides = change_row_amounts(view->table, row);
	struct writer *out = view->job->out;

	colour_set(out, view->colour,
		   !amounts_differ(sides)      ? COLOUR_DIM
		   : amounts_change(sides) > 0 ? COLOUR_RED
					       : COLOUR_GREEN);
	writer_printf(out, COLUMNS, weight_of(view, sides[BEFORE].period).text,
		      share_of(view, sides, BEFORE).text, weight_of(view, sides[AFTER].period).text,
		      share_of(view, sides, AFTER).text, change_of(view, sides).text,
		      ratio_of(sides).text);
	write_key(view, &row->key);
	colour_set(out, view->colour, COLOUR_OFF);
	writer_char(out, '\n');
}

static void write_side(const struct diff_view *view, enum side side,
		       const struct analysis *analysis)
{
	struct writer *out = view->job->out;

	writer_untrusted(out, side == BEFORE ? "before: " : "after:  ", analysis->recording->path);
	writer_printf(out, ", %s samples over %s\n",
		      units_count(view->comparison->all[side].samples).text,
		      units_duration(analysis_span(analysis).length_ns).text);
}

void diff_write_text(const struct diff_view *view)
{
	const struct change_table *table = view->table;
	const struct amount *all = view->comparison->all;
	struct writer *out = view->job->out;
	size_t shown = 0;

	write_side(view, BEFORE, view->job->base);
	write_side(view, AFTER, view->job->analysis);
	writer_untrusted(out, "", view->comparison->event);
	writer_printf(out, ": from %s to %s, %s (%s)\n\n", weight_of(view, all[BEFORE].period).text,
		      weight_of(view, all[AFTER].period).text, change_of(view, all).text,
		      ratio_of(all).text);
	writer_printf(out, COLUMNS, "before", "share", "after", "share",
		      table->by_total ? "total" : "self", "change");
	for (unsigned int i = 0; i < view->keys->count; i++)
		writer_printf(out, "%s%s", i ? "  " : "", sort_key_names[view->keys->keys[i]]);
	writer_char(out, '\n');
	for (; shown < MIN(table->rows.count, view->most_rows); shown++)
		write_row(view, table->rows.items[shown]);
	if (shown < table->rows.count)
		writer_printf(out, "and %s more rows; --limit 0 shows all\n",
			      units_count(table->rows.count - shown).text);
	if (table->beyond_noise)
		writer_printf(out, "%s row%s changed by more than noise\n",
			      units_count(table->beyond_noise).text,
			      table->beyond_noise == 1 ? " has" : "s have");
	else
		writer_text(out, "No row has changed by more than noise\n");
}
