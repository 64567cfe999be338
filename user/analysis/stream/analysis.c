// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/stream/analysis.h"

#include <string.h>

#include "analysis/stream/restate.h"
#include "base/units.h"
#include "perfdata/shortfall.h"
#include "symbols/debuginfod.h"

void analysis_free(struct analysis *analysis)
{
	if (!analysis)
		return;
	machine_free(analysis->machine);
	chunk_index_free(analysis->index);
	recording_free(analysis->recording);
	recording_input_free(analysis->own_input);
	ending_tally_deinit(&analysis->endings);
	deaths_deinit(&analysis->deaths);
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
	if (machine_has_long_lines(analysis->machine))
		warnings_add(
			&analysis->warnings,
			"%s has long lines of forks with many maps, so naming its code may be slow",
			analysis->recording->path);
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

/* A flight recorder keeps each thread's last events for longer than the window that all cover. */
static void note_window(struct analysis *analysis)
{
	const struct manifest_window *window = &analysis->recording->manifest.window;
	const struct selection *selection = analysis->selection;
	unsigned long long seconds = window->start_ns / NS_PER_SEC;
	unsigned long long micros = window->start_ns % NS_PER_SEC / NS_PER_US;

	if (!window->samples_before ||
	    (!selection_is_narrowed(selection) &&
	     window->samples_before < analysis->index->totals.samples / 100))
		return;
	if (selection->is_window)
		warnings_add(
			&analysis->warnings,
			"this leaves out %s sample%s from before %llu.%06llu, since the rest of that time is gone; `--time 0,` takes all",
			units_count(window->samples_before).text,
			units_plural(window->samples_before), seconds, micros);
	else if (selection->from_ns < window->start_ns)
		warnings_add(
			&analysis->warnings,
			"before %llu.%06llu only some threads' samples are left, so shares of that time would be wrong",
			seconds, micros);
}

static int note_shortfall(struct analysis *analysis, const struct thread_table *table)
{
	CLEANUP(shortfall_deinit) struct shortfall shortfall = { 0 };
	const struct recording *recording = analysis->recording;

	/* A running recorder's table may have got ahead of the files since they were read. */
	if (recording->manifest.finished && shortfall_init(&shortfall, table))
		return -ENOMEM;
	for (size_t i = 0; i < recording->files.count; i++)
		shortfall_count(&shortfall, basename(recording->files.items[i].path),
				analysis->index->samples_by_file[i]);
	shortfall_explain(&shortfall, recording->dir_fd, &recording->manifest, &analysis->warnings);
	return 0;
}

/* The thread table also knows of losses for which no record could be written. */
static int read_thread_table(struct analysis *analysis, struct error *err)
{
	CLEANUP(thread_table_deinit) struct thread_table table = { 0 };
	const struct recording *recording = analysis->recording;
	uint64_t lost = recording->manifest.lost_unplaced;

	/* Any other failure is for the views that need the table to report. */
	if (recording->is_hytrace &&
	    thread_table_read(recording->dir_fd, recording->path, &table, err) == -EFBIG)
		return -EFBIG;
	vec_for_each(row, &table.rows)
		lost += row->lost;
	analysis->index->totals.lost = MAX(analysis->index->totals.lost, lost);
	if (recording->is_hytrace && note_shortfall(analysis, &table))
		return error_no_memory(err);
	return deaths_init(&analysis->deaths, &table) ? error_no_memory(err) : 0;
}

static int make_index(struct analysis *analysis, struct error *err)
{
	int ret = chunk_index_new(analysis->recording, &analysis->warnings, &analysis->index, err);

	if (ret || !restate_is_needed(analysis->index))
		return ret;
	chunk_index_drop_side_records(analysis->index);
	ret = restate_samples(analysis->recording, analysis->index, &analysis->warnings, err);
	chunk_index_free(TAKE(analysis->index));
	return ret
		       ?: chunk_index_new(analysis->recording, &analysis->warnings,
					  &analysis->index, err);
}

int analysis_open_input(const struct recording_input *input, const struct symbol_opts *symbols,
			struct selection *selection, struct analysis **out, struct error *err)
{
	AUTO(analysis) *analysis = calloc(1, sizeof(*analysis));
	const struct record_totals *totals;
	int ret;

	if (!analysis)
		return error_no_memory(err);
	analysis->selection = selection;
	ret = recording_open_input(input, &analysis->warnings, &analysis->recording, err)
		      ?: make_index(analysis, err);
	if (ret)
		return ret;
	totals = &analysis->index->totals;
	ret = selection_bind(selection, &analysis->recording->header.events, totals->first_ns,
			     totals->last_ns, err);
	ret = ret ?: read_thread_table(analysis, err);
	if (ret)
		return ret;
	if (build_machine(analysis, symbols))
		return error_no_memory(err);
	ret = selection_bind_commands(selection, machine_tasks(analysis->machine), err);
	if (ret)
		return ret;
	selection_bind_window(selection, analysis->recording->manifest.window.start_ns);
	note_window(analysis);
	note_loss(analysis);
	*out = TAKE(analysis);
	return 0;
}

int analysis_open(const char *path, const struct symbol_opts *symbols, struct selection *selection,
		  struct analysis **out, struct error *err)
{
	AUTO(recording_input) *input = NULL;
	int ret = symbols->debuginfod ? debuginfod_check(err) : 0;

	ret = ret ?: recording_input_new(path, &input, err);
	ret = ret ?: analysis_open_input(input, symbols, selection, out, err);
	if (!ret)
		(*out)->own_input = TAKE(input);
	return ret;
}

struct analysis_span analysis_span(const struct analysis *analysis)
{
	const struct manifest *manifest = &analysis->recording->manifest;
	const struct record_totals *totals = &analysis->index->totals;
	uint64_t from_ns =
		MAX(manifest->start_ns ?: totals->first_ns, analysis->selection->from_ns);
	uint64_t to_ns = MIN(manifest->end_ns ?: totals->last_ns, analysis->selection->to_ns);

	return (struct analysis_span){ from_ns, to_ns - MIN(from_ns, to_ns) };
}

void analysis_explain(struct analysis *analysis)
{
	struct warnings *warnings = &analysis->warnings;
	const struct recording *recording = analysis->recording;

	if (!analysis->index->totals.samples)
		warnings_add(warnings, "%s has no samples", analysis->recording->path);
	else if (!analysis->selected_samples)
		warnings_add(warnings, "the selection matches none of the %s samples",
			     units_count(analysis->index->totals.samples).text);
	if (analysis->selection->cmdlines.count && !analysis->selection->commands.count)
		warnings_add(
			warnings,
			"no command line has that text, or a part that matches it as a glob; `hytrace info` lists them");
	code_table_explain(machine_code(analysis->machine), warnings);
	runtime_code_explain(machine_runtime_code(analysis->machine), warnings);
	stack_tally_explain(&analysis->tally,
			    recording->is_hytrace && !recording->manifest.without_bpf, warnings);
	ending_tally_explain(&analysis->endings, warnings);
}
