// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/aggregate/top_slice.h"

#include "analysis/fields/wait_place.h"
#include <string.h>

#define MOST_FUNCTIONS 20000
#define LONGEST_NAME 512
/* Cells for the functions of one thread are the first to find no room, and threads the next. */
#define ROOM_FOR_DETAIL 30000
#define ROOM_FOR_THREADS 60000
/* Threads that are born and end within one slice. Twice as many are kept if they were sampled. */
#define MOST_BRIEF_THREADS 1000

void top_slice_free(struct top_slice *slice)
{
	if (!slice)
		return;
	intern_deinit(&slice->functions);
	intern_deinit(&slice->cells);
	vec_deinit(&slice->threads);
	free(slice);
}

struct living {
	struct top_thread thread;
	bool is_sampled, is_old;
};

void top_counter_deinit(struct top_counter *counter)
{
	top_slice_free(TAKE(counter->slice));
	u64map_deinit_values(&counter->threads);
	buf_deinit(&counter->scratch);
}

static int open_slice(struct top_counter *counter)
{
	if (counter->slice)
		return 0;
	counter->slice = calloc(1, sizeof(*counter->slice));
	if (!counter->slice)
		return -ENOMEM;
	counter->slice->cells.value_size = offsetof(struct top_cell, key);
	return 0;
}

static uint64_t id_of(const struct machine_task *task)
{
	return (task->start_ns * 0x9e3779b97f4a7c15ULL ^ task->tid) | 1ULL << 63;
}

static int end_thread(struct top_counter *counter, uint32_t tid, uint64_t time)
{
	AUTO_FREE struct living *living = u64map_remove(&counter->threads, tid);
	struct top_slice *slice = counter->slice;

	slice->exits++;
	living->thread.end_ns = time;
	if (living->is_old || slice->threads.count < MOST_BRIEF_THREADS * (1U + living->is_sampled))
		return vec_push(&slice->threads, living->thread);
	slice->is_partial |= living->is_sampled;
	return 0;
}

static int follow_thread(struct top_counter *counter, const struct trace_event *event)
{
	const struct machine_task *task = event->task;
	struct living *living = u64map_get(&counter->threads, task->tid);

	if (living && (task->end_ns || living->thread.id != id_of(task))) {
		if (end_thread(counter, task->tid, event->record->time))
			return -ENOMEM;
		living = NULL;
	}
	if (task->end_ns)
		return 0;
	if (!living) {
		living = malloc(sizeof(*living));
		if (!living || u64map_put(&counter->threads, task->tid, living)) {
			free(living);
			return -ENOMEM;
		}
		*living = (struct living){ .thread = { .id = id_of(task),
						       .start_ns = task->start_ns,
						       .pid = task->pid,
						       .tid = task->tid },
					   .is_old = !task->start_ns };
		counter->slice->births += !living->is_old;
	}
	memcpy(living->thread.comm, event->comm, COMM_SIZE);
	living->is_sampled |= event->kind == TRACE_SAMPLE;
	return 0;
}

static void follow_command(struct top_counter *counter, const struct trace_event *event)
{
	const struct argv *argv =
		task_image_command(machine_task_image(event->task, event->record->time));
	struct living *living = u64map_get(&counter->threads, event->task->tid);

	if (!living || living->thread.id != id_of(event->task))
		return;
	if (argv)
		argv_line(argv, living->thread.command, sizeof(living->thread.command));
	else
		living->thread.command[0] = '\0';
}

static const struct intern_entry *add_name(struct top_counter *counter, enum code_kind kind,
					   const char *object, const char *name, bool may_add)
{
	struct intern *functions = &counter->slice->functions;
	struct buf *key = &counter->scratch;

	key->size = 0;
	buf_add_u64(key, kind);
	buf_add(key, object, strlen(object) + 1);
	buf_add(key, name, strnlen(name, LONGEST_NAME));
	if (key->failed)
		return NULL;
	return may_add ? intern_add(functions, key->data, key->size)
		       : intern_find(functions, key->data, key->size);
}

/* NULL when out of memory. */
static const struct intern_entry *add_function(struct top_counter *counter,
					       const struct function *function)
{
	bool has_room = counter->slice->functions.entries.count < MOST_FUNCTIONS;
	const char *object = strcmp(function->object->name, KERNEL_OBJECT_PATH)
				     ? function->object->name
				     : "[kernel]";

	return add_name(counter, function->object->kind, object, function->name, has_room)
		       ?: add_name(counter, CODE_UNKNOWN, "", "[other]", true);
}

static int charge(struct top_slice *slice, struct top_cell_key key, uint64_t period, bool is_self)
{
	size_t room = key.function ? ROOM_FOR_DETAIL : ROOM_FOR_THREADS;
	bool has_room = !key.thread || slice->cells.entries.count < room;
	struct intern_entry *entry = has_room ? intern_add(&slice->cells, &key, sizeof(key))
					      : intern_find(&slice->cells, &key, sizeof(key));
	struct top_cell *cell;

	if (!entry) {
		slice->is_partial = true;
		return has_room ? -ENOMEM : 0;
	}
	cell = (struct top_cell *)entry->value;
	cell->samples += is_self;
	cell->self += is_self ? period : 0;
	/* A recursive function counts once. */
	if (cell->last_sample != slice->samples)
		cell->total += period;
	cell->last_sample = slice->samples;
	return 0;
}

/* Charges the function for all threads, and for the sample's own. */
static int charge_both(struct top_slice *slice, const struct trace_event *event,
		       const struct intern_entry *function, bool is_self)
{
	const struct decoded_record *record = event->record;
	struct top_cell_key key = { record->event->index, 0, function };
	int ret = charge(slice, key, record->period, is_self);

	if (ret || !event->task)
		return ret;
	key.thread = id_of(event->task);
	return charge(slice, key, record->period, is_self);
}

int top_counter_add(struct top_counter *counter, struct resolver *resolver,
		    struct trace_event *event)
{
	size_t first;

	if (open_slice(counter) ||
	    (event->task && event->kind != TRACE_OTHER && follow_thread(counter, event)))
		return -ENOMEM;
	if (event->task)
		follow_command(counter, event);
	if (event->kind != TRACE_SAMPLE)
		return 0;
	counter->slice->samples++;
	if (resolver_stack(resolver, event) || charge_both(counter->slice, event, NULL, true))
		return -ENOMEM;
	first = event->record->event->is_off_cpu ? wait_asker(event->stack, event->depth) : 0;
	for (size_t i = first; i < event->depth; i++) {
		const struct function *named = event->stack[i].frame->function;
		const struct intern_entry *function;

		/* Such a caller is the debris of a missing frame pointer. */
		if (i > first && named->object->kind == CODE_UNKNOWN)
			continue;
		function = add_function(counter, named);
		if (!function || charge_both(counter->slice, event, function, i == first))
			return -ENOMEM;
	}
	return 0;
}

int top_counter_cut(struct top_counter *counter, uint64_t start_ns, uint64_t end_ns,
		    struct top_slice **out)
{
	if (open_slice(counter))
		return -ENOMEM;
	u64map_for_each(entry, &counter->threads) {
		struct living *living = entry->value;

		living->is_old = true;
		if (vec_push(&counter->slice->threads, living->thread))
			return -ENOMEM;
	}
	counter->slice->start_ns = start_ns;
	counter->slice->end_ns = end_ns;
	counter->slice->live_threads = counter->threads.count;
	*out = TAKE(counter->slice);
	return 0;
}
