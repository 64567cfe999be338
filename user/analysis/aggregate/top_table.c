// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/aggregate/top_table.h"

#include <string.h>

void top_table_deinit(struct top_table *table)
{
	vec_deinit(&table->functions);
	vec_deinit(&table->threads);
	intern_deinit(&table->function_memory);
	intern_deinit(&table->thread_memory);
	*table = (struct top_table){ 0 };
}

static int add_threads(struct top_table *table, const struct top_slice *slice, uint64_t since_ns)
{
	vec_for_each(thread, &slice->threads) {
		struct intern_entry *entry =
			intern_add(&table->thread_memory, &thread->id, sizeof(thread->id));
		struct top_thread_row *row;

		if (!entry)
			return -ENOMEM;
		row = (struct top_thread_row *)entry->value;
		row->thread = *thread;
		row->is_new = thread->start_ns >= since_ns;
	}
	return 0;
}

static int add_function_cell(struct top_table *table, const struct top_slice *slice,
			     const struct top_cell *cell)
{
	const struct intern_entry *name = cell->key.function;
	struct intern_entry *entry = intern_add(
		&table->function_memory, intern_key(&slice->functions, name), name->key_size);
	const struct top_function *function;
	struct top_function_row *row;

	if (!entry)
		return -ENOMEM;
	function = intern_key(&table->function_memory, entry);
	row = (struct top_function_row *)entry->value;
	row->kind = function->kind;
	row->object = function->text;
	row->name = function->text + strlen(function->text) + 1;
	row->samples += cell->samples;
	row->self += cell->self;
	row->total += cell->total;
	return 0;
}

static void add_thread_cell(struct top_table *table, const struct top_cell *cell)
{
	struct intern_entry *entry =
		intern_find(&table->thread_memory, &cell->key.thread, sizeof(cell->key.thread));

	if (!cell->key.thread) {
		table->samples += cell->samples;
		table->weight += cell->self;
	} else if (entry) {
		((struct top_thread_row *)entry->value)->samples += cell->samples;
		((struct top_thread_row *)entry->value)->weight += cell->self;
	}
}

static int add_cells(struct top_table *table, const struct top_slice *slice,
		     const struct top_query *query)
{
	vec_for_each(entry, &slice->cells.entries) {
		const struct top_cell *cell = (const struct top_cell *)(*entry)->value;

		if (cell->key.event != query->event)
			continue;
		if (!cell->key.function)
			add_thread_cell(table, cell);
		if (cell->key.thread != query->thread)
			continue;
		if (!cell->key.function)
			table->function_weight += cell->self;
		else if (add_function_cell(table, slice, cell))
			return -ENOMEM;
	}
	return 0;
}

static int compare_functions(const void *left, const void *right, void *query)
{
	const struct top_function_row *a = *(struct top_function_row *const *)left,
				      *b = *(struct top_function_row *const *)right;
	const int firsts[TOP_FUNCTION_ORDERS] = {
		[TOP_BY_TOTAL] = COMPARE(b->total, a->total),
		[TOP_BY_FUNCTION] = strcmp(a->name, b->name),
		[TOP_BY_OBJECT] = strcmp(a->object, b->object),
	};
	int order = firsts[((const struct top_query *)query)->function_order];

	order = order ?: COMPARE(b->self, a->self);
	order = order ?: firsts[TOP_BY_TOTAL];
	order = order ?: firsts[TOP_BY_FUNCTION];
	return order ?: firsts[TOP_BY_OBJECT];
}

static int compare_threads(const void *left, const void *right, void *query)
{
	const struct top_thread_row *a = *(struct top_thread_row *const *)left,
				    *b = *(struct top_thread_row *const *)right;
	const int firsts[TOP_THREAD_ORDERS] = {
		[TOP_BY_AGE] = COMPARE(b->thread.start_ns, a->thread.start_ns),
		[TOP_BY_TID] = COMPARE(a->thread.tid, b->thread.tid),
		[TOP_BY_COMM] = strcmp(a->thread.comm, b->thread.comm),
	};
	int order = firsts[((const struct top_query *)query)->thread_order];

	order = order ?: COMPARE(b->weight, a->weight);
	order = order ?: COMPARE(!!a->thread.end_ns, !!b->thread.end_ns);
	order = order ?: firsts[TOP_BY_AGE];
	return order ?: firsts[TOP_BY_TID];
}

static bool thread_matches(const struct top_thread *thread, const char *filter)
{
	char ids[32];

	if (strcasestr(thread->comm, filter) || strcasestr(thread->command, filter))
		return true;
	snprintf(ids, sizeof(ids), "%u %u", thread->pid, thread->tid);
	return strstr(ids, filter);
}

static int list_rows(struct top_table *table, const struct top_query *query)
{
	vec_for_each(entry, &table->function_memory.entries) {
		struct top_function_row *row = (struct top_function_row *)(*entry)->value;

		if ((strcasestr(row->name, query->function_filter) ||
		     strcasestr(row->object, query->function_filter)) &&
		    vec_push(&table->functions, row))
			return -ENOMEM;
	}
	vec_for_each(entry, &table->thread_memory.entries) {
		struct top_thread_row *row = (struct top_thread_row *)(*entry)->value;

		if (thread_matches(&row->thread, query->thread_filter) &&
		    vec_push(&table->threads, row))
			return -ENOMEM;
	}
	if (table->functions.count)
		qsort_r(table->functions.items, table->functions.count, sizeof(void *),
			compare_functions, (void *)query);
	if (table->threads.count)
		qsort_r(table->threads.items, table->threads.count, sizeof(void *), compare_threads,
			(void *)query);
	return 0;
}

int top_table_build(struct top_slice *const *slices, size_t count, const struct top_query *query,
		    struct top_table *out)
{
	top_table_deinit(out);
	out->function_memory.value_size = sizeof(struct top_function_row);
	out->thread_memory.value_size = sizeof(struct top_thread_row);
	for (size_t i = 0; i < count; i++) {
		const struct top_slice *slice = slices[i];

		if (add_threads(out, slice, slices[0]->start_ns) || add_cells(out, slice, query))
			return -ENOMEM;
		out->span_ns += slice->end_ns - slice->start_ns;
		out->live_threads = slice->live_threads;
		out->births += slice->births;
		out->exits += slice->exits;
		out->is_partial |= slice->is_partial;
	}
	return list_rows(out, query);
}
