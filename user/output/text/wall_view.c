// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/text/wall_view.h"

#include "base/units.h"

static bool is_shown(const struct report *report, size_t index, struct wall_times times)
{
	const struct report_opts *opts = report->opts;

	return (!opts->row_limit || index < opts->row_limit) &&
	       units_percent(wall_times_sum(times), wall_times_sum(report->wall->all)) >=
		       opts->min_percent;
}

size_t wall_view_thread_count(const struct report *report)
{
	const struct wall *wall = report->wall;
	size_t count = 0;

	while (count < wall->threads.count &&
	       is_shown(report, count, wall->threads.items[count]->times))
		count++;
	return count;
}

size_t wall_view_stack_count(const struct report *report)
{
	const struct wall *wall = report->wall;
	size_t count = 0;

	while (count < wall->stacks.count &&
	       is_shown(report, count, wall->stacks.items[count]->times))
		count++;
	return count;
}
