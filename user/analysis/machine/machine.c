// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/machine/machine.h"

#include <string.h>

#include "base/clock.h"

/* A FORK may be stamped this long after the first record about the thread that it makes. */
#define FORK_SLACK_NS (10 * NS_PER_MS)

/* Mappings that forks may copy: at first, and for each record. */
#define FIRST_COPIES (1 << 20)
#define COPIES_PER_RECORD 16

struct tid_use {
	uint64_t time;
	struct machine_task *task;
};

struct tid_history {
	VEC(struct tid_use) uses;
};

struct machine {
	struct code_table *code;
	struct u64map tids; /* to struct tid_history */
	VEC(struct machine_task *) tasks;
	struct address_space kernel;
	struct copy_allowance copies;
	uint32_t generation;
	uint64_t task_generation;
	struct arena memory;
};

/*
 * Of a vector whose items start with a time: the last that is not after `time`, or else the first.
 */
#define index_at(vec, time) search_times((vec)->items, (vec)->count, sizeof(*(vec)->items), time)
#define last_of(vec) (&(vec)->items[(vec)->count - 1])
/* Keeps such a vector sorted even if a live stream is not quite. */
#define time_after(vec, wanted) ((vec)->count ? MAX(last_of(vec)->time, wanted) : (wanted))

static size_t search_times(const void *items, size_t count, size_t item_size, uint64_t time)
{
	size_t low = 0, high = count;

	while (high - low > 1) {
		size_t middle = low + (high - low) / 2;

		if (*(const uint64_t *)((const char *)items + middle * item_size) <= time)
			low = middle;
		else
			high = middle;
	}
	return low;
}

int machine_new(const struct recording *recording, const struct symbol_opts *opts,
		struct machine **out)
{
	AUTO(machine) *machine = calloc(1, sizeof(*machine));

	if (!machine || code_table_new(recording, opts, &machine->code))
		return -ENOMEM;
	machine->copies.mappings = FIRST_COPIES;
	*out = TAKE(machine);
	return 0;
}

void machine_free(struct machine *machine)
{
	if (!machine)
		return;
	vec_for_each(task, &machine->tasks) {
		vec_for_each(image, &(*task)->images)
			address_space_deinit(image->space);
		vec_deinit(&(*task)->images);
		vec_deinit(&(*task)->names);
	}
	u64map_for_each(entry, &machine->tids)
		vec_deinit(&((struct tid_history *)entry->value)->uses);
	u64map_deinit(&machine->tids);
	vec_deinit(&machine->tasks);
	address_space_deinit(&machine->kernel);
	code_table_free(machine->code);
	arena_deinit(&machine->memory);
	free(machine);
}

static struct machine_task *latest_task(const struct machine *machine, uint32_t pid, uint32_t tid)
{
	const struct tid_history *history = u64map_get(&machine->tids, tid);
	struct machine_task *task =
		history && history->uses.count ? last_of(&history->uses)->task : NULL;

	return task && task->pid == pid ? task : NULL;
}

static int add_image(struct machine *machine, struct machine_task *leader, uint64_t time)
{
	struct task_image image = { time_after(&leader->images, time),
				    arena_zeros(&machine->memory, sizeof(*image.space)) };

	return image.space ? vec_push(&leader->images, image) : -ENOMEM;
}

static int add_name(struct machine_task *task, const char *comm, uint64_t time)
{
	struct task_name name = { .time = time_after(&task->names, time) };

	memcpy(name.comm, comm, strnlen(comm, COMM_SIZE - 1));
	if (task->names.count && !strcmp(last_of(&task->names)->comm, name.comm))
		return 0;
	return vec_push(&task->names, name);
}

/* These return NULL when out of memory. */
static struct machine_task *add_task(struct machine *machine, uint32_t pid, uint32_t tid,
				     uint64_t time)
{
	struct machine_task *task = arena_zeros(&machine->memory, sizeof(*task)), *leader = task;
	struct tid_history *history =
		u64map_get(&machine->tids, tid) ?: arena_zeros(&machine->memory, sizeof(*history));

	if (tid != pid)
		leader = latest_task(machine, pid, pid) ?: add_task(machine, pid, pid, time);
	if (!task || !leader || !history || u64map_put(&machine->tids, tid, history))
		return NULL;
	*task = (struct machine_task){ .pid = pid, .tid = tid, .start_ns = time, .leader = leader };
	time = time_after(&history->uses, time);
	if (vec_push(&machine->tasks, task) || (tid == pid && add_image(machine, task, time)) ||
	    vec_push(&history->uses, (struct tid_use){ time, task }))
		return NULL;
	return task;
}

static struct machine_task *task_for(struct machine *machine, uint32_t pid, uint32_t tid,
				     uint64_t time)
{
	return latest_task(machine, pid, tid) ?: add_task(machine, pid, tid, time);
}

static int apply_fork(struct machine *machine, const struct decoded_record *record)
{
	const struct perf_record_task *birth = (const void *)record->header;
	const struct machine_task *parent =
		latest_task(machine, birth->ppid, birth->ptid)
			?: latest_task(machine, birth->ppid, birth->ppid);
	struct machine_task *task = latest_task(machine, birth->pid, birth->tid);
	/* That flag marks the description of a task that was there already. */
	bool is_copy = !(birth->header.misc & PERF_RECORD_MISC_FORK_EXEC);
	struct address_space *space;

	if (!task || task->end_ns || (is_copy && record->time > task->start_ns + FORK_SLACK_NS))
		task = add_task(machine, birth->pid, birth->tid, record->time);
	if (!task)
		return -ENOMEM;
	task->ppid = birth->ppid;
	task->ptid = birth->ptid;
	if (!parent || parent == task)
		return 0;
	if (!task->names.count && parent->names.count &&
	    add_name(task, last_of(&parent->names)->comm, record->time))
		return -ENOMEM;
	if (!is_copy || !task->images.items || parent->leader == task)
		return 0;
	/* Only an untouched space gets a parent, which keeps the line of parents free of loops. */
	space = task->images.items[0].space;
	if (space->parent || space->mappings.count || task->has_forked)
		return 0;
	parent->leader->has_forked = true;
	machine->generation++;
	return address_space_inherit(space, last_of(&parent->leader->images)->space, record->time,
				     &machine->copies);
}

static int apply_comm(struct machine *machine, const struct decoded_record *record)
{
	struct machine_task *task = task_for(machine, record->pid, record->tid, record->time);

	if (!task || add_name(task, record->name, record->time))
		return -ENOMEM;
	if (!(record->header->misc & PERF_RECORD_MISC_COMM_EXEC))
		return 0;
	/* A thread that calls exec takes the place of its leader, which has exited. */
	task->end_ns = 0;
	return add_image(machine, task->leader, record->time);
}

static int apply_mapping(struct machine *machine, const struct decoded_record *record)
{
	const struct perf_record_mmap *map = (const void *)record->header;
	struct code_source *source = code_table_source_of(machine->code, record);
	struct mapping mapping = { record->time, map->start, map->start + map->length, 0, source };
	struct machine_task *leader;

	if (!source)
		return -ENOMEM;
	machine->generation++;
	if (source->object.kind == CODE_KERNEL)
		return source == code_table_kernel(machine->code)
			       ? 0
			       : address_space_map(&machine->kernel, mapping);
	if (source->kind == SOURCE_FILE)
		mapping.bias = (record->name[0] == '[' ? 0 : map->offset) - map->start;
	leader = task_for(machine, record->pid, record->pid, record->time);
	return leader ? address_space_map(last_of(&leader->images)->space, mapping) : -ENOMEM;
}

static int apply_ksymbol(struct machine *machine, const struct decoded_record *record)
{
	const struct perf_record_ksymbol *symbol = (const void *)record->header;
	struct mapping mapping = { record->time, symbol->address, symbol->address + symbol->length,
				   -symbol->address, NULL };

	/* Once it is gone, its mapping has no source and hides the one that it had. */
	if (!(symbol->flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER)) {
		mapping.source = code_table_source_of(machine->code, record);
		if (!mapping.source)
			return -ENOMEM;
	}
	machine->generation++;
	return address_space_map(&machine->kernel, mapping);
}

bool machine_wants(const struct perf_event_header *header)
{
	unsigned int mode = header->misc & PERF_RECORD_MISC_CPUMODE_MASK;

	if (header->type == PERF_RECORD_MMAP || header->type == PERF_RECORD_MMAP2)
		return !(header->misc & PERF_RECORD_MISC_MMAP_DATA) &&
		       mode != PERF_RECORD_MISC_GUEST_KERNEL && mode != PERF_RECORD_MISC_GUEST_USER;
	return header->type == PERF_RECORD_COMM || header->type == PERF_RECORD_FORK ||
	       header->type == PERF_RECORD_EXIT || header->type == PERF_RECORD_KSYMBOL;
}

int machine_apply(struct machine *machine, const struct decoded_record *record)
{
	struct machine_task *task;

	if (!machine_wants(record->header))
		return 0;
	machine->task_generation++;
	machine->copies.mappings += COPIES_PER_RECORD;
	switch (record->header->type) {
	case PERF_RECORD_FORK:
		return apply_fork(machine, record);
	case PERF_RECORD_COMM:
		return apply_comm(machine, record);
	case PERF_RECORD_KSYMBOL:
		return apply_ksymbol(machine, record);
	case PERF_RECORD_EXIT:
		task = latest_task(machine, record->pid, record->tid);
		if (task)
			task->end_ns = record->time;
		return 0;
	default:
		return apply_mapping(machine, record);
	}
}

bool machine_has_long_lines(const struct machine *machine)
{
	return machine->copies.fell_short;
}

static int carry_space(struct machine *machine, struct address_space *to,
		       const struct address_space *from, size_t *kept)
{
	if (address_space_copy_latest(to, from))
		return -ENOMEM;
	vec_for_each(mapping, &to->mappings) {
		if (!mapping->source)
			continue;
		mapping->source = code_table_adopt(machine->code, mapping->source);
		if (!mapping->source)
			return -ENOMEM;
	}
	*kept += to->mappings.count;
	return 0;
}

/* A leader comes along with its threads, even if it has exited. */
static int carry_task(struct machine *machine, const struct machine_task *old, size_t *kept)
{
	struct machine_task *task;

	if (latest_task(machine, old->pid, old->tid))
		return 0;
	if (old->leader != old && carry_task(machine, old->leader, kept))
		return -ENOMEM;
	task = add_task(machine, old->pid, old->tid, old->start_ns);
	if (!task || (old->names.count && vec_push(&task->names, *last_of(&old->names))))
		return -ENOMEM;
	task->ppid = old->ppid;
	task->ptid = old->ptid;
	task->end_ns = old->end_ns;
	++*kept;
	if (!task->images.count)
		return 0;
	task->images.items[0].time = last_of(&old->images)->time;
	return carry_space(machine, task->images.items[0].space, last_of(&old->images)->space,
			   kept);
}

int machine_prune(struct machine *machine, uint64_t ended_ns, size_t *kept)
{
	AUTO(machine) *old = malloc(sizeof(*old));
	int ret;

	if (!old)
		return -ENOMEM;
	*old = *machine;
	*machine = (struct machine){ .code = old->code,
				     .copies.mappings = FIRST_COPIES,
				     .generation = old->generation + 1 };
	*kept = 0;
	ret = code_table_empty(machine->code, &old->code)
		      ?: carry_space(machine, &machine->kernel, &old->kernel, kept);
	/* The newest first, so that each tid goes to its last owner. */
	for (size_t i = old->tasks.count; !ret && i--;) {
		const struct machine_task *task = old->tasks.items[i];

		if ((!task->end_ns || task->end_ns > ended_ns) &&
		    task == latest_task(old, task->pid, task->tid))
			ret = carry_task(machine, task, kept);
	}
	return ret;
}

void machine_refresh(struct machine *machine)
{
	machine->generation += code_table_refresh(machine->code);
}

const struct machine_task *machine_find_task(const struct machine *machine, uint32_t pid,
					     uint32_t tid, uint64_t time)
{
	const struct tid_history *history = u64map_get(&machine->tids, tid);
	const struct machine_task *task, *next;
	size_t index;

	if (!history || !history->uses.count)
		return NULL;
	index = index_at(&history->uses, time);
	task = history->uses.items[index].task;
	next = index + 1 < history->uses.count ? history->uses.items[index + 1].task : NULL;
	/* Between an exit and the next birth under that tid, the nearer one has the sample. */
	if (next && next->pid == pid &&
	    (task->pid != pid ||
	     (task->end_ns && time > task->end_ns && time - task->end_ns > next->start_ns - time)))
		return next;
	return task->pid == pid ? task : NULL;
}

const char *machine_task_comm(const struct machine_task *task, uint64_t time)
{
	return task->names.count ? task->names.items[index_at(&task->names, time)].comm : NULL;
}

const struct address_space *machine_task_space(const struct machine_task *task, uint64_t time)
{
	return task->leader->images.items[index_at(&task->leader->images, time)].space;
}

/* Narrows the answer to the times for which index_at() gives what it gives for `time`. */
#define narrow(answer, vec, time) \
	narrow_times(answer, (vec)->items, (vec)->count, sizeof(*(vec)->items), time)

static void narrow_times(struct task_answer *answer, const void *items, size_t count,
			 size_t item_size, uint64_t time)
{
	size_t index = search_times(items, count, item_size, time);
	const char *bytes = items;

	if (index)
		answer->first_ns =
			MAX(answer->first_ns, *(const uint64_t *)(bytes + index * item_size));
	if (index + 1 < count)
		answer->last_ns = MIN(answer->last_ns,
				      *(const uint64_t *)(bytes + (index + 1) * item_size) - 1);
}

struct task_answer machine_describe_task(const struct machine *machine, uint32_t pid, uint32_t tid,
					 uint64_t time)
{
	const struct machine_task *task = machine_find_task(machine, pid, tid, time);
	struct task_answer answer = { .task = task, .first_ns = time, .last_ns = time };
	const struct tid_history *history = u64map_get(&machine->tids, tid);

	if (!task)
		return answer;
	answer.comm = machine_task_comm(task, time);
	answer.space = machine_task_space(task, time);
	if (history->uses.items[index_at(&history->uses, time)].task != task ||
	    (task->end_ns && time > task->end_ns))
		return answer;
	answer.first_ns = 0;
	answer.last_ns = task->end_ns ?: UINT64_MAX;
	narrow(&answer, &history->uses, time);
	narrow(&answer, &task->names, time);
	narrow(&answer, &task->leader->images, time);
	return answer;
}

uint64_t machine_task_generation(const struct machine *machine)
{
	return machine->task_generation;
}

const struct machine_task *machine_task_at(const struct machine *machine, size_t index)
{
	return index < machine->tasks.count ? machine->tasks.items[index] : NULL;
}

const struct address_space *machine_kernel_space(const struct machine *machine)
{
	return &machine->kernel;
}

struct code_table *machine_code(const struct machine *machine)
{
	return machine->code;
}

uint32_t machine_generation(const struct machine *machine)
{
	return machine->generation;
}
