// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/export/measure.h"

struct wall_events measure_wall_events(const struct analysis *analysis)
{
	struct wall_events found = { 0 };

	vec_for_each(at, &analysis->recording->header.events.entries) {
		const struct attr_entry *entry = *at;

		if (!analysis->selection->events[entry->index])
			continue;
		if (entry->is_off_cpu)
			found.off_cpu = found.off_cpu ?: entry;
		else if (attr_entry_counts_time(entry))
			found.clock = found.clock ?: entry;
	}
	return found;
}

int measure_check_wall(const struct analysis *analysis, struct error *err)
{
	struct wall_events wall = measure_wall_events(analysis);
	int ret;

	if (wall.clock && wall.off_cpu)
		return 0;
	ret = error_set(err, -ENOENT, "cannot show wall time: %s has no %s",
			analysis->recording->path,
			wall.off_cpu ? "cpu-clock or task-clock event" : "off-CPU event");
	error_hint(err, "record with %s--off-cpu", wall.clock ? "" : "-e cpu-clock ");
	return ret;
}

static int select_wall(struct analysis *analysis, struct error *err)
{
	struct wall_events wall = measure_wall_events(analysis);

	if (!wall.clock || !wall.off_cpu)
		return measure_check_wall(analysis, err);
	vec_for_each(entry, &analysis->recording->header.events.entries)
		analysis->selection->events[(*entry)->index] =
			*entry == wall.clock || *entry == wall.off_cpu;
	return 0;
}

int measure_compare(const struct measure *measure, const struct profile_stack *a,
		    const struct profile_stack *b)
{
	size_t a_left = profile_stack_depth(a), b_left = profile_stack_depth(b);
	int order = strcmp(a->key.comm, b->key.comm);

	while (!order && a_left && b_left) {
		const struct frame *a_frame = a->frames[--a_left], *b_frame = b->frames[--b_left];

		if (a_frame != b_frame)
			order = strcmp(a_frame->function->name, b_frame->function->name);
	}
	order = order ?: COMPARE(a_left, b_left);
	return order ?: COMPARE(measure_marks(measure, a), measure_marks(measure, b));
}

static int compare_at(const void *left, const void *right, void *measure)
{
	return measure_compare(measure, *(const struct profile_stack *const *)left,
			       *(const struct profile_stack *const *)right);
}

enum measure_unit measure_unit_of(const struct analysis *analysis, const struct attr_entry *event)
{
	struct period_range periods = analysis->index->totals.periods_by_event[event->index];

	if (!event->is_off_cpu && periods.least == periods.most)
		return MEASURE_SAMPLES;
	return attr_entry_counts_time(event) ? MEASURE_TIME : MEASURE_EVENTS;
}

/* Several events may be selected, such as the cycles of two kinds of core. */
static int find_unit(const struct analysis *analysis, struct measure *measure, struct error *err)
{
	bool has_waits = false, has_clocks = false, has_counts = false, varies = false;
	struct period_range periods = { 0 };
	int ret;

	vec_for_each(stack, &measure->stacks) {
		const struct attr_entry *event = measure_event(measure, *stack);

		has_waits |= event->is_off_cpu;
		has_clocks |= !event->is_off_cpu && attr_entry_counts_time(event);
		has_counts |= !attr_entry_counts_time(event);
		varies |= measure_unit_of(analysis, event) != MEASURE_SAMPLES;
		period_range_add(&periods, analysis->index->totals.periods_by_event[event->index]);
	}
	if (measure->is_wall)
		measure->unit = MEASURE_TIME;
	else if (has_waits + has_clocks + has_counts == 1 &&
		 (varies || periods.least != periods.most))
		measure->unit = has_counts ? MEASURE_EVENTS : MEASURE_TIME;
	if (!varies || measure->unit != MEASURE_SAMPLES)
		return 0;
	ret = error_set(err, -EINVAL, "cannot draw %s in one graph",
			has_waits ? "samples and off-CPU time" : "time and a count of events");
	error_hint(err, "name one --event%s", has_waits ? ", or add the two up with --wall" : "");
	return ret;
}

int measure_take(const struct export_job *job, struct measure *out, struct error *err)
{
	size_t count;
	int ret = 0;

	*out = (struct measure){
		.events = &job->analysis->recording->header.events,
		.is_wall = job->is_wall,
	};
	profile_init(&out->profile, PROFILE_COMM | job->details);
	if (job->is_wall)
		ret = select_wall(job->analysis, err);
	else
		export_pick_event(job->analysis, job->base ? NULL : "exporting");
	ret = ret ?: profile_add_all(&out->profile, job->analysis, &job->resolve, err);
	count = profile_count(&out->profile);
	if (ret || !count)
		return ret;
	if (vec_reserve(&out->stacks, count))
		return error_no_memory(err);
	for (size_t i = 0; i < count; i++)
		out->stacks.items[out->stacks.count++] = profile_at(&out->profile, i);
	qsort_r(out->stacks.items, count, sizeof(*out->stacks.items), compare_at, out);
	ret = find_unit(job->analysis, out, err);
	if (ret)
		out->stacks.count = 0;
	return ret;
}

void measure_deinit(struct measure *measure)
{
	vec_deinit(&measure->stacks);
	profile_deinit(&measure->profile);
}
