// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/web/lanes.h"

#include <sys/wait.h>

#include "analysis/aggregate/process_tree.h"

static struct lane *add_lane(struct lanes *lanes, const struct thread_row *row)
{
	struct lane *lane = arena_zeros(&lanes->memory, sizeof(*lane));

	if (!lane)
		return NULL;
	lane->row = *row;
	lane->row.serial = lanes->all.count;
	lane->row.comm[sizeof(row->comm) - 1] = '\0';
	lane->earlier = u64map_get(&lanes->latest, row->tid);
	if (vec_push(&lanes->all, lane) || u64map_put(&lanes->latest, row->tid, lane))
		return NULL;
	return lane;
}

static int add_tasks(struct lanes *lanes)
{
	const struct machine_task *task;

	for (size_t i = 0; (task = machine_task_at(lanes->analysis->machine, i)); i++) {
		const char *comm = machine_task_comm(task, UINT64_MAX);
		struct thread_row row = {
			.pid = task->pid,
			.tid = task->tid,
			.ppid = task->leader->ppid,
			.start_ns = task->start_ns,
			.end_ns = task->end_ns == UINT64_MAX ? 0 : task->end_ns,
			.flags = task->start_ns ? 0 : THREAD_ROW_PREEXISTING,
		};

		if (comm)
			memcpy(row.comm, comm, COMM_SIZE);
		if (!add_lane(lanes, &row))
			return -ENOMEM;
	}
	return 0;
}

int lanes_init(struct lanes *lanes, struct analysis *analysis)
{
	CLEANUP(thread_table_deinit) struct thread_table table = { 0 };
	const struct recording *recording = analysis->recording;
	struct error err;

	*lanes = (struct lanes){ .analysis = analysis };
	if (recording->is_hytrace &&
	    thread_table_read(recording->dir_fd, recording->path, &table, &err))
		warnings_add(&analysis->warnings, "%s", err.message);
	vec_for_each(row, &table.rows) {
		struct lane *lane = add_lane(lanes, row);

		if (!lane)
			return -ENOMEM;
		lane->has_usage = thread_row_has_usage(row) && !(row->flags & THREAD_ROW_ROUGH);
	}
	return table.rows.count ? 0 : add_tasks(lanes);
}

void lanes_deinit(struct lanes *lanes)
{
	vec_deinit(&lanes->all);
	u64map_deinit(&lanes->latest);
	arena_deinit(&lanes->memory);
}

const struct lane *lanes_use(struct lanes *lanes, const struct trace_event *event)
{
	const struct decoded_record *record = event->record;
	struct lane *lane = u64map_get(&lanes->latest, record->tid);

	while (lane && lane->earlier && lane->row.start_ns > record->time)
		lane = lane->earlier;
	if (!lane) {
		struct thread_row row = {
			.pid = record->pid,
			.tid = record->tid,
			.flags = THREAD_ROW_PREEXISTING,
		};

		memcpy(row.comm, event->comm, COMM_SIZE);
		lane = add_lane(lanes, &row);
	}
	if (lane)
		lane->is_used = true;
	return lane;
}

static bool is_selected(const struct selection *selection, const struct thread_row *row)
{
	if (row->start_ns > selection->to_ns || (row->end_ns && row->end_ns < selection->from_ns))
		return false;
	return selection_matches_thread(selection, row);
}

static void write_lane(const struct lanes *lanes, const struct process_tree_line *line,
		       struct json *json)
{
	const struct lane *lane = lanes->all.items[line->row->serial];
	const struct thread_row *row = &lane->row;
	const struct argv *argv = task_image_command(
		task_table_last_image(machine_tasks(lanes->analysis->machine), row));
	char command[ARGV_LINE_SIZE];

	json_begin_object(json, NULL);
	json_unsigned(json, "lane", row->serial);
	json_unsigned(json, "depth", line->depth + !line->starts_process);
	json_signed(json, "pid", (int32_t)row->pid);
	json_signed(json, "tid", (int32_t)row->tid);
	json_string(json, "comm", row->comm);
	if (argv && line->starts_process)
		json_string(json, "cmdline", argv_line(argv, command, sizeof(command)));
	if (!(row->flags & THREAD_ROW_PREEXISTING))
		json_unsigned(json, "born", row->start_ns);
	if (row->end_ns)
		json_unsigned(json, "ended", row->end_ns);
	if (lane->has_usage)
		json_unsigned(json, "cpu", row->cpu_ns);
	if (row->lost)
		json_unsigned(json, "lost", row->lost);
	if (thread_row_signal(row))
		json_string(json, "signal", deaths_signal_name(thread_row_signal(row)).text);
	else if (row->flags & THREAD_ROW_EXITED)
		json_unsigned(json, "status", WEXITSTATUS(row->wait_status));
	json_end_object(json);
}

int lanes_write(const struct lanes *lanes, struct json *json, const char *key)
{
	CLEANUP(thread_table_deinit) struct thread_table shown = { 0 };
	CLEANUP(process_tree_deinit) struct process_tree tree = { 0 };

	vec_for_each(lane, &lanes->all)
		if (((*lane)->is_used || is_selected(lanes->analysis->selection, &(*lane)->row)) &&
		    vec_push(&shown.rows, (*lane)->row))
			return -ENOMEM;
	if (process_tree_init(&tree, &shown))
		return -ENOMEM;
	json_begin_array(json, key);
	vec_for_each(line, &tree.lines)
		write_lane(lanes, line, json);
	json_end_array(json);
	return 0;
}
