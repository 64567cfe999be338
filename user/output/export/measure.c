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

int measure_take(const struct export_job *job, struct measure *out, struct error *err)
{
	size_t count;
	int ret = 0;

	*out = (struct measure){
		.events = &job->analysis->recording->header.events,
		.is_wall = job->is_wall,
	};
	profile_init(&out->profile, PROFILE_COMM);
	if (job->is_wall)
		ret = select_wall(job->analysis, err);
	else
		export_pick_event(job->analysis);
	ret = ret ?: profile_add_all(&out->profile, job->analysis, &job->resolve, err);
	count = profile_count(&out->profile);
	if (ret || !count)
		return ret;
	if (vec_reserve(&out->stacks, count))
		return error_no_memory(err);
	for (size_t i = 0; i < count; i++)
		out->stacks.items[out->stacks.count++] = profile_at(&out->profile, i);
	qsort_r(out->stacks.items, count, sizeof(*out->stacks.items), compare_at, out);
	return 0;
}

void measure_deinit(struct measure *measure)
{
	vec_deinit(&measure->stacks);
	profile_deinit(&measure->profile);
}
