// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/stream/selection.h"

#include <fnmatch.h>
#include <string.h>

#include "base/buf.h"
#include "base/clock.h"
#include "base/units.h"

#define MILLION 1000000
#define COMM_LENGTH 15

void selection_deinit(struct selection *selection)
{
	u64map_deinit(&selection->pids);
	u64map_deinit(&selection->tids);
	vec_for_each(comm, &selection->comms)
		free(*comm);
	vec_deinit(&selection->comms);
	vec_for_each(pattern, &selection->cmdlines)
		free(*pattern);
	vec_deinit(&selection->cmdlines);
	u64map_deinit(&selection->commands);
	vec_for_each(name, &selection->event_names)
		free(*name);
	vec_deinit(&selection->event_names);
	free(TAKE(selection->events));
}

static int add_ids(struct u64map *ids, const char *list, struct error *err)
{
	AUTO_FREE char *copy = strdup(list);
	bool is_valid = false;
	uint64_t id;

	if (!copy)
		return error_no_memory(err);
	for (char *rest = NULL, *word = strtok_r(copy, ", \t\r\n", &rest); word;
	     word = strtok_r(NULL, ", \t\r\n", &rest)) {
		is_valid = !units_parse_count(word, &id) && id <= INT32_MAX;
		if (!is_valid)
			break;
		if (u64map_put(ids, id, ids))
			return error_no_memory(err);
	}
	return is_valid ? 0 : error_set(err, -EINVAL, "expected numbers separated by commas");
}

int selection_add_pids(struct selection *selection, const char *list, struct error *err)
{
	return add_ids(&selection->pids, list, err);
}

int selection_add_tids(struct selection *selection, const char *list, struct error *err)
{
	return add_ids(&selection->tids, list, err);
}

static int add_names(struct selection *selection, bool is_comm, const char *list, struct error *err)
{
	for (const char *start = list, *end; start; start = *end ? end + 1 : NULL) {
		char *name;

		end = strchrnul(start, ',');
		if (end == start)
			return error_set(err, -EINVAL, "expected names separated by commas");
		/* The kernel keeps only the start of a thread's name. */
		name = strndup(start, end - start);
		if (name && is_comm && strlen(name) > COMM_LENGTH &&
		    strcspn(name, "*?[") >= COMM_LENGTH)
			name[COMM_LENGTH] = '\0';
		if (!name || (is_comm ? vec_push(&selection->comms, name)
				      : vec_push(&selection->event_names, name))) {
			free(name);
			return error_no_memory(err);
		}
	}
	return 0;
}

int selection_add_comms(struct selection *selection, const char *list, struct error *err)
{
	return add_names(selection, true, list, err);
}

int selection_add_events(struct selection *selection, const char *list, struct error *err)
{
	return add_names(selection, false, list, err);
}

int selection_add_cmdline(struct selection *selection, const char *pattern, struct error *err)
{
	char *copy;

	if (!*pattern)
		return error_set(err, -EINVAL, "expected a part of a command line");
	copy = strdup(pattern);
	if (!copy || vec_push(&selection->cmdlines, copy)) {
		free(copy);
		return error_no_memory(err);
	}
	return 0;
}

int selection_copy(const struct selection *selection, struct selection *out)
{
	struct error ignored;
	int ret = 0;

	*out = (struct selection){ .from = selection->from,
				   .to = selection->to,
				   .is_for_shares = selection->is_for_shares,
				   .clips_waits = selection->clips_waits };
	u64map_for_each(entry, &selection->pids)
		ret = ret ?: u64map_put(&out->pids, entry->key, &out->pids);
	u64map_for_each(entry, &selection->tids)
		ret = ret ?: u64map_put(&out->tids, entry->key, &out->tids);
	vec_for_each(comm, &selection->comms)
		ret = ret ?: selection_add_comms(out, *comm, &ignored);
	vec_for_each(name, &selection->event_names)
		ret = ret ?: selection_add_events(out, *name, &ignored);
	vec_for_each(pattern, &selection->cmdlines)
		ret = ret ?: selection_add_cmdline(out, *pattern, &ignored);
	return ret;
}

static int parse_bound(char *text, struct time_bound *out)
{
	size_t length = strlen(text);
	int ret;

	*out = (struct time_bound){ TIME_OPEN, 0 };
	if (!length)
		return 0;
	if (text[length - 1] != '%') {
		out->kind = text[0] == '+' ? TIME_SINCE_START : TIME_ABSOLUTE;
		return units_parse_duration(text + (text[0] == '+'), &out->value);
	}
	/* As seconds, which reads the fraction exactly. */
	text[length - 1] = 's';
	ret = text[strspn(text, "0123456789.") + 1] ? -EINVAL
						    : units_parse_duration(text, &out->value);
	out->kind = TIME_PERMILLION;
	out->value /= 100 * NS_PER_SEC / MILLION;
	return !ret && out->value > MILLION ? -ERANGE : ret;
}

int selection_set_time(struct selection *selection, const char *range, struct error *err)
{
	AUTO_FREE char *copy = strdup(range);
	char *middle = copy ? strpbrk(copy, strchr(copy, '%') ? ",-" : ",") : NULL;

	if (middle)
		*middle = '\0';
	if (!middle || parse_bound(copy, &selection->from) ||
	    parse_bound(middle + 1, &selection->to))
		return error_set(
			err, -EINVAL,
			"expected START,END such as 1361.5,1362 or +1s,+2.5s or 10%%,20%%");
	if (selection->from.kind == selection->to.kind &&
	    selection->from.value > selection->to.value)
		return error_set(err, -EINVAL, "it ends before it starts");
	return 0;
}

static uint64_t bound_time(struct time_bound bound, uint64_t first_ns, uint64_t last_ns,
			   uint64_t otherwise)
{
	if (bound.kind == TIME_PERMILLION)
		return first_ns + (unsigned __int128)(last_ns - first_ns) * bound.value / MILLION;
	if (bound.kind == TIME_SINCE_START)
		return first_ns + bound.value;
	return bound.kind == TIME_ABSOLUTE ? bound.value : otherwise;
}

static int unknown_event(const struct attr_table *events, const char *name, struct error *err)
{
	int ret = error_set(err, -ENOENT, "the recording has no event named '%s'", name);
	AUTO_BUF list = { 0 };

	vec_for_each(entry, &events->entries)
		if (!attr_entry_is_dummy(*entry))
			buf_printf(&list, "%s%s", list.size ? ", " : "", (*entry)->name);
	error_hint(err, "its events are: %s", buf_text(&list));
	return ret;
}

static bool is_named(const struct attr_entry *entry, const char *pattern)
{
	const char *colon = strchr(entry->name, ':');

	return attr_entry_matches(entry, pattern) || !fnmatch(pattern, entry->name, 0) ||
	       (colon && entry->attr.type == PERF_TYPE_TRACEPOINT &&
		!fnmatch(pattern, colon + 1, 0));
}

int selection_bind(struct selection *selection, const struct attr_table *events, uint64_t first_ns,
		   uint64_t last_ns, struct error *err)
{
	selection->from_ns = bound_time(selection->from, first_ns, last_ns, 0);
	selection->to_ns = bound_time(selection->to, first_ns, last_ns, UINT64_MAX);
	free(selection->events);
	selection->events = calloc(events->entries.count, sizeof(bool));
	if (!selection->events)
		return error_no_memory(err);
	memset(selection->events, !selection->event_names.count, events->entries.count);
	vec_for_each(name, &selection->event_names) {
		bool found = false;

		vec_for_each(entry, &events->entries)
			if (is_named(*entry, *name))
				found = selection->events[(*entry)->index] = true;
		if (!found)
			return unknown_event(events, *name, err);
	}
	return 0;
}

void selection_bind_window(struct selection *selection, uint64_t start_ns)
{
	selection->is_window = start_ns && selection->is_for_shares && !selection->from.kind;
	if (selection->is_window)
		selection->from_ns = start_ns;
}

int selection_bind_commands(struct selection *selection, const struct task_table *tasks,
			    struct error *err)
{
	char line[ARGV_LINE_SIZE];

	selection->tasks = tasks;
	if (selection->cmdlines.count && !tasks->commands.entries.count) {
		int ret = error_set(err, -ENOENT, "the recording has no command lines");

		error_hint(
			err,
			"it was made with --no-argv, by an older hytrace or by perf; --comm selects by name");
		return ret;
	}
	vec_for_each(pattern, &selection->cmdlines) {
		AUTO_BUF glob = { 0 };

		buf_printf(&glob, "*%s*", *pattern);
		vec_for_each(entry, &tasks->commands.entries) {
			struct argv *argv = (struct argv *)(*entry)->value;

			argv_line(argv, line, sizeof(line));
			if (glob.failed ||
			    ((strstr(line, *pattern) || !fnmatch(glob.data, line, 0)) &&
			     u64map_put(&selection->commands, (uintptr_t)argv, argv)))
				return error_no_memory(err);
		}
	}
	return 0;
}

static bool matches_image(const struct selection *selection, const struct task_image *image)
{
	return image && (u64map_get(&selection->commands, (uintptr_t)image->argv) ||
			 u64map_get(&selection->commands, (uintptr_t)image->title));
}

static bool matches_ids(const struct selection *selection, uint32_t pid, uint32_t tid,
			const char *comm)
{
	if ((selection->pids.count && !u64map_get(&selection->pids, pid)) ||
	    (selection->tids.count && !u64map_get(&selection->tids, tid)))
		return false;
	vec_for_each(name, &selection->comms)
		if (!strcmp(*name, comm) || (strpbrk(*name, "*?[") && !fnmatch(*name, comm, 0)))
			return true;
	return !selection->comms.count;
}

bool selection_matches(const struct selection *selection, const struct trace_event *event)
{
	const struct decoded_record *record = event->record;

	if (record->time < selection->from_ns || record->time > selection->to_ns)
		return false;
	if (event->kind == TRACE_SAMPLE || event->kind == TRACE_LOST
		    ? !selection->events[record->event->index]
		    : selection->event_names.count)
		return false;
	if (selection->cmdlines.count &&
	    !matches_image(selection, machine_task_image(event->task, record->time)))
		return false;
	return matches_ids(selection, record->pid, record->tid, event->comm);
}

bool selection_matches_thread(const struct selection *selection, const struct thread_row *row)
{
	if (selection->cmdlines.count &&
	    !matches_image(selection, task_table_last_image(selection->tasks, row)))
		return false;
	return matches_ids(selection, row->pid, row->tid, row->comm);
}

bool selection_is_narrowed(const struct selection *selection)
{
	return selection->pids.count || selection->tids.count || selection->comms.count ||
	       selection->cmdlines.count || selection->event_names.count || selection->from.kind ||
	       selection->to.kind;
}
