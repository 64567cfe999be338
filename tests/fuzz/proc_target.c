// SPDX-License-Identifier: GPL-2.0-or-later
/* The text of /proc and /sys: maps, status, stat, cgroup, modules, kallsyms and PMU formats. */
#include <fcntl.h>
#include <string.h>

#include "fuzz/fuzz.h"
#include "perfdata/synth.h"
#include "record/assets/describe.h"
#include "record/assets/jit_maps.h"
#include "record/assets/kernel_code.h"
#include "record/core/target.h"
#include "sys/cgroup.h"
#include "sys/container.h"
#include "sys/pmu.h"
#include "sys/procfs.h"
#include "sys/task_state.h"

WRAP(int, untrusted_open_root, UNUSED pid_t tid)
{
	return open(".", O_PATH | O_CLOEXEC);
}

static void require_whole_records(const struct buf *records)
{
	size_t size = 0;

	for_each_record(record, records) {
		REQUIRE(record->size >= sizeof(*record) && record->size % 8 == 0);
		size += record->size;
	}
	REQUIRE(size == records->size);
}

static void read_maps(void)
{
	struct describe_request request = { getpid(), getpid(), 0x7ffc0000, 1, true };
	AUTO_BUF records = { 0 };

	describe_process(&request, &records);
	require_whole_records(&records);
}

/* The same text serves as status, stat and comm. */
static void read_status(void)
{
	CLEANUP(notes_deinit) struct notes notes;
	struct jit_maps maps = { .max_sources = 1, .notes = &notes };
	pid_t pid = getppid();
	struct target target = { .pids = { &pid, 1, 1 } };
	AUTO_BUF description = { 0 };
	struct error err;

	notes_init(&notes);
	target_resolve(&target, &err);
	target_describe(&target, &description);
	jit_maps_add(&maps, &(struct jit_process){ .pid = getpid(), .inner_pid = 1 }, getpid());
	jit_maps_deinit(&maps);
}

/* And here as stat, status, schedstat and children. */
static void read_task(void)
{
	CLEANUP(task_list_deinit) struct task_list children = { 0 };
	struct task_state state;

	if (!task_state_read_all(1, &state))
		REQUIRE(state.pid && memchr(state.comm, '\0', sizeof(state.comm)));
	REQUIRE(!task_list_read_children(1, &children));
	vec_for_each(child, &children.ids)
		REQUIRE(*child > 0);
}

static void read_cgroup(void)
{
	char path[PATH_MAX], id[CONTAINER_ID_SIZE], pattern[CONTAINER_PATTERN_SIZE];

	if (cgroup_path_of_task(1, path) || !container_id_in_path(path, id))
		return;
	REQUIRE(*id && !strchr(id, '/') && strstr(path, id));
	for (unsigned int i = 0; container_pattern(id, i, pattern); i++)
		REQUIRE(*pattern);
}

/* The halves are what was loaded at the start and at the end; the whole serves as kallsyms. */
static void read_modules(const struct buf *text)
{
	CLEANUP(kernel_modules_deinit) struct kernel_modules before = { 0 };
	CLEANUP(kernel_modules_deinit) struct kernel_modules added = { 0 };
	const struct buf halves[] = { { text->data, text->size / 2, 0, false },
				      { text->data + text->size / 2, text->size - text->size / 2, 0,
					false } };
	AUTO_BUF picked = { 0 };
	AUTO_BUF merged = { 0 };
	AUTO_BUF records = { 0 };

	fuzz_proc_text = &halves[0];
	kernel_modules_read(&before);
	fuzz_proc_text = &halves[1];
	kernel_modules_read_new(&before, &added);
	kernel_modules_pick_symbols(text, &picked);
	kernel_modules_merge_symbols(&before, &picked, &added, text, &merged);
	kernel_code_add_maps(text, &records);
	kernel_code_add_modules(&before, &records);
	require_whole_records(&records);
}

/* A format, and on the next line an event. */
static void read_pmu(char *text)
{
	const char *format = strsep(&text, "\n");
	struct perf_event_attr attr = { 0 };
	struct error err;

	fuzz_write("cpu/format/event", format, strlen(format));
	fuzz_write("cpu/events/stalls", text, text ? strlen(text) : 0);
	pmu_encode(AT_FDCWD, "cpu", "stalls,event=5", &attr, &err);
}

void target_prepare(void)
{
	fuzz_write("tmp/perf-1.map", "", 0);
	fuzz_write("cpu/type", "4\n", 2);
}

void target_run(char mode, char *data, size_t size)
{
	const struct buf text = { .data = data, .size = size };

	fuzz_proc_text = &text;
	if (mode == 'm')
		read_maps();
	else if (mode == 's')
		read_status();
	else if (mode == 't')
		read_task();
	else if (mode == 'c')
		read_cgroup();
	else if (mode == 'k')
		read_modules(&text);
	else if (mode == 'p')
		read_pmu(data);
	fuzz_proc_text = NULL;
}
