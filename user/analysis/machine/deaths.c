// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/machine/deaths.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "base/units.h"
#include "perfdata/layout.h"

#define MAX_EXPLAINED 3

static int compare_rows(const void *left, const void *right)
{
	const struct thread_row *a = left, *b = right;

	return COMPARE(a->tid, b->tid) ?: COMPARE(a->start_ns, b->start_ns);
}

/*
 * Lives that overlap are the same: the table and the records read the clock at different moments.
 */
static int compare_lives(const void *left, const void *right)
{
	const struct thread_row *a = left, *b = right;

	return COMPARE(a->tid, b->tid) ?: (a->start_ns > b->end_ns) - (a->end_ns < b->start_ns);
}

int deaths_add(struct deaths *deaths, const struct thread_row *rows, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (thread_row_signal(&rows[i]) && vec_push(&deaths->rows, rows[i]))
			return -ENOMEM;
	if (count)
		vec_sort(&deaths->rows, compare_rows);
	return 0;
}

void deaths_forget(struct deaths *deaths, uint64_t before_ns)
{
	size_t kept = 0;

	vec_for_each(row, &deaths->rows)
		if (row->end_ns >= before_ns)
			deaths->rows.items[kept++] = *row;
	deaths->rows.count = kept;
}

int deaths_init(struct deaths *deaths, const struct thread_table *table)
{
	*deaths = (struct deaths){ 0 };
	return deaths_add(deaths, table->rows.items, table->rows.count);
}

void deaths_deinit(struct deaths *deaths)
{
	vec_deinit(&deaths->rows);
}

int deaths_signal(const struct deaths *deaths, uint32_t tid, uint64_t start_ns, uint64_t end_ns)
{
	const struct thread_row key = { .tid = tid, .start_ns = start_ns, .end_ns = end_ns }, *row;

	if (!deaths->rows.count)
		return 0;
	row = bsearch(&key, deaths->rows.items, deaths->rows.count, sizeof(key), compare_lives);
	return row ? thread_row_signal(row) : 0;
}

struct signal_name deaths_signal_name(int signal)
{
	struct signal_name name;

	if (sigabbrev_np(signal))
		snprintf(name.text, sizeof(name.text), "SIG%s", sigabbrev_np(signal));
	else
		snprintf(name.text, sizeof(name.text), "signal %d", signal);
	return name;
}

static bool is_ordinary(int signal)
{
	return signal == SIGHUP || signal == SIGINT || signal == SIGPIPE || signal == SIGTERM;
}

void deaths_explain(const struct deaths *deaths, const char *path, struct warnings *warnings)
{
	bool is_default = !strcmp(path, RECORDING_DEFAULT_PATH);
	const char *space = is_default ? "" : " ", *operand = is_default ? "" : path;
	size_t count = 0;

	vec_for_each(row, &deaths->rows) {
		int signal = thread_row_signal(row);

		if (row->pid != row->tid || is_ordinary(signal) || count++ >= MAX_EXPLAINED)
			continue;
		warnings_add(
			warnings,
			"process %u (%.16s) was killed by %s; for its last events: hytrace script --pid %u%s%s | tail",
			row->pid, row->comm, deaths_signal_name(signal).text, row->pid, space,
			operand);
	}
	if (count > MAX_EXPLAINED)
		warnings_add(warnings,
			     "%s processes were killed in all; for the list: hytrace info%s%s",
			     units_count(count).text, space, operand);
}
