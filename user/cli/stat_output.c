// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/stat_output.h"

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "output/encode/json.h"

/* In a longer list, such as a glob's, events that never happened are left out of the text. */
#define ZEROS_SHOWN_UP_TO 16

static bool is_scaled(const struct count *count)
{
	return count->running_ns < count->enabled_ns;
}

static void print_count(const struct event *event, const struct count *count,
			const struct stat_period *period, struct writer *out)
{
	uint64_t value = count_scaled(count);
	double seconds = (double)MAX(period->length_ns, 1) / NS_PER_SEC;

	if (event_is_clock(event))
		writer_printf(out, "%15.2f ms  %-32s %.3f CPUs", (double)value / NS_PER_MS,
			      event->name, (double)value / NS_PER_SEC / seconds);
	else if (is_scaled(count) && !count->running_ns)
		writer_printf(out, "%18s  %-32s", "not counted", event->name);
	else
		writer_printf(out, "%18s  %-32s %s/s", units_count(value).text, event->name,
			      units_count(value / seconds).text);
	if (is_scaled(count))
		writer_printf(out, "  (scaled: counted %.1f%% of the time)",
			      100.0 * count->running_ns / count->enabled_ns);
	writer_text(out, count->is_incomplete ? "  (inexact: samples were lost)\n" : "\n");
}

static void print_counts(const struct event_list *events, const struct count *counts,
			 const char *owner, const struct stat_period *period, struct writer *out)
{
	for (size_t i = 0; i < events->events.count; i++) {
		if (!counts[i].value && events->events.count > ZEROS_SHOWN_UP_TO)
			continue;
		if (period->is_interval)
			writer_printf(out, "%10.3f ", (double)period->end_ns / NS_PER_SEC);
		if (owner)
			writer_printf(out, "%-24s", owner);
		print_count(&events->events.items[i], &counts[i], period, out);
	}
}

void stat_print_text(const struct event_list *events, const struct counts *counts,
		     const struct stat_period *period, struct writer *out)
{
	vec_for_each(thread, &counts->threads) {
		char comm[TEXT_ESCAPED_SIZE(sizeof(thread->comm))], owner[sizeof(comm) + 16];

		snprintf(owner, sizeof(owner), "%s-%u",
			 text_escape(thread->comm, comm, sizeof(comm)), thread->tid);
		print_counts(events, thread->counts, owner, period, out);
	}
	print_counts(events, counts->totals, counts->threads.count ? "all" : NULL, period, out);
	if (!period->is_interval)
		writer_printf(out, "\n%s thread%s in %s\n", units_count(counts->thread_count).text,
			      units_plural(counts->thread_count),
			      units_duration(period->length_ns).text);
}

static void print_json_counts(const struct event_list *events, const struct count *counts,
			      struct json *json)
{
	json_begin_array(json, "counts");
	for (size_t i = 0; i < events->events.count; i++) {
		json_begin_object(json, NULL);
		json_string(json, "event", events->events.items[i].name);
		json_unsigned(json, "value", count_scaled(&counts[i]));
		json_string(json, "unit",
			    event_is_clock(&events->events.items[i]) ? "ns" : "count");
		json_bool(json, "scaled", is_scaled(&counts[i]));
		json_double(json, "running",
			    is_scaled(&counts[i])
				    ? (double)counts[i].running_ns / counts[i].enabled_ns
				    : 1);
		json_bool(json, "exact", !counts[i].is_incomplete && !is_scaled(&counts[i]));
		json_end_object(json);
	}
	json_end_array(json);
}

void stat_print_json(const struct event_list *events, const struct counts *counts,
		     const struct stat_period *period, struct writer *out)
{
	struct json json = { .out = out };

	json_begin_object(&json, NULL);
	json_unsigned(&json, "time_ns", period->end_ns);
	json_unsigned(&json, "elapsed_ns", period->length_ns);
	json_unsigned(&json, "thread_count", counts->thread_count);
	print_json_counts(events, counts->totals, &json);
	json_begin_array(&json, "threads");
	vec_for_each(thread, &counts->threads) {
		json_begin_object(&json, NULL);
		json_unsigned(&json, "pid", thread->pid);
		json_unsigned(&json, "tid", thread->tid);
		json_string(&json, "comm", thread->comm);
		print_json_counts(events, thread->counts, &json);
		json_end_object(&json);
	}
	json_end_array(&json);
	json_end_object(&json);
	json_end_line(&json);
}
