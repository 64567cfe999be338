// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/export/change_table.h"

#include "base/units.h"
#include "output/encode/json.h"

void change_table_deinit(struct change_table *table)
{
	vec_deinit(&table->rows);
	intern_deinit(&table->memory);
}

static struct change_key key_of(const struct compared_stack *stack,
				const struct compared_place *place, const struct sort_keys *keys)
{
	bool has_line = sort_keys_has(keys, SORT_SRCLINE);

	return (struct change_key){
		.comm = sort_keys_has(keys, SORT_COMM) ? stack->key.comm : NULL,
		.container =
			sort_keys_has(keys, SORT_CONTAINER) ? stack->key.container ?: "-" : NULL,
		.dso = sort_keys_has(keys, SORT_DSO) ? place->object : NULL,
		.symbol = sort_keys_has(keys, SORT_SYMBOL) ? place->name : NULL,
		.file = has_line ? place->file ?: place->name : NULL,
		.line = has_line ? place->line : 0,
	};
}

static int add_stack(struct change_table *table, const struct sort_keys *keys,
		     const struct compared_stack *stack, size_t number)
{
	for (size_t i = stack->key.asker; i < compared_stack_depth(stack); i++) {
		struct change_key key = key_of(stack, stack->places[i], keys);
		struct intern_entry *entry = intern_add(&table->memory, &key, sizeof(key));
		struct change_row *row = entry ? (struct change_row *)entry->value : NULL;
		bool is_new = row && (table->by_total ? !row->last_stack
						      : i == stack->key.asker &&
								!row->self[BEFORE].samples &&
								!row->self[AFTER].samples);

		if (!row || (is_new && vec_push(&table->rows, row)))
			return -ENOMEM;
		if (i == stack->key.asker)
			amounts_add(row->self, stack->sides);
		if (row->last_stack != number)
			amounts_add(row->total, stack->sides);
		row->last_stack = number;
	}
	return 0;
}

static int compare_rows(const void *left, const void *right, void *table)
{
	const struct change_row *a = *(struct change_row *const *)left,
				*b = *(struct change_row *const *)right;
	const struct amount *of_a = change_row_amounts(table, a),
			    *of_b = change_row_amounts(table, b);

	return COMPARE(amounts_differ(of_b), amounts_differ(of_a)) ?: COMPARE(llabs(amounts_change(of_b)), llabs(amounts_change(of_a))) ?: COMPARE(b->total[AFTER].period, a->total[AFTER].period) ?: strcmp(a->key.symbol ?: "", b->key.symbol ?: "");
}

int change_table_build(const struct comparison *comparison, const struct sort_keys *keys,
		       bool by_total, struct change_table *out)
{
	*out = (struct change_table){ .by_total = by_total,
				      .memory.value_size = offsetof(struct change_row, key) };
	for (size_t i = 0; i < comparison_count(comparison); i++)
		if (add_stack(out, keys, comparison_at(comparison, i), i + 1))
			return -ENOMEM;
	if (out->rows.count)
		qsort_r(out->rows.items, out->rows.count, sizeof(void *), compare_rows, out);
	vec_for_each(row, &out->rows)
		out->beyond_noise += amounts_differ(change_row_amounts(out, *row));
	return 0;
}

/* Times have keys such as before_ns, and counts such as before_count. */
static void write_amounts(struct json *json, const struct comparison *comparison,
			  const char *prefix, const struct amount sides[2])
{
	const char *unit = comparison->is_time ? "ns" : "count";
	char key[48];

	for (int side = BEFORE; side <= AFTER; side++) {
		const char *name = side == BEFORE ? "before" : "after";

		snprintf(key, sizeof(key), "%s%s_%s", prefix, name, unit);
		json_unsigned(json, key, sides[side].period);
		snprintf(key, sizeof(key), "%s%s_percent", prefix, name);
		json_double(json, key,
			    units_percent(sides[side].period, comparison->all[side].period));
	}
	snprintf(key, sizeof(key), "%snoise_%s", prefix, unit);
	json_unsigned(json, key, amounts_noise(sides));
	snprintf(key, sizeof(key), "%swithin_noise", prefix);
	json_bool(json, key, !amounts_differ(sides));
}

static void write_key(struct json *json, const struct change_key *key)
{
	if (key->comm)
		json_string(json, "comm", key->comm);
	if (key->container)
		json_string(json, "container", key->container);
	if (key->dso)
		json_string(json, "dso", key->dso);
	if (key->symbol)
		json_string(json, "symbol", key->symbol);
	if (key->file)
		json_string(json, key->line ? "file" : "function", key->file);
	if (key->line)
		json_unsigned(json, "line", key->line);
}

void change_table_write_json(const struct change_table *table, const struct comparison *comparison,
			     size_t most_rows, struct json *json)
{
	json_string(json, "measure", comparison->event);
	write_amounts(json, comparison, "", comparison->all);
	json_begin_array(json, "rows");
	for (size_t i = 0; i < MIN(table->rows.count, most_rows); i++) {
		const struct change_row *row = table->rows.items[i];

		json_begin_object(json, NULL);
		write_key(json, &row->key);
		write_amounts(json, comparison, "", row->self);
		write_amounts(json, comparison, "total_", row->total);
		json_end_object(json);
	}
	json_end_array(json);
}
