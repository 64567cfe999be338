// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/aggregate/syscall_table.h"

#include <inttypes.h>

#include "analysis/fields/tracepoint.h"
#include "base/text.h"
#include "calls/call_text.h"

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
	vec_for_each(row, &table->rows)
		histogram_deinit(&(*row)->times);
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

/* NULL when out of memory. The caller counts something in it at once. */
static struct syscall_row *row_named(struct syscall_table *table, const char *text)
{
	char name[sizeof((*table->rows.items)->name)] = "";
	struct intern_entry *entry;
	struct syscall_row *row;

	memcpy(name, text, strnlen(text, sizeof(name) - 1));
	/* An interned key follows its value, which makes the two a struct syscall_row. */
	table->memory.value_size = offsetof(struct syscall_row, name);
	entry = intern_add(&table->memory, name, sizeof(name));
	row = entry ? (struct syscall_row *)entry->value : NULL;
	return row && !syscall_row_calls(row) && vec_push(&table->rows, row) ? NULL : row;
}

static int count_exit(struct syscall_row *row, int64_t result, bool is_timed, uint64_t time_ns)
{
	row->exits++;
	if (syscall_failed(result)) {
		row->errors++;
		row->last_error = result;
	}
	return is_timed ? histogram_add(&row->times, time_ns) : 0;
}

int syscall_table_add_call(struct syscall_table *table, const struct call *call, uint64_t time_ns)
{
	struct syscall_row *row = row_named(table, call_name(call).text);

	if (!row)
		return -ENOMEM;
	/* An exit may be all that was recorded of its call. */
	row->entries += !call->has_exit || !call->has_entry;
	return call->has_exit ? count_exit(row, call_result(call), call_is_timed(call, time_ns),
					   time_ns - call->start_ns)
			      : 0;
}

static int add_end(struct syscall_table *table, const struct syscall_end *end, uint64_t time_ns)
{
	struct syscall_row *row;
	char name[32];

	if (!end->name)
		snprintf(name, sizeof(name), "syscall_%" PRId64, end->number);
	row = row_named(table, end->name ?: name);
	if (!row)
		return -ENOMEM;
	row->entries += !end->is_exit;
	return end->is_exit ? count_exit(row, end->result, end->entry,
					 end->entry ? time_ns - end->entry->time : 0)
			    : 0;
}

static int visit(void *context, UNUSED unsigned int worker, struct resolver *resolver,
		 struct trace_event *event)
{
	struct builder *builder = context;
	uint64_t time_ns = event->record->time;
	struct syscall_end end;
	int ret = syscall_log_note(builder->log, resolver, event, &end);

	if (ret <= 0 || !text_starts_with(event->record->event->name, builder->family))
		return MIN(ret, 0);
	builder->samples++;
	return end.decoded ? syscall_table_add_call(builder->table, &end.decoded->call, time_ns)
			   : add_end(builder->table, &end, time_ns);
}

static int compare_times(const void *left, const void *right)
{
	const struct syscall_row *a = *(struct syscall_row *const *)left;
	const struct syscall_row *b = *(struct syscall_row *const *)right;

	return COMPARE(b->times.sum_ns, a->times.sum_ns) ?: strcmp(a->name, b->name);
}

void syscall_table_sort_by_time(struct syscall_table *table)
{
	vec_sort(&table->rows, compare_times);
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
	struct builder builder = { .table = out, .family = HY_CALL_SYSTEM ":" };
	struct visitor visitor = {
		.is_lazy = true, .shows_progress = true, .visit = visit, .context = &builder
	};
	AUTO(tracepoints) *tracepoints = NULL;
	int ret;

	*out = (struct syscall_table){ 0 };
	analysis->selected_samples = 0;
	if (!count_events(analysis, builder.family))
		builder.family = "raw_syscalls:";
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
