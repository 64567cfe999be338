// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/text/latency_view.h"

#include "output/encode/json.h"

static void write_histogram(struct json *json, const struct histogram *histogram)
{
	struct histogram_bar bars[HISTOGRAM_MOST_BARS];
	unsigned int count = histogram_bars(histogram, bars);

	json_unsigned(json, "count", histogram->count);
	json_unsigned(json, "sum_ns", histogram->sum_ns);
	json_unsigned(json, "p50_ns", histogram_percentile(histogram, 50));
	json_unsigned(json, "p90_ns", histogram_percentile(histogram, 90));
	json_unsigned(json, "p99_ns", histogram_percentile(histogram, 99));
	json_unsigned(json, "max_ns", histogram->max_ns);
	json_begin_array(json, "histogram");
	for (unsigned int i = 0; i < count; i++) {
		json_begin_object(json, NULL);
		json_unsigned(json, "from_ns", bars[i].from_ns);
		json_unsigned(json, "to_ns", bars[i].to_ns);
		json_unsigned(json, "count", bars[i].count);
		json_end_object(json);
	}
	json_end_array(json);
}

static void write_lock(struct json *json, const struct latency_row *row)
{
	static const char *const ways[] = { [HY_END_UNWOKEN] = "spin",
					    [HY_END_THREAD] = "thread",
					    [HY_END_INTERRUPT] = "interrupt",
					    [HY_END_TIMEOUT] = "timeout",
					    [HY_END_SIGNAL] = "signal" };

	json_string(json, "kind", row->key->lock_kind);
	json_bool(json, "is_lock", !row->key->is_other_wait);
	json_string(json, "caller", row->key->caller);
	json_begin_array(json, "ended_by");
	vec_for_each(ending, &row->endings) {
		json_begin_object(json, NULL);
		json_string(json, "how", ways[ending->how]);
		if (ending->tid) {
			json_unsigned(json, "pid", ending->pid);
			json_unsigned(json, "tid", ending->tid);
		}
		if (*ending->comm)
			json_string(json, "comm", ending->comm);
		json_unsigned(json, "count", ending->count);
		json_unsigned(json, "sum_ns", ending->sum_ns);
		json_end_object(json);
	}
	json_end_array(json);
}

static void write_key(struct json *json, const struct latency_opts *opts, const struct row_key *key)
{
	if (key->comm)
		json_string(json, "comm", key->comm);
	if (opts->parts & (HY_BY_PID | HY_BY_TID))
		json_unsigned(json, "pid", key->pid);
	if (opts->parts & HY_BY_TID)
		json_unsigned(json, "tid", key->tid);
	if (opts->parts & HY_BY_CPU)
		json_unsigned(json, "cpu", key->cpu);
	if (opts->fields.count) {
		json_begin_object(json, "fields");
		for (size_t i = 0; i < opts->fields.count; i++) {
			json_key(json, opts->fields.items[i]);
			json_string(json, NULL, key->fields[i]);
		}
		json_end_object(json);
	}
	if (!key->stack)
		return;
	json_begin_array(json, "stack");
	for (const char *name = key->stack; *name; name += strlen(name) + 1)
		json_string(json, NULL, name);
	json_end_array(json);
}

int latency_write_json(const struct latency_view *view)
{
	const struct latency_plan *plan = view->rows->plan;
	struct json json = { .out = view->out };

	json_begin_object(&json, NULL);
	json_unsigned(&json, "end_ns", view->end_ns);
	json_unsigned(&json, "length_ns", view->length_ns);
	json_begin_array(&json, "rows");
	vec_for_each(row, &view->rows->all) {
		json_begin_object(&json, NULL);
		json_string(&json, "name", (*row)->key->name);
		json_string(&json, "what", plan->whats.items[(*row)->key->what].name);
		write_key(&json, view->rows->opts, (*row)->key);
		if ((*row)->key->lock_kind)
			write_lock(&json, *row);
		write_histogram(&json, &(*row)->histogram);
		json_end_object(&json);
	}
	json_end_array(&json);
	json_begin_array(&json, "uncounted");
	for (size_t i = 0; i < plan->whats.count; i++) {
		const struct latency_gaps *gaps = &view->gaps[i];

		json_begin_object(&json, NULL);
		json_string(&json, "what", plan->whats.items[i].name);
		json_unsigned(&json, "lost", gaps->dropped + gaps->missed);
		json_unsigned(&json, "never_ended", gaps->cut_off);
		json_unsigned(&json, "open", gaps->open);
		json_unsigned(&json, "oldest_open_ns", gaps->oldest_open_ns);
		json_end_object(&json);
	}
	json_end_array(&json);
	json_end_object(&json);
	json_end_line(&json);
	return 0;
}
