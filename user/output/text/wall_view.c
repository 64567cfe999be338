// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/text/wall_view.h"

#include "base/units.h"

static bool is_shown(const struct report *report, size_t index, uint64_t ns)
{
	const struct report_opts *opts = report->opts;

	return (!opts->row_limit || index < opts->row_limit) &&
	       units_percent(ns, wall_total_ns(report->wall)) >= opts->min_percent;
}

size_t wall_view_thread_count(const struct report *report)
{
	const struct wall *wall = report->wall;
	size_t count = 0;

	while (count < wall->threads.count - (report->opts->shows_idle ? 0 : wall->idle_threads) &&
	       is_shown(report, count,
			wall_times_sum(wall->threads.items[count]->times) +
				wall->threads.items[count]->unaccounted.ns))
		count++;
	return count;
}

size_t wall_view_stack_count(const struct report *report)
{
	const struct wall *wall = report->wall;
	size_t count = 0;

	while (count < wall->stacks.count - (report->opts->shows_idle ? 0 : wall->idle_stacks) &&
	       is_shown(report, count, wall_times_sum(wall->stacks.items[count]->times)))
		count++;
	return count;
}
