// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/aggregate/summary.h"

#include <fcntl.h>
#include <string.h>

#include "analysis/aggregate/thread_census.h"
#include "base/cleanup.h"
#include "perfdata/recount.h"

/* Each worker's on a cache line of its own. */
struct whole_count {
	_Alignas(128) uint64_t stacks;
};

/* What the files lack joins the manifest's notes. */
static int recount_table(int fd, struct summary *summary, struct error *err)
{
	CLEANUP(warnings_deinit) struct warnings lacks = { 0 };
	CLEANUP(recount_deinit) struct recount recount = { 0 };
	int ret = recount_read(fd, summary->path, RECOUNT_READABLE, &recount, err);

	if (ret)
		return ret;
	shortfall_explain(&recount.shortfall, fd, &summary->manifest, &lacks);
	/* The table also knows of losses for which no record could be written. */
	if (summary->manifest.finished && !lacks.count)
		return thread_table_read(fd, summary->path, &summary->table, err);
	summary->table = recount.table;
	recount.table = (struct thread_table){ 0 };
	vec_for_each(lack, &lacks)
		if (manifest_add_note(&summary->manifest, *lack))
			return error_no_memory(err);
	return 0;
}

/*
 * A live thread's row has the counts of when it was written, and files may have been cut since the
 * end. Then the data files have to tell.
 */
static bool table_holds(int fd, const struct manifest *manifest)
{
	struct manifest_sizes sizes = shortfall_measure(fd);

	return manifest->finished && sizes.track_bytes &&
	       !memcmp(&sizes, &manifest->sizes, sizeof(sizes));
}

static bool has_unwound_stacks(const struct recording_input *input)
{
	CLEANUP(warnings_deinit) struct warnings unshown = { 0 };
	AUTO(recording) *recording = NULL;
	struct error err;

	if (recording_open_input(input, &unshown, &recording, &err))
		return false;
	vec_for_each(event, &recording->header.events.entries)
		if (attr_entry_is_unwound(*event))
			return true;
	return false;
}

/* Nearly all stacks say that they are whole, and need no names. */
static int count_stack(void *context, unsigned int worker, struct resolver *resolver,
		       struct trace_event *event)
{
	struct whole_count *counts = context;

	if (!attr_entry_is_unwound(event->record->event))
		return 0;
	if (HY_STACK_END_OF(event->record->header->misc) != HY_STACK_WHOLE)
		return resolver_stack(resolver, event);
	counts[worker].stacks++;
	return 0;
}

static int open_analysis(struct summary *summary, struct error *err)
{
	return analysis_open_input(summary->input, &(struct symbol_opts){ 0 }, &summary->everything,
				   &summary->analysis, err);
}

static int count_stacks(struct summary *summary, struct error *err)
{
	struct whole_count counts[PARALLEL_MAX_WORKERS] = { 0 };
	struct visitor visitor = {
		.resolve.inlines = INLINE_NEVER,
		.is_lazy = true,
		.shows_progress = true,
		.visit = count_stack,
		.context = counts,
	};
	int ret = open_analysis(summary, err)
			  ?: analysis_visit_samples(summary->analysis, &visitor, err);

	for (size_t i = 0; !ret && i < ARRAY_SIZE(counts); i++)
		summary->analysis->endings.counts[ENDING_WHOLE] += counts[i].stacks;
	return ret;
}

/* The rest of the summary is of use all the same. */
static int try_to_count_stacks(struct summary *summary, struct error *err)
{
	AUTO_BUF note = { 0 };

	if (!has_unwound_stacks(summary->input) || !count_stacks(summary, err))
		return 0;
	analysis_free(TAKE(summary->analysis));
	buf_printf(&note, "its whole stacks could not be counted: %s", err->message);
	return manifest_add_note(&summary->manifest, buf_text(&note)) ? error_no_memory(err) : 0;
}

const struct ending_tally *summary_endings(const struct summary *summary)
{
	static const struct ending_tally none;

	return summary->analysis ? &summary->analysis->endings : &none;
}

/* What hytrace has in its manifest and thread table comes from perf's header and records. */
static int read_foreign(struct summary *summary, struct error *err)
{
	struct manifest *manifest = &summary->manifest;
	const struct record_totals *totals;
	int ret = open_analysis(summary, err)
			  ?: thread_census_take(summary->analysis, &summary->table, err);

	if (ret)
		return ret;
	totals = &summary->analysis->index->totals;
	summary->foreign = &summary->analysis->recording->header;
	summary->samples = totals->samples;
	summary->lost = totals->lost;
	manifest->finished = !summary->foreign->is_unfinished;
	manifest->start_ns = totals->first_ns;
	manifest->end_ns = totals->last_ns;
	vec_for_each(warning, &summary->analysis->warnings)
		if (manifest_add_note(manifest, *warning))
			return error_no_memory(err);
	return 0;
}

int summary_read(const char *path, struct summary *out, struct error *err)
{
	int ret, fd;

	*out = (struct summary){ 0 };
	ret = recording_input_new(path, &out->input, err);
	if (ret)
		return ret;
	out->path = out->input->name;
	fd = out->input->dir_fd;
	ret = fd < 0 ? -ENOENT : manifest_read(fd, out->path, &out->manifest, err);
	if (ret)
		return ret == -ENOENT ? read_foreign(out, err) : ret;
	ret = table_holds(fd, &out->manifest) ? thread_table_read(fd, out->path, &out->table, err)
					      : recount_table(fd, out, err);
	out->lost = out->manifest.lost_unplaced;
	vec_for_each(row, &out->table.rows) {
		out->samples += row->samples;
		out->bridged += row->bridged;
		out->lost += row->lost;
		out->cpu_ns += row->cpu_ns;
	}
	if (!ret && row_commands_read(&out->commands, out->input))
		return error_no_memory(err);
	return ret ?: try_to_count_stacks(out, err);
}

void summary_deinit(struct summary *summary)
{
	analysis_free(summary->analysis);
	recording_input_free(summary->input);
	selection_deinit(&summary->everything);
	row_commands_deinit(&summary->commands);
	manifest_deinit(&summary->manifest);
	thread_table_deinit(&summary->table);
}
