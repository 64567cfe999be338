// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/complete_value.h"

#include <ctype.h>
#include <fcntl.h>
#include <glob.h>
#include <string.h>

#include "analysis/aggregate/hot_table.h"
#include "base/io.h"
#include "base/text.h"
#include "calls/call.h"
#include "calls/call_set.h"
#include "cli/list.h"
#include "perfdata/recording.h"
#include "perfdata/thread_table.h"
#include "sys/cgroup.h"
#include "sys/kernel_functions.h"
#include "sys/procfs.h"

enum task_field {
	TASK_PID,
	TASK_TID,
	TASK_COMM
};

void complete_offer(const char *typed, const char *word, const char *description)
{
	size_t length = strlen(word);
	char text[256], safe[256];

	if (!length || !text_starts_with(word, typed) ||
	    text_printable_prefix(word, length) < length)
		return;
	snprintf(text, sizeof(text), "%s", description);
	for (char *newline = text; (newline = strchr(newline, '\n'));)
		*newline = ' ';
	printf("%s\t%s\n", word, text_escape(text, safe, sizeof(safe)));
}

/* Kernel threads have no command line, and are offered only once a digit is typed. */
static void offer_running_tasks(const char *typed, const char *pattern)
{
	CLEANUP(globfree) glob_t found = { 0 };

	glob(pattern, GLOB_NOSORT, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		const char *id = basename(found.gl_pathv[i]);
		pid_t tid = strtol(id, NULL, 10);
		AUTO_BUF name = { 0 };
		AUTO_BUF line = { 0 };

		if (!text_starts_with(id, typed) || tid == getpid() ||
		    procfs_read(tid, "comm", &name) || !name.size)
			continue;
		if (!*typed && !procfs_read(tid, "cmdline", &line) && !line.size)
			continue;
		name.data[name.size - 1] = '\0';
		complete_offer(typed, id, name.data);
	}
}

static void offer_recorded_tasks(const char *typed, const char *path, enum task_field field)
{
	CLEANUP(thread_table_deinit) struct thread_table table = { 0 };
	AUTO_CLOSE int dir_fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct error ignored;

	if (dir_fd < 0 || thread_table_read(dir_fd, path, &table, &ignored))
		return;
	vec_for_each(row, &table.rows) {
		char id[16], name[sizeof(row->comm) + 1] = { 0 };

		memcpy(name, row->comm, sizeof(row->comm));
		snprintf(id, sizeof(id), "%u", row->tid);
		if (field == TASK_COMM)
			complete_offer(typed, name, "");
		else if (field == TASK_TID || row->tid == row->pid)
			complete_offer(typed, id, name);
	}
}

static void offer_recorded_events(const char *typed, const char *path)
{
	CLEANUP(warnings_deinit) struct warnings warnings = { 0 };
	AUTO(recording) *recording = NULL;
	struct error ignored;

	if (!recording_input_needs_copy(path) &&
	    !recording_open(path, &warnings, &recording, &ignored))
		vec_for_each(event, &recording->header.events.entries)
			complete_offer(typed, (*event)->name ?: "", "");
}

struct event_search {
	const char *typed;
	char group[128]; /* the last that was offered */
};

/* There are thousands of tracepoints, so up to the colon only their groups are offered. */
static void offer_event(const char *name, const char *kind, void *context)
{
	struct event_search *search = context;
	const char *colon = strchr(name, ':');

	if (!colon || (strchr(search->typed, ':') && !strcmp(kind, "tracepoint"))) {
		complete_offer(search->typed, name, kind);
	} else if (!search->group[0] || !text_starts_with(name, search->group)) {
		snprintf(search->group, sizeof(search->group), "%.*s", (int)(colon + 1 - name),
			 name);
		complete_offer(search->typed, search->group, kind);
	}
}

static void offer_call(void *typed, const char *name)
{
	complete_offer(typed, name, "");
}

/* There are tens of thousands, so they are offered only once a letter is typed. */
static void offer_kernel_functions(const char *typed)
{
	CLEANUP(kernel_functions_deinit) struct kernel_functions functions = { 0 };
	const char *last = "";
	struct error ignored;

	if (!*typed || kernel_functions_read(&functions, &ignored))
		return;
	vec_for_each(function, &functions.all) {
		if (strcmp(function->name, last) && !text_ends_with(function->name, ".cold"))
			complete_offer(typed, function->name, function->module ?: "");
		last = function->name;
	}
}

static void offer_errnos(const char *typed)
{
	for (int number = 1; syscall_failed(-number); number++)
		complete_offer(typed, syscall_error_name(-number) ?: "",
			       strerrordesc_np(number) ?: "");
}

static void offer_cgroups(const char *typed)
{
	int length = basename(typed) - typed;
	struct error ignored;
	AUTO_CLOSE int root_fd = cgroup_open_root(&ignored);
	AUTO_BUF path = { 0 };
	AUTO_CLOSEDIR DIR *dir = NULL;

	buf_printf(&path, "./%.*s", length, typed);
	dir = root_fd < 0 ? NULL : io_open_dir(root_fd, buf_text(&path));
	for (struct dirent *entry; dir && (entry = io_next_entry(dir));) {
		path.size = 0;
		buf_printf(&path, "%s%.*s%s/", *typed ? "" : "/", length, typed, entry->d_name);
		if (entry->d_type == DT_DIR)
			complete_offer(typed, buf_text(&path), "");
	}
}

static void offer_recorded(const char *typed, const char *name, const char *path)
{
	if (!strcmp(name, "PID"))
		offer_recorded_tasks(typed, path, TASK_PID);
	else if (!strcmp(name, "TID"))
		offer_recorded_tasks(typed, path, TASK_TID);
	else if (!strcmp(name, "COMM"))
		offer_recorded_tasks(typed, path, TASK_COMM);
	else if (!strcmp(name, "EVENT"))
		offer_recorded_events(typed, path);
}

static void offer_each(const char *typed, const char *const *words)
{
	for (; *words; words++)
		complete_offer(typed, *words, "");
}

/* name is one alternative of a placeholder: a word to be typed as it is, or a kind in capitals. */
static void offer(const struct completion *completion, const char *typed, const char *name)
{
	if (islower((unsigned char)*name))
		complete_offer(typed, name, "");
	else if (!strcmp(name, "KEY"))
		offer_each(typed, sort_key_names);
	else if (strstr(completion->command->usage, "RECORDING"))
		offer_recorded(typed, name, completion->recording);
	else if (!strcmp(name, "PID"))
		offer_running_tasks(typed, "/proc/[0-9]*");
	else if (!strcmp(name, "TID"))
		offer_running_tasks(typed, "/proc/[0-9]*/task/[0-9]*");
	else if (!strcmp(name, "EVENT") || !strcmp(name, "PATTERN"))
		list_events(offer_event, &(struct event_search){ .typed = typed });
	else if (!strcmp(name, "SET"))
		call_set_list(offer_call, (void *)typed);
	else if (!strcmp(name, "FUNC") || !strcmp(name, "GLOB"))
		offer_kernel_functions(typed);
	else if (!strcmp(name, "WHAT"))
		offer_each(typed, (const char *[]){ "syscall:all", "runq", "block", "lock", NULL });
	else if (!strcmp(name, "PART"))
		offer_each(typed, (const char *[]){ "comm", "pid", "tid", "cpu", "stack", NULL });
	else if (!strcmp(name, "ERRNO"))
		offer_errnos(typed);
	else if (!strcmp(name, "PATH"))
		offer_cgroups(typed);
}

static const char *kind_of_path(const char *name)
{
	if (!strcmp(name, "FILE"))
		return "files";
	if (!strcmp(name, "DIR"))
		return "directories";
	return strcmp(name, "RECORDING") ? NULL : "recordings";
}

/* As the shell counts, in which a character of UTF-8 is one. */
static size_t count_characters(const char *text, const char *end)
{
	size_t count = 0;

	for (; text < end; text++)
		count += (*text & 0xc0) != 0x80;
	return count;
}

void complete_value(const struct completion *completion, const char *placeholder)
{
	const char *typed = completion->word + completion->kept, *comma = strrchr(typed, ',');
	char copy[128], *rest = copy;

	snprintf(copy, sizeof(copy), "%s", placeholder + (*placeholder == '['));
	if (text_starts_with(copy, "SET") && text_starts_with(typed, "trace="))
		typed += strlen("trace=");
	if (comma && (text_starts_with(copy, "SET") || (strstr(copy, "[,") && !strchr(copy, '|'))))
		typed = comma + 1;
	for (bool is_first = true; rest; is_first = false) {
		char *name = strsep(&rest, "|");

		name[strcspn(name, "[]")] = '\0';
		if (is_first)
			printf("%s %zu\n", kind_of_path(name) ?: "words",
			       count_characters(completion->word, typed));
		offer(completion, typed, name);
	}
}
