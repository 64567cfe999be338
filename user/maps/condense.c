// SPDX-License-Identifier: GPL-2.0-or-later
#include "maps/condense.h"

#include <string.h>

#include "maps/replay.h"

/* A past is little if it has up to this many maps, or names. */
#define FEW_MAPS 256
#define FEW_NAMES 64
#define TYPICAL_RECORD_SIZE 128

/* What becomes of one task. */
struct plan {
	bool is_kept;
	bool is_needed; /* by one of its threads, or by a child that is linked to it */
	size_t first_name;

	/* Of a leader. */
	bool is_linked;		  /* a reader is left to copy its parent's maps */
	uint64_t cut_ns;	  /* the maps of this time stand for all earlier ones */
	size_t first_image;	  /* the one that it had then */
	struct mapping_list base; /* those maps, unless it is linked */
};

struct condenser {
	const struct condense_opts *opts;
	struct replay replay;
	struct plan *plans; /* by task number */
	struct buf records; /* the result, unsorted */
};

static void condenser_deinit(struct condenser *condenser)
{
	for (size_t i = 0; condenser->plans && i < condenser->replay.table.tasks.count; i++)
		mapping_list_deinit(&condenser->plans[i].base);
	free(condenser->plans);
	replay_deinit(&condenser->replay);
	buf_deinit(&condenser->records);
}

static struct plan *plan_of(const struct condenser *condenser, const struct machine_task *task)
{
	return &condenser->plans[task->number];
}

static uint64_t last_change_ns(const struct machine_task *task)
{
	const struct address_space *space = machine_task_space(task, UINT64_MAX);
	uint64_t time = MAX(task->start_ns, task->end_ns);

	if (task->names.count)
		time = MAX(time, task->names.items[task->names.count - 1].time);
	if (task->images.count)
		time = MAX(time, task->images.items[task->images.count - 1].time);
	if (task->images.count && space->mappings.count)
		time = MAX(time, space->mappings.items[space->mappings.count - 1].time);
	return time;
}

/* The execs and maps of a leader, from one time up to another. Stops counting past `enough`. */
static size_t count_changes(const struct machine_task *leader, uint64_t after_ns, uint64_t until_ns,
			    size_t enough)
{
	size_t count = 0;

	for (size_t i = machine_task_image_at(leader, after_ns); i < leader->images.count; i++) {
		const struct task_image *image = &leader->images.items[i];

		if (image->time > until_ns || count > enough)
			break;
		count += image->time > after_ns;
		vec_for_each(mapping, &image->space->mappings) {
			if (mapping->time > until_ns || count > enough)
				break;
			count += mapping->time > after_ns;
		}
	}
	return count;
}

static void plan_cuts(struct condenser *condenser, const struct machine_task *task)
{
	const struct condense_opts *opts = condenser->opts;
	struct plan *plan = plan_of(condenser, task);

	plan->is_kept = last_change_ns(task) >= opts->recent_ns;
	plan->first_name = machine_task_name_at(task, opts->floor_ns);
	if (opts->keeps_past)
		plan->first_name -= MIN(plan->first_name, FEW_NAMES);
	if (task->leader != task)
		return;
	if (!opts->keeps_past || count_changes(task, 0, opts->floor_ns, FEW_MAPS) > FEW_MAPS)
		plan->cut_ns = opts->floor_ns;
	plan->first_image = machine_task_image_at(task, plan->cut_ns);
}

/* A link is shorter than a copy, but right only if neither side's cut changes what it gives. */
static bool can_link(const struct condenser *condenser, const struct machine_task *task)
{
	uint64_t forked_ns = task->images.items[0].space->forked_ns;
	const struct machine_task *parent = task->parent;

	if (!parent || parent->number > task->number)
		return false;
	if (forked_ns >= condenser->opts->floor_ns)
		return true;
	return plan_of(condenser, parent)->is_kept &&
	       !count_changes(task, forked_ns, plan_of(condenser, task)->cut_ns, 0) &&
	       !count_changes(parent, forked_ns, plan_of(condenser, parent)->cut_ns, 0);
}

/* When the maps in a plan's base are taken. */
static uint64_t base_time(const struct machine_task *task, const struct plan *plan)
{
	return MAX(plan->cut_ns, task->images.items[plan->first_image].space->forked_ns);
}

static bool has_ended_by_floor(const struct condenser *condenser, const struct machine_task *task)
{
	return task->end_ns && last_change_ns(task) < condenser->opts->floor_ns;
}

static int plan_maps(struct condenser *condenser, const struct machine_task *leader)
{
	struct plan *plan = plan_of(condenser, leader);

	plan->is_linked = !plan->first_image && can_link(condenser, leader);
	if (!plan->is_linked)
		return address_space_list_at(leader->images.items[plan->first_image].space,
					     base_time(leader, plan), &plan->base);
	plan_of(condenser, leader->parent)->is_needed = true;
	return 0;
}

static size_t size_of_command(const struct argv *argv)
{
	return argv ? TYPICAL_RECORD_SIZE / 2 + argv->size : 0;
}

static size_t estimate_size(const struct machine_task *task, const struct plan *plan)
{
	size_t records = 1 + task->names.count - plan->first_name + plan->base.by_time.count;
	size_t commands = 0;

	for (size_t i = plan->first_image; i < task->images.count; i++)
		commands +=
			(i || !plan->is_linked ? size_of_command(task->images.items[i].argv) : 0) +
			size_of_command(task->images.items[i].title);
	if (task->leader == task)
		records += count_changes(task, base_time(task, plan), UINT64_MAX, SIZE_MAX);
	return records * TYPICAL_RECORD_SIZE + commands;
}

/* The newest first, since each can need only older ones. */
static int settle_plans(struct condenser *condenser)
{
	const struct task_table *table = &condenser->replay.table;
	size_t room = condenser->opts->room_for_ended;

	for (size_t i = table->tasks.count; i--;) {
		const struct machine_task *task = table->tasks.items[i];
		bool has_ended = has_ended_by_floor(condenser, task);
		struct plan *plan = plan_of(condenser, task);

		plan->is_kept = plan->is_needed || (plan->is_kept && (room || !has_ended));
		if (!plan->is_kept)
			continue;
		if (task->leader != task)
			plan_of(condenser, task->leader)->is_needed = true;
		else if (plan_maps(condenser, task))
			return -ENOMEM;
		if (has_ended)
			room -= MIN(room, estimate_size(task, plan));
	}
	return 0;
}

static struct synth_trailer trailer_of(const struct machine_task *task, uint64_t time)
{
	return (struct synth_trailer){
		.pid = task->pid, .tid = task->tid, .time_ns = time, .id = 1
	};
}

static void add_exit(struct condenser *condenser, const struct machine_task *task, uint64_t time)
{
	struct synth_trailer trailer = trailer_of(task, time);

	synth_task(&condenser->records, PERF_RECORD_EXIT, 0, task->leader->ppid, task->leader->ppid,
		   &trailer);
}

/* The name that a reader will have met by then, or "". */
static const char *kept_name(const struct condenser *condenser, const struct machine_task *task,
			     uint64_t time)
{
	const struct plan *plan = plan_of(condenser, task);

	if (!plan->is_kept || !task->names.count || task->names.items[plan->first_name].time > time)
		return "";
	return machine_task_comm(task, time);
}

/* Returns the name that a reader is sure to give it by that, or "". */
static const char *add_birth(struct condenser *condenser, const struct machine_task *task)
{
	const struct task_table *table = &condenser->replay.table;
	const struct machine_task *creator =
		task_table_find(table, task->ppid, task->ptid, task->start_ns);
	const struct machine_task *earlier =
		task_table_find(table, task->pid, task->tid, task->start_ns - 1);
	struct synth_trailer trailer = trailer_of(task, task->start_ns);
	bool is_linked = plan_of(condenser, task)->is_linked;
	bool is_copy = is_linked || (task->leader != task && task->birth == TASK_BORN);

	if (task->birth == TASK_UNANNOUNCED)
		return "";
	/* Or a reader would take this one for more about the last owner of the tid. */
	if (!is_copy && earlier && earlier->number < task->number && !earlier->end_ns &&
	    plan_of(condenser, earlier)->is_kept)
		add_exit(condenser, earlier, task->start_ns);
	if (is_linked)
		trailer.time_ns = task->images.items[0].space->forked_ns;
	/* This flag keeps a reader from copying the parent's maps. */
	synth_task(&condenser->records, PERF_RECORD_FORK, is_copy ? 0 : PERF_RECORD_MISC_FORK_EXEC,
		   task->ppid, task->ptid, &trailer);
	if (!is_copy || !creator || creator->number >= task->number)
		return "";
	return kept_name(condenser, creator, trailer.time_ns);
}

/* Whether one of the execs that are kept has this time, and so gives the name. */
static bool is_exec_time(const struct machine_task *task, const struct plan *plan, uint64_t time)
{
	size_t index = machine_task_image_at(task, time);

	return task->leader == task && index >= MAX(plan->first_image, 1) &&
	       task->images.items[index].time == time;
}

static void add_names(struct condenser *condenser, const struct machine_task *task,
		      const char *inherited)
{
	const struct plan *plan = plan_of(condenser, task);

	for (size_t i = plan->first_name; i < task->names.count; i++) {
		const struct task_name *name = &task->names.items[i];
		struct synth_trailer trailer = trailer_of(task, name->time);

		if ((i || !*inherited || strcmp(name->comm, inherited)) &&
		    !is_exec_time(task, plan, name->time))
			synth_comm(&condenser->records, name->comm, 0, &trailer);
	}
}

/*
 * Adds the maps after a time. A JIT makes the same memory executable again and again, so where
 * there are many, those that change nothing are left out, unless a gap may yet have to spare them.
 */
static int add_later_maps(struct condenser *condenser, uint32_t pid,
			  const struct address_space *space, uint64_t after_ns)
{
	CLEANUP(address_space_deinit) struct address_space added = { 0 };
	const struct condense_opts *opts = condenser->opts;

	vec_for_each(mapping, &space->mappings) {
		if (mapping->time <= after_ns)
			continue;
		if (space->mappings.count > FEW_MAPS &&
		    mapping->time + GAP_LONGEST_LOOK_NS < opts->recent_ns) {
			if (address_space_has(&added, mapping))
				continue;
			if (address_space_map(&added, *mapping))
				return -ENOMEM;
		}
		if (mapping->source || opts->keeps_gaps)
			replay_add_mapping(&condenser->records, pid, mapping);
	}
	return 0;
}

/* What a reader will give a linked child: of its parent's titles, only the last is kept. */
static const struct argv *inherited_command(const struct machine_task *child)
{
	uint64_t forked_ns = child->images.items[0].space->forked_ns;
	const struct task_image *parents = machine_task_image(child->parent, forked_ns);

	if (parents->title && parents->title_ns < forked_ns)
		return parents->title;
	return parents->argv_ns < forked_ns ? parents->argv : NULL;
}

static void add_command(struct condenser *condenser, const struct machine_task *leader,
			enum argv_origin origin, const struct argv *argv, uint64_t time)
{
	struct synth_trailer trailer = trailer_of(leader, time);

	if (argv)
		argv_add_record(&condenser->records, origin, argv->words, argv->size, argv->is_cut,
				&trailer);
}

static void add_commands(struct condenser *condenser, const struct machine_task *leader,
			 size_t index)
{
	const struct task_image *image = &leader->images.items[index];
	uint64_t time = MAX(image->time, image->space->forked_ns);

	if (index || !plan_of(condenser, leader)->is_linked ||
	    image->argv != inherited_command(leader))
		add_command(condenser, leader, ARGV_OF_EXEC, image->argv,
			    MAX(image->argv_ns, time));
	add_command(condenser, leader, ARGV_SEEN, image->title, MAX(image->title_ns, time));
}

static int add_images(struct condenser *condenser, const struct machine_task *leader)
{
	const struct plan *plan = plan_of(condenser, leader);

	for (size_t i = plan->first_image; i < leader->images.count; i++) {
		const struct task_image *image = &leader->images.items[i];
		struct synth_trailer trailer = trailer_of(leader, image->time);
		bool has_base = i == plan->first_image && !plan->is_linked;

		if (i)
			synth_comm(&condenser->records,
				   machine_task_comm(leader, image->time) ?: "",
				   PERF_RECORD_MISC_COMM_EXEC, &trailer);
		add_commands(condenser, leader, i);
		for (size_t k = 0; has_base && k < plan->base.by_time.count; k++) {
			struct mapping piece = plan->base.by_time.items[k];

			piece.time = MAX(piece.time, image->time);
			replay_add_mapping(&condenser->records, leader->pid, &piece);
		}
		if (add_later_maps(condenser, leader->pid, image->space,
				   has_base ? base_time(leader, plan) : 0))
			return -ENOMEM;
	}
	return 0;
}

static int add_tasks(struct condenser *condenser)
{
	vec_for_each(at, &condenser->replay.table.tasks) {
		const struct machine_task *task = *at;

		if (!plan_of(condenser, task)->is_kept)
			continue;
		add_names(condenser, task, add_birth(condenser, task));
		if (task->leader == task && add_images(condenser, task))
			return -ENOMEM;
		if (task->end_ns)
			add_exit(condenser, task, task->end_ns);
	}
	return 0;
}

static void add_record(struct condenser *condenser, const struct perf_event_header *record)
{
	buf_add(&condenser->records, record, record->size);
}

static int add_kernel(struct condenser *condenser)
{
	CLEANUP(mapping_list_deinit) struct mapping_list base = { 0 };
	const struct replay *replay = &condenser->replay;
	uint64_t floor_ns = condenser->opts->floor_ns;

	vec_for_each(record, &replay->unplayed)
		if ((*record)->type != RECORD_GAP || condenser->opts->keeps_gaps)
			add_record(condenser, *record);
	if (address_space_list_at(&replay->ksymbols, floor_ns, &base))
		return -ENOMEM;
	vec_for_each(piece, &base.by_time) {
		const struct perf_record_ksymbol *symbol = piece->source;

		if (!(symbol->flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER) &&
		    piece->end - piece->start == symbol->length)
			add_record(condenser, piece->source);
	}
	vec_for_each(mapping, &replay->ksymbols.mappings)
		if (mapping->time > floor_ns)
			add_record(condenser, mapping->source);
	return 0;
}

/* Its FORK may be stamped a little later than the thread says that it began. */
static const struct machine_task *task_of(const struct condenser *condenser,
					  const struct wanted_thread *thread, uint64_t slack_ns)
{
	return task_table_find(&condenser->replay.table, thread->pid, thread->tid,
			       thread->start_ns + slack_ns);
}

static void keep(struct condenser *condenser, const struct machine_task *task)
{
	if (task)
		plan_of(condenser, task)->is_kept = true;
}

static uint64_t named_from(const struct condenser *condenser, const struct machine_task *task)
{
	const struct plan *plan = task ? plan_of(condenser, task) : NULL;

	if (plan && !plan->is_kept)
		return condenser->opts->floor_ns;
	return plan && plan->first_name ? task->names.items[plan->first_name].time : 0;
}

static int rewrite(const struct buf *track, const struct condense_opts *opts,
		   struct wanted_thread *wanted, size_t wanted_count, struct buf *out)
{
	CLEANUP(condenser_deinit) struct condenser condenser = { .opts = opts };

	if (replay_init(&condenser.replay, track, opts->recent_ns))
		return -ENOMEM;
	condenser.plans = calloc(condenser.replay.table.tasks.count + 1, sizeof(struct plan));
	if (!condenser.plans)
		return -ENOMEM;
	vec_for_each(task, &condenser.replay.table.tasks)
		plan_cuts(&condenser, *task);
	for (size_t i = 0; i < wanted_count; i++) {
		keep(&condenser, task_of(&condenser, &wanted[i], 0));
		keep(&condenser, task_of(&condenser, &wanted[i], FORK_SLACK_NS));
	}
	if (settle_plans(&condenser) || add_kernel(&condenser) || add_tasks(&condenser))
		return -ENOMEM;
	for (size_t i = 0; i < wanted_count; i++)
		wanted[i].named_from_ns =
			named_from(&condenser, task_of(&condenser, &wanted[i], 0));
	*out = condenser.records;
	condenser.records = (struct buf){ 0 };
	return 0;
}

int condense(const struct buf *track, const struct condense_opts *opts,
	     struct wanted_thread *wanted, size_t wanted_count, struct buf *out)
{
	AUTO_BUF unsorted = { 0 };

	return rewrite(track, opts, wanted, wanted_count, &unsorted) ?: replay_sort(&unsorted, out);
}
