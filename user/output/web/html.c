// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * One page with a timeline, a flame graph and a table. Samples go out as they are read, so memory
 * follows the threads and the distinct stacks. web/trace.js reads what is written here.
 */
#include "analysis/fields/tracepoint.h"
#include "analysis/fields/wait_place.h"
#include "base/clock.h"
#include "output/web/change_graph.h"
#include "output/web/flame_tree.h"
#include "output/web/lanes.h"
#include "output/export/measure.h"
#include "output/web/page.h"

/*
 * Each record is a tag, the microseconds since the last record and a lane. A loss then has its
 * count. A sample has its node, and its period if that is a time or varies. A wait has more: see
 * pack_wait().
 */
enum {
	TAG_END,
	TAG_LOSS,
	TAG_FIRST_EVENT
};

/* As in web/waits.js. */
enum {
	BY_NOBODY,
	BY_INTERRUPT,
	BY_TRACED_THREAD,
	BY_OUTSIDER
};

struct page {
	const struct export_job *job;
	struct packed *packed;
	struct flame_tree tree;
	struct lanes lanes;
	struct tracepoints *tracepoints;
	uint64_t records, last_us;
};

static void page_deinit(struct page *page)
{
	packed_free(page->packed);
	flame_tree_deinit(&page->tree);
	lanes_deinit(&page->lanes);
	tracepoints_free(page->tracepoints);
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

static int pack_waker(struct page *page, const struct wake *wake)
{
	struct flame_node *node;

	packed_unsigned(page->packed, !wake			      ? BY_NOBODY
				      : wake->kind == WAKER_INTERRUPT ? BY_INTERRUPT
				      : wake->in_target		      ? BY_TRACED_THREAD
								      : BY_OUTSIDER);
	if (!wake)
		return 0;
	node = flame_tree_thread(&page->tree, wake->comm);
	for (size_t i = wake->stack->depth; i--;)
		node = flame_tree_call(&page->tree, node, wake->stack->functions[i]);
	packed_unsigned(page->packed, wake->tid);
	packed_unsigned(page->packed, node ? node->number : 0);
	return node ? 0 : -ENOMEM;
}

/* Its end is exact, so that it is cut as --time would cut it. */
static int pack_wait(struct page *page, const struct trace_event *event,
		     const struct flame_node *node)
{
	struct wait wait = wake_log_wait(tracepoints_wakes(page->tracepoints), event->record);

	for (size_t above = wait_asker(event->stack, event->depth) + 1; above--;)
		node = node->parent;
	packed_unsigned(page->packed, event->record->time % NS_PER_US);
	packed_unsigned(page->packed, wait.runnable_ns);
	packed_unsigned(page->packed, (wait.is_summed || !wait.is_split) | wait.is_throttled << 1);
	packed_unsigned(page->packed, node->number);
	return pack_waker(page, wait.wake);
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
	return record->event->is_off_cpu ? pack_wait(page, event, node) : 0;
}

/* A waker may be a thread that is not selected. */
static int note_wake(void *context, struct resolver *resolver, struct trace_event *event)
{
	const struct wake *ignored;

	return wake_log_note(tracepoints_wakes(((struct page *)context)->tracepoints), resolver,
			     event, &ignored);
}

static int visit(void *context, UNUSED unsigned int worker, struct resolver *resolver,
		 struct trace_event *event)
{
	struct page *page = context;

	if (note_wake(page, resolver, event))
		return -ENOMEM;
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
		.skip = note_wake,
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
	/* In nanoseconds, a time of over 104 days does not fit a JavaScript number. */
	start_ns = MAX(start_ns, analysis->selection->from_ns) / NS_PER_US * NS_PER_US;
	json_unsigned(json, "startUs", start_ns / NS_PER_US);
	json_unsigned(json, "start", start_ns);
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

static int write_html(const struct export_job *job, struct error *err)
{
	CLEANUP(page_deinit) struct page page = { .job = job };
	const struct header_info *header = &job->analysis->recording->header;
	CLEANUP(warnings_deinit) struct warnings ignored = { 0 };
	int ret = job->is_wall ? measure_check_wall(job->analysis, err) : 0;

	if (ret)
		return ret;
	if (packed_new(job->out, &page.packed) || flame_tree_init(&page.tree) ||
	    lanes_init(&page.lanes, job->analysis) ||
	    tracepoints_new(&header->events, &header->tracing_data, false, &ignored,
			    &page.tracepoints))
		return error_no_memory(err);
	page_begin_html(job->out, page_subject(job->analysis), page_html_body);
	ret = write_records(&page, err);
	if (ret)
		return ret;
	analysis_explain(job->analysis);
	if (write_facts(&page, &job->analysis->warnings))
		return error_no_memory(err);
	page_end_html(job->out, page_html_script);
	return 0;
}

const struct export_format html_format = {
	.name = "html",
	.takes_wall = true,
	.shows_warnings = true,
	.write = write_html,
	.write_change = change_graph_write_page,
};
