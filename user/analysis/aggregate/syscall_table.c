// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/aggregate/syscall_table.h"

#include <inttypes.h>

#include "analysis/fields/tracepoint.h"
#include "base/text.h"

/* Whoever names this few wants to know who makes them. */
#define FEW_EVENTS 3

struct builder {
	struct syscall_table *table;
	struct syscall_log *log;
	const char *family; /* the start of the names of the events that count */
	uint64_t samples;
};

void syscall_table_deinit(struct syscall_table *table)
{
	vec_deinit(&table->rows);
	intern_deinit(&table->memory);
}

static size_t count_events(const struct analysis *analysis, const char *family)
{
	size_t count = 0;

	vec_for_each(event, &analysis->recording->header.events.entries)
		count += text_starts_with((*event)->name, family) &&
			 analysis->index->totals.samples_by_event[(*event)->index];
	return count;
}

static struct syscall_row *row_of(struct syscall_table *table, const struct syscall_end *end)
{
	char name[sizeof((*table->rows.items)->name)] = "";
	struct intern_entry *entry;
	struct syscall_row *row;

	if (end->name)
		snprintf(name, sizeof(name), "%s", end->name);
	else
		snprintf(name, sizeof(name), "syscall_%" PRId64, end->number);
	entry = intern_add(&table->memory, name, sizeof(name));
	row = entry ? (struct syscall_row *)entry->value : NULL;
	return row && !syscall_row_calls(row) && vec_push(&table->rows, row) ? NULL : row;
}

static int visit(void *context, UNUSED unsigned int worker, struct resolver *resolver,
		 struct trace_event *event)
{
	struct builder *builder = context;
	struct syscall_row *row;
	struct syscall_end end;
	int ret = syscall_log_note(builder->log, resolver, event, &end);

	if (ret <= 0 || !text_starts_with(event->record->event->name, builder->family))
		return MIN(ret, 0);
	row = row_of(builder->table, &end);
	if (!row)
		return -ENOMEM;
	builder->samples++;
	row->entries += !end.is_exit;
	row->exits += end.is_exit;
	if (end.is_exit && syscall_failed(end.result)) {
		row->errors++;
		row->last_error = end.result;
	}
	if (end.is_exit && end.entry) {
		row->timed++;
		row->time_ns += event->record->time - end.entry->time;
	}
	return 0;
}

static int compare_rows(const void *left, const void *right)
{
	const struct syscall_row *a = *(struct syscall_row *const *)left;
	const struct syscall_row *b = *(struct syscall_row *const *)right;

	return COMPARE(syscall_row_calls(b), syscall_row_calls(a)) ?: strcmp(a->name, b->name);
}

int syscall_table_take(struct analysis *analysis, struct syscall_table *out, struct error *err)
{
	const struct header_info *header = &analysis->recording->header;
	CLEANUP(warnings_deinit) struct warnings ignored = { 0 };
	struct builder builder = { .table = out, .family = "raw_syscalls:" };
	struct visitor visitor = {
		.is_lazy = true, .shows_progress = true, .visit = visit, .context = &builder
	};
	AUTO(tracepoints) *tracepoints = NULL;
	int ret;

	/* An interned key follows its value, which makes the two a struct syscall_row. */
	*out = (struct syscall_table){ .memory.value_size = offsetof(struct syscall_row, name) };
	analysis->selected_samples = 0;
	if (!count_events(analysis, builder.family)) {
		builder.family = "syscalls:";
		if (count_events(analysis, builder.family) <= FEW_EVENTS)
			return 0;
	}
	/* Without their formats there are no rows, and the events stay in the selection. */
	if (tracepoints_new(&header->events, &header->tracing_data, false, &ignored, &tracepoints))
		return error_no_memory(err);
	builder.log = tracepoints_syscalls(tracepoints);
	ret = analysis_visit_in_order(analysis, &visitor, err);
	analysis->selected_samples = builder.samples;
	vec_sort(&out->rows, compare_rows);
	vec_for_each(event, &header->events.entries)
		if (out->rows.count && text_starts_with((*event)->name, builder.family))
			analysis->selection->events[(*event)->index] = false;
	return ret;
}
