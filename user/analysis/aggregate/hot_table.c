// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/aggregate/hot_table.h"

#include <string.h>

const char *const sort_key_names[] = { "comm",	  "pid", "tid",	      "dso", "symbol",
				       "srcline", "cpu", "container", NULL };

bool sort_keys_has(const struct sort_keys *keys, enum sort_key key)
{
	for (unsigned int i = 0; i < keys->count; i++)
		if (keys->keys[i] == key)
			return true;
	return false;
}

unsigned int sort_keys_details(const struct sort_keys *keys)
{
	static const unsigned int details[SORT_KEY_COUNT] = {
		[SORT_COMM] = PROFILE_COMM, [SORT_PID] = PROFILE_PID,
		[SORT_TID] = PROFILE_TID,   [SORT_SRCLINE] = PROFILE_ADDRESS,
		[SORT_CPU] = PROFILE_CPU,   [SORT_CONTAINER] = PROFILE_CONTAINER,
	};
	unsigned int all = 0;

	for (unsigned int i = 0; i < keys->count; i++)
		all |= details[keys->keys[i]];
	return all;
}

void hot_table_deinit(struct hot_table *table)
{
	vec_deinit(&table->rows);
	intern_deinit(&table->memory);
	intern_deinit(&table->command_periods);
}

static struct hot_key key_of(const struct profile_stack *stack, const struct sort_keys *keys,
			     const struct frame *frame, const struct function *holder)
{
	struct hot_key key = { .task = stack->key };

	key.task.command = NULL;
	if (!sort_keys_has(keys, SORT_COMM))
		memset(key.task.comm, 0, sizeof(key.task.comm));
	if (sort_keys_has(keys, SORT_DSO))
		key.dso = holder->object->name;
	if (sort_keys_has(keys, SORT_SYMBOL))
		key.symbol = holder->name;
	if (sort_keys_has(keys, SORT_SRCLINE)) {
		key.line = frame->file ? frame->line : 0;
		key.file = key.line ? frame->file : holder->name;
	}
	return key;
}

/* A pid has one row, however many programs it has run. */
static int weigh_command(struct hot_table *table, struct hot_row *row,
			 const struct profile_stack *stack)
{
	const void *key[] = { row, stack->key.command };
	struct intern_entry *entry = intern_add(&table->command_periods, key, sizeof(key));
	uint64_t *period;

	if (!entry)
		return -ENOMEM;
	period = (uint64_t *)entry->value;
	*period += stack->period;
	if (*period >= row->command_period) {
		row->command = stack->key.command;
		row->command_period = *period;
	}
	return 0;
}

static int add_stack(struct hot_table *table, const struct sort_keys *keys,
		     const struct profile_stack *stack, size_t number)
{
	size_t depth = profile_stack_depth(stack), holder = 0;

	for (size_t i = 0; i < depth; i++) {
		struct intern_entry *entry;
		struct hot_row *row;
		struct hot_key key;

		holder = MAX(holder, i);
		while (holder + 1 < depth && stack->frames[holder]->function->is_inlined)
			holder++;
		key = key_of(stack, keys, stack->frames[i], stack->frames[holder]->function);
		entry = intern_add(&table->memory, &key, sizeof(key));
		if (!entry)
			return -ENOMEM;
		row = (struct hot_row *)entry->value;
		if (!row->last_stack && vec_push(&table->rows, row))
			return -ENOMEM;
		if (!i)
			share_add(&row->self, stack);
		if (row->last_stack != number && stack->key.command &&
		    weigh_command(table, row, stack))
			return -ENOMEM;
		if (row->last_stack != number)
			share_add(&row->total, stack);
		row->last_stack = number;
		row->kind = stack->frames[i]->function->object->kind;
	}
	return 0;
}

static int compare_shares(struct share a, struct share b)
{
	return COMPARE(b.period, a.period) ?: COMPARE(b.samples, a.samples);
}

/* Only so that equal rows come out in the same order each time. */
static int compare_keys(const struct hot_key *a, const struct hot_key *b)
{
	int order = strcmp(a->symbol ?: "", b->symbol ?: "") ?: strcmp(a->dso ?: "", b->dso ?: "");

	order = order ?: strcmp(a->file ?: "", b->file ?: "") ?: COMPARE(a->line, b->line);
	order = order ?: COMPARE(a->task.pid, b->task.pid) ?: COMPARE(a->task.tid, b->task.tid);
	order = order ?: strcmp(a->task.container ?: "", b->task.container ?: "");
	return order ?: COMPARE(a->task.cpu, b->task.cpu) ?: strcmp(a->task.comm, b->task.comm);
}

static int compare_self(const void *left, const void *right)
{
	const struct hot_row *a = *(struct hot_row *const *)left,
			     *b = *(struct hot_row *const *)right;
	int order = compare_shares(a->self, b->self) ?: compare_shares(a->total, b->total);

	return order ?: compare_keys(&a->key, &b->key);
}

static int compare_total(const void *left, const void *right)
{
	const struct hot_row *a = *(struct hot_row *const *)left,
			     *b = *(struct hot_row *const *)right;

	return compare_shares(a->total, b->total) ?: compare_self(left, right);
}

int hot_table_build(const struct profile *profile, unsigned int event, const struct sort_keys *keys,
		    bool by_total, struct hot_table *out)
{
	*out = (struct hot_table){ .memory.value_size = offsetof(struct hot_row, key),
				   .command_periods.value_size = sizeof(uint64_t) };
	for (size_t i = 0; i < profile_count(profile); i++) {
		const struct profile_stack *stack = profile_at(profile, i);

		if (stack->key.event != event)
			continue;
		share_add(&out->all, stack);
		if (add_stack(out, keys, stack, i + 1))
			return -ENOMEM;
	}
	vec_sort(&out->rows, by_total ? compare_total : compare_self);
	return 0;
}
