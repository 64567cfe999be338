// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/analysis.h"

#include "analysis/chunk_read.h"
#include "analysis/merge.h"
#include "base/progress.h"
#include "base/units.h"
#include "perfdata/thread_table.h"
#include "symbols/debuginfod.h"

/* Fewer stacks than this say nothing about a program. */
#define MIN_STACKS_TO_JUDGE 10

struct worker {
	struct resolver *resolver;
	struct chunk_reader reader;
	uint64_t selected_samples;
	uint64_t bytes[CHUNK_MAX_SIZE / 8];
};

struct visit {
	struct analysis *analysis;
	const struct visitor *visitor;
	struct progress progress;
	struct worker *workers[PARALLEL_MAX_WORKERS];
};

void analysis_free(struct analysis *analysis)
{
	if (!analysis)
		return;
	machine_free(analysis->machine);
	chunk_index_free(analysis->index);
	recording_free(analysis->recording);
	warnings_deinit(&analysis->warnings);
	free(analysis);
}

static int build_machine(struct analysis *analysis, const struct symbol_opts *symbols)
{
	if (machine_new(analysis->recording, symbols, &analysis->machine))
		return -ENOMEM;
	vec_for_each(side, &analysis->index->side_records) {
		struct decoded_record record;

		if (!decode_record(&analysis->recording->header.events, side->header, &record) &&
		    machine_apply(analysis->machine, &record))
			return -ENOMEM;
	}
	chunk_index_drop_side_records(analysis->index);
	return 0;
}

static void note_loss(struct analysis *analysis)
{
	struct record_totals *totals = &analysis->index->totals;

	if (totals->lost)
		warnings_add(&analysis->warnings, "%s samples were lost (%.1f%% of all); %s",
			     units_count(totals->lost).text,
			     100.0 * totals->lost / ((double)totals->lost + totals->samples),
			     manifest_remedy_for_samples(&analysis->recording->manifest));
	if (totals->throttles)
		warnings_add(&analysis->warnings,
			     "the kernel throttled sampling %s times; record with a lower -F",
			     units_count(totals->throttles).text);
}

/* The thread table also knows of losses for which no record could be written. */
static void count_table_loss(struct analysis *analysis)
{
	CLEANUP(thread_table_deinit) struct thread_table table = { 0 };
	const struct recording *recording = analysis->recording;
	uint64_t lost = recording->manifest.lost_unplaced;
	struct error ignored;

	if (recording->is_hytrace)
		thread_table_read(recording->dir_fd, recording->path, &table, &ignored);
	vec_for_each(row, &table.rows)
		lost += row->lost;
	analysis->index->totals.lost = MAX(analysis->index->totals.lost, lost);
}

int analysis_open(const char *path, const struct symbol_opts *symbols, struct selection *selection,
		  struct analysis **out, struct error *err)
{
	AUTO(analysis) *analysis = calloc(1, sizeof(*analysis));
	const struct record_totals *totals;
	int ret;

	if (!analysis)
		return error_no_memory(err);
	analysis->selection = selection;
	ret = symbols->debuginfod ? debuginfod_check(err) : 0;
	ret = ret ?: recording_open(path, &analysis->warnings, &analysis->recording, err);
	ret = ret
		      ?: chunk_index_new(analysis->recording, &analysis->warnings, &analysis->index,
					 err);
	if (ret)
		return ret;
	totals = &analysis->index->totals;
	ret = selection_bind(selection, &analysis->recording->header.events, totals->first_ns,
			     totals->last_ns, err);
	if (ret)
		return ret;
	if (build_machine(analysis, symbols))
		return error_no_memory(err);
	count_table_loss(analysis);
	note_loss(analysis);
	*out = TAKE(analysis);
	return 0;
}

/* NULL when out of memory. */
static struct worker *worker_of(struct visit *visit, unsigned int number)
{
	struct resolver_opts opts = visit->visitor->resolve;
	struct worker *worker = visit->workers[number];

	if (worker)
		return worker;
	worker = calloc(1, sizeof(*worker));
	opts.arch = visit->analysis->recording->header.arch;
	if (!worker || resolver_new(visit->analysis->machine, &opts, &worker->resolver)) {
		free(worker);
		return NULL;
	}
	worker->reader.index = visit->analysis->index;
	visit->workers[number] = worker;
	return worker;
}

static void end_visit(struct visit *visit)
{
	struct analysis *analysis = visit->analysis;

	progress_deinit(&visit->progress);
	analysis->selected_samples = 0;
	analysis->tally = (struct stack_tally){ 0 };
	for (size_t i = 0; i < ARRAY_SIZE(visit->workers); i++) {
		struct worker *worker = visit->workers[i];
		const struct stack_tally *tally;

		if (!worker)
			continue;
		tally = resolver_tally(worker->resolver);
		analysis->selected_samples += worker->selected_samples;
		analysis->tally.by_frame_pointer += tally->by_frame_pointer;
		analysis->tally.cut_short += tally->cut_short;
		analysis->tally.by_dwarf += tally->by_dwarf;
		analysis->tally.out_of_stack += tally->out_of_stack;
		resolver_free(worker->resolver);
		chunk_reader_deinit(&worker->reader);
		free(worker);
	}
}

static int visit_record(struct visit *visit, unsigned int number,
			const struct decoded_record *record, struct error *err)
{
	const struct visitor *visitor = visit->visitor;
	struct worker *worker = visit->workers[number];
	struct trace_event event;
	int ret = 0;

	resolver_describe(worker->resolver, record, &event);
	if (!selection_matches(visit->analysis->selection, &event)) {
		ret = visitor->skip ? visitor->skip(visitor->context, worker->resolver, &event) : 0;
	} else {
		if (event.kind == TRACE_SAMPLE) {
			worker->selected_samples++;
			ret = visitor->is_lazy ? 0 : resolver_stack(worker->resolver, &event);
		}
		ret = ret ?: visitor->visit(visitor->context, number, worker->resolver, &event);
	}
	return ret ? error_sys(err, ret, "cannot go through %s", visit->analysis->recording->path)
		   : 0;
}

static int visit_chunk(void *context, unsigned int number, size_t job, struct error *err)
{
	struct visit *visit = context;
	const struct selection *selection = visit->analysis->selection;
	const struct chunk *chunk = &visit->analysis->index->chunks.items[job];
	struct worker *worker = worker_of(visit, number);
	int ret;

	if (!worker)
		return error_no_memory(err);
	progress_add(&visit->progress, 1);
	if (chunk->last_ns < selection->from_ns || chunk->first_ns > selection->to_ns)
		return 0;
	ret = chunk_reader_load(&worker->reader, chunk, worker->bytes, err);
	for (uint32_t at = 0; !ret && at < chunk->size;) {
		struct decoded_record record;

		ret = chunk_reader_decode(&worker->reader, chunk, worker->bytes, &at, &record, err);
		if (!ret && record.header->type == PERF_RECORD_SAMPLE)
			ret = visit_record(visit, number, &record, err);
	}
	return ret;
}

int analysis_visit_samples(struct analysis *analysis, const struct visitor *visitor,
			   struct error *err)
{
	CLEANUP(end_visit) struct visit visit = { .analysis = analysis, .visitor = visitor };
	size_t count = analysis->index->chunks.count;

	progress_init(&visit.progress, visitor->shows_progress ? "reading" : NULL, count);
	return parallel_run(parallel_workers(), count, visit_chunk, &visit, err);
}

int analysis_visit_in_order(struct analysis *analysis, const struct visitor *visitor,
			    struct error *err)
{
	CLEANUP(end_visit) struct visit visit = { .analysis = analysis, .visitor = visitor };
	struct merge_opts opts = { analysis->selection->from_ns, analysis->selection->to_ns,
				   visitor->shows_progress ? "reading" : NULL };
	AUTO(merge) *merge = NULL;
	struct decoded_record record;
	int ret;

	if (!worker_of(&visit, 0) || merge_new(analysis->index, &opts, &merge))
		return error_no_memory(err);
	while ((ret = merge_next(merge, &record, err)) > 0) {
		if (record.callchain && merge_peek(merge))
			resolver_expect(visit.workers[0]->resolver, merge_peek(merge));
		ret = visit_record(&visit, 0, &record, err);
		if (ret)
			return ret;
	}
	if (merge_gave_up_order(merge))
		warnings_add(
			&analysis->warnings,
			"more than %s of records overlap in time, so some events are out of order",
			units_size(MERGE_MAX_BYTES).text);
	return ret;
}

void analysis_explain(struct analysis *analysis)
{
	const struct stack_tally *tally = &analysis->tally;
	struct warnings *warnings = &analysis->warnings;

	if (!analysis->index->totals.samples)
		warnings_add(warnings, "%s has no samples", analysis->recording->path);
	else if (!analysis->selected_samples)
		warnings_add(warnings, "the selection matches none of the %s samples",
			     units_count(analysis->index->totals.samples).text);
	code_table_explain(machine_code(analysis->machine), warnings);
	if (tally->by_frame_pointer >= MIN_STACKS_TO_JUDGE &&
	    tally->cut_short > tally->by_frame_pointer / 2)
		warnings_add(
			warnings,
			"%.0f%% of user stacks are cut short by code without frame pointers; record with --call-graph dwarf",
			100.0 * tally->cut_short / tally->by_frame_pointer);
	if (tally->by_dwarf >= MIN_STACKS_TO_JUDGE && tally->out_of_stack > tally->by_dwarf / 10)
		warnings_add(
			warnings,
			"%.0f%% of user stacks are deeper than what was copied; record with a larger SIZE in --call-graph dwarf,SIZE",
			100.0 * tally->out_of_stack / tally->by_dwarf);
}
