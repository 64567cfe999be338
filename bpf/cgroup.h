/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The programs that follow a traced cgroup. */
#pragma once

#include <bpf/bpf_tracing.h>

#include "match.h"
#include "scope.h"

static __always_inline bool is_v2(struct cgroup *cgroup)
{
	return !cgroup->root->hierarchy_id;
}

SEC("tp_btf/cgroup_attach_task")
int BPF_PROG(hytrace_cgroup_move, struct cgroup *to, const char *path, struct task_struct *task,
	     bool whole_process)
{
	bool was_member;
	struct member *member;

	if (!is_v2(to))
		return 0;
	member = member_of(task);
	was_member = member && member->state != MEMBER_OUTSIDE;
	reconcile(task);
	if (whole_process && task->signal->nr_threads > 1 &&
	    (was_member || in_scope(task) || task->flags & PF_EXITING)) {
		COUNT(control.scans_wanted, 1);
		call_recorder();
	}
	return 0;
}

static __always_inline bool is_under_awaited_parent(struct cgroup *cgroup)
{
	for (__u32 depth = 0; cgroup && depth < MAX_CGROUP_DEPTH;
	     depth++, cgroup = parent_of(cgroup))
		if (depth == control.awaited_depth)
			return cgroup->kn->id == control.awaited_parent_id;
	return false;
}

static __always_inline void tell_watch(struct cgroup *cgroup, __u64 flags)
{
	struct hy_watch *watch = the_watch();

	if (!watch || !is_v2(cgroup))
		return;
	if (!watch->first_new_id && !flags)
		ONCE(watch->first_new_id) = cgroup->kn->id;
	ONCE(watch->news[watch->news_count % HY_WATCH_NEWS]) = cgroup->kn->id | flags;
	COUNT(watch->news_count, 1);
	call_recorder();
}

/* Knowing the cgroup before its mkdir returns is what catches its very first process. */
SEC("tp_btf/cgroup_mkdir")
int BPF_PROG(hytrace_cgroup_new, struct cgroup *cgroup, const char *path)
{
	__u64 address;

	if (config.watches_cgroups) {
		tell_watch(cgroup, 0);
		return 0;
	}
	if (ONCE(control.cgroup_id) || !is_v2(cgroup) ||
	    (control.awaited_depth && !is_under_awaited_parent(cgroup)))
		return 0;
	bpf_probe_read_kernel(&address, sizeof(address), &ctx[1]);
	for (__u32 i = 0; i < HY_MAX_AWAITED && i < ONCE(control.awaited_patterns); i++)
		if (match_text(i, address, false, HY_MAX_TEXT_SIZE))
			ONCE(control.cgroup_id) = cgroup->kn->id;
	return 0;
}

SEC("tp_btf/cgroup_rmdir")
int BPF_PROG(hytrace_cgroup_gone, struct cgroup *cgroup)
{
	if (config.watches_cgroups) {
		tell_watch(cgroup, HY_CGROUP_GONE);
	} else if (is_v2(cgroup) && cgroup->kn->id == ONCE(control.cgroup_id)) {
		if (config.follows_restarts)
			ONCE(control.cgroup_id) = 0;
		COUNT(control.cgroup_gone, 1);
		call_recorder();
	}
	return 0;
}
