// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/core/target.h"

#include <signal.h>

#include "sys/procfs.h"

#define DESCRIPTION_LIMIT 120

static int check_task(pid_t id, bool is_process, struct error *err)
{
	const char *noun = is_process ? "process" : "thread", *tgid;
	AUTO_BUF status = { 0 };
	int ret;

	if (kill(id, 0) && errno == ESRCH) {
		ret = error_set(err, -ESRCH, "cannot trace %s %d: no such %s", noun, id, noun);
		error_hint(err,
			   "ids are those of hytrace's own PID namespace, as `ps` shows them here");
		return ret;
	}
	if (id == getpid())
		return error_set(err, -EINVAL, "cannot trace %s %d: it is hytrace itself", noun,
				 id);
	if (!is_process || procfs_read(id, "status", &status))
		return 0;
	tgid = procfs_status_value(status.data, "Tgid");
	if (!tgid || atoi(tgid) == id)
		return 0;
	ret = error_set(err, -EINVAL, "cannot trace process %d: it is a thread of process %d", id,
			atoi(tgid));
	error_hint(err, "use -t %d for the thread, or -p %d for the process", id, atoi(tgid));
	return ret;
}

int target_resolve(struct target *target, struct error *err)
{
	int ret = 0;

	if (!procfs_is_ours()) {
		ret = error_set(err, -ENOENT,
				"/proc is missing, or belongs to another PID namespace");
		error_hint(err, "mount this namespace's own, as `unshare --mount-proc` does");
	}
	vec_for_each(pid, &target->pids)
		ret = ret ?: check_task(*pid, true, err);
	vec_for_each(tid, &target->tids)
		ret = ret ?: check_task(*tid, false, err);
	if (target_is_cgroup(target))
		ret = ret ?: cgroup_target_find(&target->cgroup, err);
	return ret;
}

pid_t target_any_task(const struct target *target)
{
	if (target->pids.count)
		return target->pids.items[0];
	return target->tids.count ? target->tids.items[0] : target->cgroup.any_task;
}

static void describe_task(const char *noun, pid_t id, struct buf *out)
{
	AUTO_BUF comm = { 0 };

	if (out->size > DESCRIPTION_LIMIT)
		return;
	buf_printf(out, "%s%s %d", out->size ? ", " : "", noun, id);
	if (!procfs_read(id, "comm", &comm) && comm.size)
		buf_printf(out, " (%.*s)", (int)comm.size - 1, comm.data);
}

void target_describe(const struct target *target, struct buf *out)
{
	if (target->all)
		buf_add_text(out, "every task");
	else if (target->judged)
		buf_add_text(out, target->judged);
	else if (target->cgroup.pod)
		buf_printf(out, "pod %s", target->cgroup.pod);
	else if (target->cgroup.path)
		buf_printf(out, "cgroup %s", target->cgroup.path);
	else if (target->cgroup.container)
		buf_printf(out, "container %s", target->cgroup.container);
	vec_for_each(pid, &target->pids)
		describe_task("pid", *pid, out);
	vec_for_each(tid, &target->tids)
		describe_task("tid", *tid, out);
	for (char *const *word = target->command; target->launched && *word; word++)
		if (word == target->command || !target->hides_arguments)
			buf_printf(out, "%s%s", out->size ? " " : "", *word);
	if (out->size > DESCRIPTION_LIMIT) {
		out->size = DESCRIPTION_LIMIT;
		buf_add_text(out, "...");
	}
	if (target->follow_forks && (target->pids.count || target->tids.count))
		buf_add_text(out, " and descendants");
}
