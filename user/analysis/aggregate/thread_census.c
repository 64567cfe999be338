// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/aggregate/thread_census.h"

#include "base/intern.h"

struct thread_key {
	const struct machine_task *task; /* NULL if only its samples tell of it */
	uint32_t pid, tid;
};

/* Each worker's on cache lines of its own. */
struct sample_counts {
	_Alignas(128) struct intern by_thread;
};

struct census {
	struct sample_counts workers[PARALLEL_MAX_WORKERS];
};

static void census_deinit(struct census *census)
{
	for (size_t i = 0; i < ARRAY_SIZE(census->workers); i++)
		intern_deinit(&census->workers[i].by_thread);
}

static int add_samples(struct intern *counts, const struct thread_key *key, uint64_t samples)
{
	struct intern_entry *entry = intern_add(counts, key, sizeof(*key));

	if (!entry)
		return -ENOMEM;
	*(uint64_t *)entry->value += samples;
	return 0;
}

static struct thread_key key_of(const struct machine_task *task)
{
	return (struct thread_key){ task, task->pid, task->tid };
}

static int count_sample(void *context, unsigned int worker, UNUSED struct resolver *resolver,
			struct trace_event *event)
{
	struct census *census = context;
	struct thread_key key =
		event->task ? key_of(event->task)
			    : (struct thread_key){ NULL, event->record->pid, event->record->tid };

	return add_samples(&census->workers[worker].by_thread, &key, 1);
}

static struct thread_row row_of(const struct thread_key *key, const struct record_totals *totals)
{
	const struct machine_task *task = key->task;
	const char *comm = task ? machine_task_comm(task, UINT64_MAX) : NULL;
	struct thread_row row = {
		.start_ns = totals->first_ns,
		.end_ns = totals->last_ns,
		.pid = key->pid,
		.tid = key->tid,
		.ppid = task ? task->leader->ppid : 0,
		.inner_pid = key->pid,
		.inner_tid = key->tid,
		.flags = THREAD_ROW_FINAL | THREAD_ROW_ROUGH,
	};

	if (task && task->birth == TASK_BORN)
		row.start_ns = task->start_ns;
	else
		row.flags |= THREAD_ROW_PREEXISTING;
	if (task && task->end_ns) {
		row.end_ns = task->end_ns;
		row.flags |= THREAD_ROW_EXITED;
	}
	row.end_ns = MAX(row.end_ns, row.start_ns);
	snprintf(row.comm, sizeof(row.comm), "%.15s",
		 comm && *comm ? comm
		 : key->tid    ? "?"
			       : "swapper");
	return row;
}

/* Adds the other workers' counts to the first's, and the threads that have no samples. */
static int add_up(struct census *census, const struct machine *machine)
{
	struct intern *all = &census->workers[0].by_thread;
	const struct machine_task *task;

	for (size_t i = 1; i < ARRAY_SIZE(census->workers); i++) {
		const struct intern *more = &census->workers[i].by_thread;

		vec_for_each(entry, &more->entries)
			if (add_samples(all, intern_key(more, *entry),
					*(uint64_t *)(*entry)->value))
				return -ENOMEM;
	}
	for (size_t i = 0; (task = machine_task_at(machine, i)); i++) {
		struct thread_key key = key_of(task);

		if (add_samples(all, &key, 0))
			return -ENOMEM;
	}
	return 0;
}

int thread_census_take(struct analysis *analysis, struct thread_table *out, struct error *err)
{
	CLEANUP(census_deinit) struct census census = { 0 };
	const struct intern *all = &census.workers[0].by_thread;
	struct visitor visitor = {
		.is_lazy = true,
		.shows_progress = true,
		.visit = count_sample,
		.context = &census,
	};
	int ret;

	for (size_t i = 0; i < ARRAY_SIZE(census.workers); i++)
		census.workers[i].by_thread.value_size = sizeof(uint64_t);
	ret = analysis_visit_samples(analysis, &visitor, err);
	if (ret)
		return ret;
	if (add_up(&census, analysis->machine))
		return error_no_memory(err);
	vec_for_each(entry, &all->entries) {
		const struct thread_key *key = intern_key(all, *entry);
		struct thread_row row = row_of(key, &analysis->index->totals);

		row.samples = *(uint64_t *)(*entry)->value;
		if (vec_push(&out->rows, row))
			return error_no_memory(err);
	}
	thread_table_sort(out);
	return 0;
}
