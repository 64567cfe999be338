/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Targets that are a place rather than a family: a cgroup, many, or the whole machine. */
#pragma once

#include "hytrace/watch.h"
#include "member.h"

#define MAX_CGROUP_DEPTH 32

static __always_inline struct cgroup *parent_of(struct cgroup *cgroup)
{
	struct cgroup_subsys_state *parent = cgroup->self.parent;

	return parent ? parent->cgroup : NULL;
}

static __always_inline struct hy_watch *the_watch(void)
{
	__u32 key = 0;

	return bpf_map_lookup_elem(&watches, &key);
}

/* The recorder enters an id before it calls it judged, so they are read the other way round. */
static __always_inline bool is_watched(__u64 id)
{
	struct hy_watch *watch = the_watch();
	__u64 *bucket, difference = -1ULL;

	if (!watch)
		return false;
	if (id > ONCE(watch->judged_id) && ONCE(watch->first_new_id) && id >= watch->first_new_id)
		return true;
	bucket = watch->wanted[HY_WATCH_BUCKET(id)];
#pragma nounroll
	for (int i = 0; i < HY_WATCH_WAYS && difference; i++)
		difference = ONCE(bucket[at_most(i, HY_WATCH_WAYS - 1)]) ^ id;
	return !difference;
}

static __noinline bool in_scope(struct task_struct *task)
{
	__u64 wanted = ONCE(control.cgroup_id);
	struct cgroup *cgroup;

	if (config.scope == HY_SCOPE_ALL)
		return task->pid;
	cgroup = task->cgroups->dfl_cgrp;
	if (config.scope == HY_SCOPE_WATCHED)
		return is_watched(cgroup->kn->id);
#pragma nounroll
	for (int depth = 0; cgroup && depth < MAX_CGROUP_DEPTH; depth++, cgroup = parent_of(cgroup))
		if (cgroup->kn->id == wanted)
			return true;
	return false;
}

static __always_inline bool may_adopt(struct task_struct *task)
{
	return recorder.tgid && task->tgid != recorder.tgid && !ONCE(control.closed);
}

/* For a task in the scope. Allocates, which is not safe in every context. */
static __noinline struct member *admit(struct task_struct *task, struct member *member)
{
	if (!may_adopt(task) || task->flags & PF_EXITING || !visible_tid(task))
		return NULL;
	member = member ?: create_member(task);
	if (member)
		start_member(task, member, HY_THREAD_PREEXISTING | HY_THREAD_NO_HERITAGE, false);
	return member;
}

/* Brings a task's membership in line with where it is now. Returns whether that changed it. */
static __always_inline bool reconcile(struct task_struct *task)
{
	struct member *member = member_of(task);
	bool is_member = member && member->state != MEMBER_OUTSIDE;

	/* Its samples go by the cgroup that it joined in. */
	if (config.watches_cgroups && is_member && !(task->flags & PF_EXITING) &&
	    member->cgroup_id != task->cgroups->dfl_cgrp->kn->id) {
		end_member(task, member, HY_THREAD_LEFT);
		is_member = false;
	}
	if (in_scope(task))
		return !is_member && admit(task, member);
	if (is_member)
		end_member(task, member, HY_THREAD_LEFT);
	return is_member;
}

/*
 * The member behind a hit, or NULL if the task is not being traced. When a process moves between
 * cgroups, only its leader is reported, so its other threads are judged here until a scan has
 * reached them.
 */
static __always_inline struct member *traced_member(struct task_struct *task, bool may_allocate)
{
	struct member *member = member_of(task);
	bool is_member = member && member->state != MEMBER_OUTSIDE;

	if ((config.scope == HY_SCOPE_CGROUP || config.scope == HY_SCOPE_WATCHED) &&
	    in_scope(task) != is_member) {
		if (is_member)
			return NULL;
		if (may_allocate)
			return admit(task, member);
		if (may_adopt(task) && !(task->flags & PF_EXITING) && !ONCE(control.attaching) &&
		    !ONCE(control.paused_ns) && visible_tid(task))
			COUNT(control.lost_unplaced, 1);
		return NULL;
	}
	if (!is_member)
		return NULL;
	if (config.scope == HY_SCOPE_FAMILY && member->state == MEMBER_DORMANT) {
		/* The id changes at the point of exec where perf's enable_on_exec takes effect. */
		if (member->exec_id == task->self_exec_id)
			return NULL;
		activate(task, member);
		/* A sample announces it, or else the end of that exec. A wait cannot. */
		if (config.off_cpu)
			announce(task, member);
	}
	return member;
}
