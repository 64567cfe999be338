// SPDX-License-Identifier: GPL-2.0-or-later
/* The two ways through the events of an analysis. */
#include "analysis/stream/analysis.h"
#include "analysis/stream/chunk_read.h"
#include "analysis/stream/merge.h"
#include "analysis/stream/wait_clip.h"
#include "base/progress.h"
#include "base/units.h"

struct worker {
	struct resolver *resolver;
	struct chunk_reader reader;
	struct wait_clip clip;
	uint64_t selected_samples, in_interrupts;
	uint64_t bytes[CHUNK_MAX_SIZE / 8];
};

struct visit {
	struct analysis *analysis;
	const struct visitor *visitor;
	struct progress progress;
	struct worker *workers[PARALLEL_MAX_WORKERS];
};

/* NULL when out of memory. */
static struct worker *worker_of(struct visit *visit, unsigned int number)
{
	struct resolver_opts opts = visit->visitor->resolve;
	struct worker *worker = visit->workers[number];

	if (worker)
		return worker;
	worker = calloc(1, sizeof(*worker));
	opts.arch = visit->analysis->recording->header.arch;
	opts.start_ns = visit->analysis->recording->manifest.start_ns;
	opts.counts_endings = true;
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
	analysis->selected_samples = analysis->in_interrupts = 0;
	analysis->tally = (struct stack_tally){ 0 };
	for (size_t i = 0; i < ARRAY_SIZE(visit->workers); i++) {
		struct worker *worker = visit->workers[i];

		if (!worker)
			continue;
		analysis->selected_samples += worker->selected_samples;
		analysis->in_interrupts += worker->in_interrupts;
		stack_tally_add(&analysis->tally, resolver_tally(worker->resolver));
		if (ending_tally_add(&analysis->endings, resolver_endings(worker->resolver)))
			warnings_add(
				&analysis->warnings,
				"out of memory, so not all files in which stacks are cut are named");
		resolver_free(worker->resolver);
		chunk_reader_deinit(&worker->reader);
		wait_clip_deinit(&worker->clip);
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

	if (unlikely(record->event->is_off_cpu) &&
	    !(record = wait_clip_apply(&worker->clip, visit->analysis, record)))
		return error_no_memory(err);
	resolver_describe(worker->resolver, record, &event);
	if (!selection_matches(visit->analysis->selection, &event)) {
		ret = visitor->skip ? visitor->skip(visitor->context, worker->resolver, &event) : 0;
	} else {
		if (event.kind == TRACE_SAMPLE) {
			worker->selected_samples++;
			worker->in_interrupts += !!decoded_interrupt(record);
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
	if (chunk->last_ns < selection->from_ns ||
	    chunk->first_ns > wait_clip_horizon(visit->analysis))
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
	struct merge_opts opts = { analysis->selection->from_ns, wait_clip_horizon(analysis),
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
