// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * One page with a timeline, a flame graph and a table. Samples go out as they are read, so memory
 * follows the threads and the distinct stacks. web/trace.js reads what is written here.
 */
#include "analysis/fields/wait.h"
#include "base/clock.h"
#include "output/web/flame_tree.h"
#include "output/web/lanes.h"
#include "output/export/measure.h"
#include "output/web/page.h"

/*
 * Each record is a tag, the microseconds since the last record and a lane. A loss then has its
 * count. A sample has its node; its period, if that is a time or varies; and if it is off-CPU, the
 * runnable part of the period and whether it is a sum.
 */
enum {
	TAG_END,
	TAG_LOSS,
	TAG_FIRST_EVENT
};

struct page {
	const struct export_job *job;
	struct packed *packed;
	struct flame_tree tree;
	struct lanes lanes;
	uint64_t records, last_us;
};

static void page_deinit(struct page *page)
{
	packed_free(page->packed);
	flame_tree_deinit(&page->tree);
	lanes_deinit(&page->lanes);
}

static bool packs_period(const struct analysis *analysis, const struct attr_entry *event)
{
	return attr_entry_counts_time(event) || measure_unit_of(analysis, event) != MEASURE_SAMPLES;
}

static int pack_start(struct page *page, unsigned int tag, const struct trace_event *event)
{
	const struct lane *lane = lanes_use(&page->lanes, event);
	uint64_t time_us = event->record->time / NS_PER_US;

	if (!lane)
		return -ENOMEM;
	packed_unsigned(page->packed, tag);
	packed_signed(page->packed, time_us - page->last_us);
	packed_unsigned(page->packed, lane->row.serial);
	page->last_us = time_us;
	page->records++;
	return 0;
}

static int pack_sample(struct page *page, const struct trace_event *event)
{
	const struct decoded_record *record = event->record;
	struct flame_node *node = flame_tree_thread(&page->tree, event->comm);

	for (size_t i = event->depth; i--;)
		node = flame_tree_call(&page->tree, node, event->stack[i].frame->function);
	if (record->event->is_off_cpu)
		node = flame_tree_wait(&page->tree, node);
	if (!node || pack_start(page, TAG_FIRST_EVENT + record->event->index, event))
		return -ENOMEM;
	packed_unsigned(page->packed, node->number);
	if (packs_period(page->job->analysis, record->event))
		packed_unsigned(page->packed, record->period);
	if (record->event->is_off_cpu) {
		struct wait wait = wake_log_wait(&(struct wake_log){ 0 }, record);

		packed_unsigned(page->packed, wait.runnable_ns);
		packed_unsigned(page->packed, wait.is_summed);
	}
	return 0;
}

static int visit(void *context, UNUSED unsigned int worker, UNUSED struct resolver *resolver,
		 struct trace_event *event)
{
	struct page *page = context;

	if (event->kind == TRACE_SAMPLE)
		return pack_sample(page, event) ?: page->job->out->error;
	if (event->kind != TRACE_LOST || !event->record->lost)
		return 0;
	if (pack_start(page, TAG_LOSS, event))
		return -ENOMEM;
	packed_unsigned(page->packed, event->record->lost);
	return 0;
}

static int write_records(struct page *page, struct error *err)
{
	struct visitor visitor = {
		.resolve = page->job->resolve,
		.shows_progress = true,
		.visit = visit,
		.context = page,
	};
	int ret;

	writer_text(page->job->out, "<script id=\"packed\" type=\"text/plain\">\n");
	ret = analysis_visit_in_order(page->job->analysis, &visitor, err);
	if (ret)
		return ret;
	packed_unsigned(page->packed, TAG_END);
	flame_tree_pack(&page->tree, page->packed);
	if (packed_finish(page->packed))
		return error_no_memory(err);
	writer_text(page->job->out, "</script>\n");
	return 0;
}

static const char *role_of(const struct analysis *analysis, const struct attr_entry *entry)
{
	struct wall_events wall = measure_wall_events(analysis);

	if (entry->is_off_cpu)
		return "wait";
	if (entry == wall.clock)
		return "clock";
	/*
	 * A wake-up's stack is often not that of the thread that it is filed under, so it is drawn
	 * only on request.
	 */
	return event_is_waker(entry) && !analysis->selection->event_names.count ? "wake" : "hit";
}

static void write_events(const struct analysis *analysis, struct json *json)
{
	json_begin_array(json, "events");
	vec_for_each(entry, &analysis->recording->header.events.entries) {
		json_begin_object(json, NULL);
		json_string(json, "name", (*entry)->name);
		json_string(json, "role", role_of(analysis, *entry));
		json_bool(json, "hasPeriods", packs_period(analysis, *entry));
		json_unsigned(json, "unit", measure_unit_of(analysis, *entry));
		json_end_object(json);
	}
	json_end_array(json);
}

static void write_span(const struct page *page, struct json *json)
{
	const struct analysis *analysis = page->job->analysis;
	const struct manifest *manifest = &analysis->recording->manifest;
	const struct record_totals *totals = &analysis->index->totals;
	uint64_t start_ns = totals->samples ? totals->first_ns : manifest->end_ns;
	uint64_t end_ns = MAX(manifest->end_ns, totals->last_ns);

	vec_for_each(lane, &page->lanes.all)
		start_ns = MIN(start_ns, (*lane)->row.start_ns ?: start_ns);
	json_unsigned(json, "start", MAX(start_ns, analysis->selection->from_ns));
	json_unsigned(json, "end", MIN(end_ns, analysis->selection->to_ns));
}

static int write_facts(const struct page *page, const struct warnings *warnings)
{
	const struct analysis *analysis = page->job->analysis;
	struct json json = { .out = page->job->out };

	writer_text(json.out, "<script id=\"facts\" type=\"application/json\">");
	json_begin_object(&json, NULL);
	json_string(&json, "subject", page_subject(analysis));
	json_unsigned(&json, "records", page->records);
	json_unsigned(&json, "recorded", analysis->index->totals.samples);
	json_unsigned(&json, "lost", analysis->index->totals.lost);
	json_bool(&json, "opensOnWall", page->job->is_wall);
	write_span(page, &json);
	write_events(analysis, &json);
	json_begin_array(&json, "warnings");
	vec_for_each(warning, warnings)
		json_string(&json, NULL, *warning);
	json_end_array(&json);
	if (lanes_write(&page->lanes, &json, "threads"))
		return -ENOMEM;
	json_end_object(&json);
	writer_text(json.out, "</script>\n");
	return 0;
}

static void write_head(const struct export_job *job)
{
	writer_text(job->out,
		    "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
		    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
		    "script-src 'unsafe-inline'; style-src 'unsafe-inline'\">\n"
		    "<meta name=\"viewport\" content=\"width=device-width\">\n<title>");
	page_text(job->out, page_subject(job->analysis));
	writer_text(job->out, "</title>\n<style>\n");
	writer_text(job->out, page_html_style);
	writer_text(job->out, "</style>\n");
	writer_text(job->out, page_html_body);
}

static int write_html(const struct export_job *job, struct error *err)
{
	CLEANUP(page_deinit) struct page page = { .job = job };
	int ret = job->is_wall ? measure_check_wall(job->analysis, err) : 0;

	if (ret)
		return ret;
	if (packed_new(job->out, &page.packed) || flame_tree_init(&page.tree) ||
	    lanes_init(&page.lanes, job->analysis))
		return error_no_memory(err);
	write_head(job);
	ret = write_records(&page, err);
	if (ret)
		return ret;
	analysis_explain(job->analysis);
	if (write_facts(&page, &job->analysis->warnings))
		return error_no_memory(err);
	writer_text(job->out, "<script>\n");
	writer_text(job->out, page_html_script);
	writer_text(job->out, "</script>\n</html>\n");
	return 0;
}

const struct export_format html_format = {
	.name = "html",
	.takes_wall = true,
	.shows_warnings = true,
	.write = write_html,
};
