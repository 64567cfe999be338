// SPDX-License-Identifier: GPL-2.0-or-later
/* A recording as one gzipped pprof profile, with a column for each event. */
#include "output/export/export.h"

#include "analysis/aggregate/profile.h"
#include "base/clock.h"
#include "base/units.h"
#include "output/encode/gzip.h"
#include "output/encode/pprof_message.h"

#define FLUSH_SIZE (64 * KIB)

struct exporter {
	const struct export_job *job;
	struct profile profile;
	struct container_map containers;
	struct gzip *gzip;
	struct pprof pprof;
	size_t *columns, column_count; /* by attr_entry.index; 0 is the count of all samples */
	uint64_t *values;	       /* by column; zeros between samples */
};

static void exporter_deinit(struct exporter *to)
{
	profile_deinit(&to->profile);
	container_map_deinit(&to->containers);
	gzip_free(to->gzip);
	pprof_deinit(&to->pprof);
	free(to->columns);
	free(to->values);
}

static void add_sample(struct exporter *to, const struct profile_stack *stack)
{
	const struct attr_table *events = &to->job->analysis->recording->header.events;
	const struct profile_key *key = &stack->key;
	const char *container = container_map_find(&to->containers, key->pid, key->tid);
	struct pprof *pprof = &to->pprof;
	char line[ARGV_LINE_SIZE];

	to->values[0] = stack->samples;
	to->values[to->columns[key->event]] = stack->period;
	pprof_begin_sample(pprof, stack->frames, profile_stack_depth(stack), to->values,
			   to->column_count);
	to->values[to->columns[key->event]] = 0;
	pprof_add_id_label(pprof, "pid", key->pid);
	pprof_add_id_label(pprof, "tid", key->tid);
	pprof_add_label(pprof, "comm", key->comm);
	if (key->command)
		pprof_add_label(pprof, "cmdline", argv_line(key->command, line, sizeof(line)));
	if (container)
		pprof_add_label(pprof, "container", container);
	if (to->column_count > 2)
		pprof_add_label(pprof, "event", events->entries.items[key->event]->name);
	pprof_end_sample(pprof);
}

static const char *unit_of(const struct attr_entry *event)
{
	return attr_entry_counts_time(event) ? "nanoseconds" : "count";
}

static void add_default_type(struct exporter *to, const struct attr_entry *event, const char *type)
{
	const struct perf_event_attr *attr = &event->attr;
	uint64_t period = attr->freq ? 0 : attr->sample_period;

	if (attr->freq && attr->sample_freq && attr_entry_counts_time(event))
		period = NS_PER_SEC / attr->sample_freq;
	pprof_set_default(&to->pprof, type, unit_of(event), period);
}

/* Of the events that have samples, the highest is the default. */
enum rank {
	RANK_NONE,
	RANK_OTHER,
	RANK_OFF_CPU,
	RANK_CPU
};

static enum rank rank_of(const struct attr_entry *event)
{
	if (event->is_off_cpu)
		return RANK_OFF_CPU;
	return attr_entry_counts_time(event) ? RANK_CPU : RANK_OTHER;
}

/* A column for each event that has samples. */
static void add_sample_types(struct exporter *to)
{
	const struct attr_entry *preferred = NULL;
	const char *preferred_type = NULL;
	enum rank best = RANK_NONE;

	pprof_add_column(&to->pprof, "samples", "count");
	to->column_count = 1;
	for (size_t i = 0; i < profile_count(&to->profile); i++)
		to->columns[profile_at(&to->profile, i)->key.event] = 1;
	vec_for_each(entry, &to->job->analysis->recording->header.events.entries) {
		const struct attr_entry *event = *entry;
		enum rank rank = rank_of(event);
		const char *type = event->name;

		if (!to->columns[event->index])
			continue;
		if (rank == RANK_OFF_CPU)
			type = "off_cpu";
		else if (rank == RANK_CPU && best != RANK_CPU)
			type = "cpu";
		to->columns[event->index] = to->column_count++;
		pprof_add_column(&to->pprof, type, unit_of(event));
		if (rank > best) {
			best = rank;
			preferred = event;
			preferred_type = type;
		}
	}
	if (preferred)
		add_default_type(to, preferred, preferred_type);
}

static void add_circumstances(struct exporter *to)
{
	const struct analysis *analysis = to->job->analysis;
	const struct manifest *manifest = &analysis->recording->manifest;
	const struct record_totals *totals = &analysis->index->totals;
	struct analysis_span span = analysis_span(analysis);
	char loss[80];

	pprof_set_time(&to->pprof,
		       manifest->wall_start_ns
			       ? manifest->wall_start_ns + span.start_ns - manifest->start_ns
			       : 0,
		       span.length_ns);
	if (!totals->lost)
		return;
	snprintf(loss, sizeof(loss), "the recording lost %s samples",
		 units_count(totals->lost).text);
	pprof_add_comment(&to->pprof, loss);
}

static int flush(struct exporter *to, bool is_last, struct error *err)
{
	struct buf *pending = &to->pprof.pending;

	if (pending->failed)
		return error_no_memory(err);
	gzip_add(to->gzip, pending->data, pending->size, is_last);
	pending->size = 0;
	return to->job->out->error;
}

static int write_pprof(const struct export_job *job, struct error *err)
{
	struct analysis *analysis = job->analysis;
	size_t events = analysis->recording->header.events.entries.count;
	CLEANUP(exporter_deinit)
	struct exporter to = { .job = job,
			       .columns = calloc(events, sizeof(*to.columns)),
			       .values = calloc(events + 1, sizeof(*to.values)) };
	struct resolver_opts resolve = job->resolve;
	int ret;

	pprof_init(&to.pprof);
	to.pprof.has_inlines = resolve.inlines != INLINE_NEVER;
	profile_init(&to.profile, PROFILE_COMM | PROFILE_PID | PROFILE_TID | PROFILE_ADDRESS);
	if (!to.columns || !to.values || gzip_new(job->out, &to.gzip) ||
	    container_map_init(&to.containers, analysis->recording, &analysis->warnings))
		return error_no_memory(err);
	resolve.source_lines = true;
	ret = profile_add_all(&to.profile, analysis, &resolve, err);
	if (ret)
		return ret;
	add_sample_types(&to);
	add_circumstances(&to);
	for (size_t i = 0; i < profile_count(&to.profile); i++) {
		add_sample(&to, profile_at(&to.profile, i));
		ret = to.pprof.pending.size >= FLUSH_SIZE ? flush(&to, false, err) : 0;
		if (ret)
			return ret;
	}
	pprof_finish(&to.pprof);
	return flush(&to, true, err);
}

const struct export_format pprof_format = { .name = "pprof",
					    .is_binary = true,
					    .write = write_pprof };
