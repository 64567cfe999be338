// SPDX-License-Identifier: GPL-2.0-or-later
#include "maps/task_table.h"

#include <string.h>

#include "base/macros.h"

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

void task_table_init(struct task_table *table)
{
	*table = (struct task_table){ .copies.mappings = FIRST_COPIES,
				      .commands.value_size = sizeof(struct argv) };
}

void task_table_deinit(struct task_table *table)
{
	vec_for_each(task, &table->tasks) {
		vec_for_each(image, &(*task)->images)
			address_space_deinit(image->space);
		vec_deinit(&(*task)->images);
		vec_deinit(&(*task)->names);
	}
	u64map_for_each(entry, &table->tids)
		vec_deinit(&((struct tid_history *)entry->value)->uses);
	u64map_deinit(&table->tids);
	vec_deinit(&table->tasks);
	arena_deinit(&table->memory);
	intern_deinit(&table->commands);
}

static struct machine_task *latest_task(const struct task_table *table, uint32_t pid, uint32_t tid)
{
	const struct tid_history *history = u64map_get(&table->tids, tid);
	struct machine_task *task =
		history && history->uses.count ? last_of(&history->uses)->task : NULL;

	return task && task->pid == pid ? task : NULL;
}

static int add_image(struct task_table *table, struct machine_task *leader, uint64_t time)
{
	struct task_image image = { .time = time_after(&leader->images, time),
				    .space = arena_zeros(&table->memory, sizeof(*image.space)) };

	if (!image.space)
		return -ENOMEM;
	image.space->has_no_index = table->has_no_index;
	return vec_push(&leader->images, image);
}

static int add_name(struct machine_task *task, const char *comm, uint64_t time)
{
	struct task_name name = { .time = time_after(&task->names, time) };

	memcpy(name.comm, comm, strnlen(comm, COMM_SIZE - 1));
	/* A name that lasted for no time was only a guess, such as the creator's at a FORK. */
	if (task->names.count && last_of(&task->names)->time == name.time)
		task->names.count--;
	if (task->names.count && !strcmp(last_of(&task->names)->comm, name.comm))
		return 0;
	return vec_push(&task->names, name);
}

/* These return NULL when out of memory. */
static struct machine_task *add_task(struct task_table *table, uint32_t pid, uint32_t tid,
				     uint64_t time)
{
	struct machine_task *task = arena_zeros(&table->memory, sizeof(*task)), *leader = task;
	struct tid_history *history =
		u64map_get(&table->tids, tid) ?: arena_zeros(&table->memory, sizeof(*history));

	if (tid != pid)
		leader = latest_task(table, pid, pid) ?: add_task(table, pid, pid, time);
	if (!task || !leader || !history || u64map_put(&table->tids, tid, history))
		return NULL;
	*task = (struct machine_task){ .number = table->tasks.count,
				       .pid = pid,
				       .tid = tid,
				       .start_ns = time,
				       .leader = leader };
	time = time_after(&history->uses, time);
	if (vec_push(&table->tasks, task) || (tid == pid && add_image(table, task, time)) ||
	    vec_push(&history->uses, (struct tid_use){ time, task }))
		return NULL;
	return task;
}

static struct machine_task *task_for(struct task_table *table, uint32_t pid, uint32_t tid,
				     uint64_t time)
{
	return latest_task(table, pid, tid) ?: add_task(table, pid, tid, time);
}

/* Where the thread that forked is unknown, its leader stands in. */
static const struct machine_task *creator_of(const struct task_table *table,
					     const struct perf_record_task *birth)
{
	const struct machine_task *thread = latest_task(table, birth->ppid, birth->ptid);
	const struct machine_task *leader = latest_task(table, birth->ppid, birth->ppid);

	/* Both ids may have been those of an earlier process. */
	return thread && (!leader || thread->leader == leader) ? thread : leader;
}

int task_table_fork(struct task_table *table, const struct perf_record_task *birth, uint64_t time)
{
	const struct machine_task *parent = creator_of(table, birth);
	struct machine_task *task = latest_task(table, birth->pid, birth->tid);
	/* That flag marks the description of a task that was there already. */
	bool is_copy = !(birth->header.misc & PERF_RECORD_MISC_FORK_EXEC);
	struct address_space *space;

	table->copies.mappings += COPIES_PER_RECORD;
	if (!task || task->end_ns || (is_copy && time > task->start_ns + FORK_SLACK_NS))
		task = add_task(table, birth->pid, birth->tid, time);
	if (!task)
		return -ENOMEM;
	task->ppid = birth->ppid;
	task->ptid = birth->ptid;
	if (task->birth != TASK_BORN)
		task->birth = is_copy ? TASK_BORN : TASK_DESCRIBED;
	if (!parent || parent == task)
		return 0;
	if (!task->names.count && parent->names.count &&
	    add_name(task, last_of(&parent->names)->comm, time))
		return -ENOMEM;
	if (!is_copy || !task->images.items || parent->leader == task)
		return 0;
	if (!task->images.items[0].argv)
		task->images.items[0].argv = task_image_command(last_of(&parent->leader->images));
	/* Only an untouched space gets a parent, which keeps the line of parents free of loops. */
	space = task->images.items[0].space;
	if (space->parent || space->mappings.count || task->has_forked)
		return 0;
	parent->leader->has_forked = true;
	task->parent = parent->leader;
	return address_space_inherit(space, last_of(&parent->leader->images)->space, time,
				     &table->copies);
}

int task_table_name(struct task_table *table, uint32_t pid, uint32_t tid, const char *comm,
		    bool is_exec, uint64_t time)
{
	struct machine_task *task = task_for(table, pid, tid, time);

	table->copies.mappings += COPIES_PER_RECORD;
	if (!task || add_name(task, comm, time))
		return -ENOMEM;
	if (!is_exec)
		return 0;
	/* A thread that calls exec takes the place of its leader, which has exited. */
	task->end_ns = 0;
	return add_image(table, task->leader, time);
}

/* *out is the table's own copy, or NULL for NULL. */
static int add_command(struct task_table *table, const struct argv *argv, const struct argv **out)
{
	char key[HY_ARGV_LIMIT + 1];
	struct intern_entry *entry;
	struct argv *copy;

	*out = NULL;
	if (!argv)
		return 0;
	memcpy(key, argv->words, argv->size);
	key[argv->size] = argv->is_cut;
	entry = intern_add(&table->commands, key, argv->size + 1);
	if (!entry)
		return -ENOMEM;
	copy = (struct argv *)entry->value;
	*copy = (struct argv){ intern_key(&table->commands, entry), argv->size, argv->is_cut };
	*out = copy;
	return 0;
}

int task_table_command(struct task_table *table, const struct perf_event_header *record,
		       uint32_t pid, uint64_t time)
{
	const struct machine_task *leader;
	const struct argv *command;
	enum argv_origin origin;
	struct task_image *image;
	struct argv argv;

	if (!argv_from_record(record, &argv, &origin))
		return 0;
	leader = task_for(table, pid, pid, time);
	if (!leader || add_command(table, &argv, &command))
		return -ENOMEM;
	image = &leader->images.items[index_at(&leader->images, time)];
	/* In a live stream, it may come after the birth of the next process with that pid. */
	if (time < image->time)
		return 0;
	if (origin == ARGV_OF_EXEC || !image->argv) {
		image->argv = command;
		image->argv_ns = time;
	}
	image->title = command == image->argv ? NULL : command;
	image->title_ns = time;
	return 0;
}

int task_table_map(struct task_table *table, uint32_t pid, struct mapping mapping)
{
	struct machine_task *leader = task_for(table, pid, pid, mapping.time);

	table->copies.mappings += COPIES_PER_RECORD;
	return leader ? address_space_map(last_of(&leader->images)->space, mapping) : -ENOMEM;
}

int task_table_unmap(struct task_table *table, const struct gap_record *gap, uint64_t time)
{
	struct machine_task *leader = latest_task(table, gap->pid, gap->pid);

	return leader ? address_space_unmap(last_of(&leader->images)->space, gap->start, gap->end,
					    gap->since_ns, time)
		      : 0;
}

void task_table_exit(struct task_table *table, uint32_t pid, uint32_t tid, uint64_t time)
{
	struct machine_task *task = latest_task(table, pid, tid);

	table->copies.mappings += COPIES_PER_RECORD;
	if (task)
		task->end_ns = time;
}

/* A leader comes along with its threads, even if it has exited. */
static int copy_task(struct task_table *table, const struct machine_task *old)
{
	struct machine_task *task;

	if (latest_task(table, old->pid, old->tid))
		return 0;
	if (old->leader != old && copy_task(table, old->leader))
		return -ENOMEM;
	task = add_task(table, old->pid, old->tid, old->start_ns);
	if (!task || (old->names.count && vec_push(&task->names, *last_of(&old->names))))
		return -ENOMEM;
	task->ppid = old->ppid;
	task->ptid = old->ptid;
	task->end_ns = old->end_ns;
	task->birth = old->birth;
	if (!task->images.count)
		return 0;
	task->images.items[0].time = last_of(&old->images)->time;
	if (add_command(table, last_of(&old->images)->argv, &task->images.items[0].argv) ||
	    add_command(table, last_of(&old->images)->title, &task->images.items[0].title))
		return -ENOMEM;
	return address_space_copy_latest(task->images.items[0].space, last_of(&old->images)->space);
}

int task_table_copy_present(struct task_table *to, const struct task_table *from, uint64_t ended_ns)
{
	/* The newest first, so that each tid goes to its last owner. */
	for (size_t i = from->tasks.count; i--;) {
		const struct machine_task *task = from->tasks.items[i];

		if ((!task->end_ns || task->end_ns > ended_ns) &&
		    task == latest_task(from, task->pid, task->tid) && copy_task(to, task))
			return -ENOMEM;
	}
	return 0;
}

const struct machine_task *task_table_find(const struct task_table *table, uint32_t pid,
					   uint32_t tid, uint64_t time)
{
	const struct tid_history *history = u64map_get(&table->tids, tid);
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

const struct task_image *machine_task_image(const struct machine_task *task, uint64_t time)
{
	return task ? &task->leader->images.items[index_at(&task->leader->images, time)] : NULL;
}

const struct task_image *task_table_last_image(const struct task_table *table,
					       const struct thread_row *row)
{
	uint64_t time = row->end_ns ?: row->start_ns + FORK_SLACK_NS;

	return machine_task_image(task_table_find(table, row->pid, row->pid, time), UINT64_MAX);
}

size_t machine_task_name_at(const struct machine_task *task, uint64_t time)
{
	return index_at(&task->names, time);
}

size_t machine_task_image_at(const struct machine_task *task, uint64_t time)
{
	return index_at(&task->leader->images, time);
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

struct task_answer task_table_describe(const struct task_table *table, uint32_t pid, uint32_t tid,
				       uint64_t time)
{
	const struct machine_task *task = task_table_find(table, pid, tid, time);
	struct task_answer answer = { .task = task, .first_ns = time, .last_ns = time };
	const struct tid_history *history = u64map_get(&table->tids, tid);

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
