// SPDX-License-Identifier: GPL-2.0-or-later
#include "sys/task_state.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/io.h"
#include "sys/procfs.h"

/* As proc(5) numbers them. */
enum stat_field {
	STAT_PPID = 4,
	STAT_FLAGS = 9,
	STAT_MINOR_FAULTS = 10,
	STAT_MAJOR_FAULTS = 12,
	STAT_START_TIME = 22,
	STAT_START_STACK = 28,
	STAT_ARG_START = 48,
	STAT_ARG_END = 49,
};

#define PF_EXITING 0x4
#define PF_KTHREAD 0x200000

/* /proc/TID itself would give the sums of the whole process. */
static int read_own(pid_t tid, const char *name, struct buf *out)
{
	char path[40];

	snprintf(path, sizeof(path), "task/%d/%s", tid, name);
	return procfs_read(tid, path, out);
}

int task_state_read(pid_t tid, struct task_state *out)
{
	uint64_t fields[STAT_ARG_END + 1] = { 0 }, since_boot_ns, suspended_ns;
	AUTO_BUF text = { 0 };
	int ret = read_own(tid, "stat", &text);
	const char *name, *name_end;
	char *rest;

	*out = (struct task_state){ 0 };
	if (ret)
		return ret;
	/* The name may have parentheses of its own. */
	name = strchr(buf_text(&text), '(');
	name_end = strrchr(buf_text(&text), ')');
	if (!name || !name_end || name_end < name || strlen(name_end) < strlen(") S "))
		return -ESRCH;
	memcpy(out->comm, name + 1, MIN((size_t)(name_end - name - 1), sizeof(out->comm) - 1));
	out->is_zombie = name_end[2] == 'Z' || name_end[2] == 'X';
	rest = (char *)name_end + strlen(") S");
	for (size_t i = STAT_PPID; i < ARRAY_SIZE(fields); i++)
		fields[i] = strtoull(rest, &rest, 10);
	out->ppid = fields[STAT_PPID];
	out->is_exiting = fields[STAT_FLAGS] & PF_EXITING;
	out->is_kernel = fields[STAT_FLAGS] & PF_KTHREAD;
	out->minor_faults = fields[STAT_MINOR_FAULTS];
	out->major_faults = fields[STAT_MAJOR_FAULTS];
	out->stack_start = fields[STAT_START_STACK];
	out->argv_size = fields[STAT_ARG_END] - MIN(fields[STAT_ARG_START], fields[STAT_ARG_END]);
	since_boot_ns = clock_unshift_ns(
		CLOCK_BOOTTIME, fields[STAT_START_TIME] * (NS_PER_SEC / sysconf(_SC_CLK_TCK)));
	suspended_ns = -clock_now_ns();
	suspended_ns += clock_read_ns(CLOCK_BOOTTIME);
	out->birth_ns = since_boot_ns - MIN(since_boot_ns, suspended_ns);
	out->birth_wall_ns =
		clock_read_ns(CLOCK_REALTIME) - clock_read_ns(CLOCK_BOOTTIME) + since_boot_ns;
	return 0;
}

int task_state_read_times(pid_t tid, struct task_state *out)
{
	AUTO_BUF text = { 0 };
	int ret = read_own(tid, "schedstat", &text);
	char *rest;

	out->cpu_ns = strtoull(buf_text(&text), &rest, 10);
	out->run_delay_ns = strtoull(rest, NULL, 10);
	return ret;
}

/* The last number on that line. */
static uint64_t status_number(const struct buf *status, const char *key)
{
	const char *at = procfs_status_value(buf_text(status), key);
	uint64_t number = 0;

	for (char *end; at && *at != '\n'; at = end) {
		uint64_t next = strtoull(at, &end, 10);

		if (end == at)
			break;
		number = next;
	}
	return number;
}

static uid_t effective_uid(const struct buf *status)
{
	const char *ids = procfs_status_value(buf_text(status), "Uid");
	unsigned int effective;

	return ids && sscanf(ids, "%*u %u", &effective) == 1 ? effective : 0;
}

int task_state_read_all(pid_t tid, struct task_state *out)
{
	AUTO_BUF status = { 0 };
	int ret = task_state_read(tid, out) ?: read_own(tid, "status", &status);

	if (ret)
		return ret;
	out->pid = status_number(&status, "Tgid");
	out->inner_pid = status_number(&status, "NStgid") ?: (uint64_t)out->pid;
	out->inner_tid = status_number(&status, "NSpid") ?: (uint64_t)tid;
	out->owner = effective_uid(&status);
	out->voluntary_switches = status_number(&status, "voluntary_ctxt_switches");
	out->involuntary_switches = status_number(&status, "nonvoluntary_ctxt_switches");
	/* Not every kernel keeps them. */
	task_state_read_times(tid, out);
	return out->pid ? 0 : -ESRCH;
}

uint32_t task_foreign_mounts(pid_t tid)
{
	struct stat ours, theirs;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/ns/mnt", tid);
	if (stat("/proc/self/ns/mnt", &ours) || stat(path, &theirs) || ours.st_ino == theirs.st_ino)
		return 0;
	return theirs.st_ino;
}

int task_list_read_children(pid_t tid, struct task_list *out)
{
	AUTO_BUF children = { 0 };
	int ret = read_own(tid, "children", &children);

	for (char *rest = children.data; !ret && rest;) {
		pid_t child = atoi(strsep(&rest, " "));

		ret = child > 0 ? vec_push(&out->ids, child) : 0;
	}
	return ret;
}

int task_list_read(pid_t pid, struct task_list *out)
{
	AUTO_CLOSEDIR DIR *dir = NULL;
	struct dirent *entry;
	char path[32] = "/proc";

	if (pid)
		snprintf(path, sizeof(path), "/proc/%d/task", pid);
	dir = io_open_dir(AT_FDCWD, path);
	if (!dir)
		return -errno;
	while ((entry = io_next_entry(dir)))
		if (atoi(entry->d_name) > 0 && vec_push(&out->ids, atoi(entry->d_name)))
			return -ENOMEM;
	return 0;
}

void task_list_deinit(struct task_list *list)
{
	vec_deinit(&list->ids);
}
