/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Sending notices, and waking the readers no more often than they need. */
#pragma once

#include "state.h"

static __always_inline void *ringbuf_of(__u32 reader)
{
	return bpf_map_lookup_elem(&ringbufs, &reader);
}

static __always_inline struct hy_doorbell *doorbell_of(__u64 reader)
{
	return &control.doorbells[at_most(reader, HY_MAX_READERS)];
}

/* The flags for a ringbuf write: one wake-up until the reader has answered it. */
static __always_inline __u64 wake_flags(__u32 reader, bool wanted)
{
	struct hy_doorbell *doorbell = doorbell_of(reader);

	if (!wanted || ONCE(doorbell->rung))
		return BPF_RB_NO_WAKEUP;
	ONCE(doorbell->rung) = 1;
	return BPF_RB_FORCE_WAKEUP;
}

static __always_inline bool worth_draining(__u64 fill)
{
	return fill >= config.ringbuf_size / 32;
}

static __always_inline void submit(void *ringbuf, __u32 reader, void *notice, bool urgent)
{
	urgent = urgent || worth_draining(bpf_ringbuf_query(ringbuf, BPF_RB_AVAIL_DATA));
	bpf_ringbuf_submit(notice, wake_flags(reader, urgent));
}

static __always_inline void count_lost_notice(void)
{
	COUNT(control.lost_notices, 1);
	COUNT(control.scans_wanted, 1);
}

static __always_inline void read_usage(struct task_struct *task, struct hy_usage *usage)
{
	usage->cpu_ns = task->se.sum_exec_runtime;
	usage->run_delay_ns = 0;
	if (bpf_core_field_exists(task->sched_info.run_delay))
		usage->run_delay_ns = task->sched_info.run_delay;
	usage->voluntary_switches = task->nvcsw;
	usage->involuntary_switches = task->nivcsw;
	usage->minor_faults = task->min_flt;
	usage->major_faults = task->maj_flt;
}

static __always_inline void usage_since(struct hy_usage *usage, const struct hy_usage *start)
{
	usage->cpu_ns -= start->cpu_ns;
	usage->run_delay_ns -= start->run_delay_ns;
	usage->voluntary_switches -= start->voluntary_switches;
	usage->involuntary_switches -= start->involuntary_switches;
	usage->minor_faults -= start->minor_faults;
	usage->major_faults -= start->major_faults;
}

/* By words, which takes no helper. */
static __always_inline void read_comm(struct task_struct *task, char *out)
{
	const __u64 *words = (const __u64 *)task->comm;

	((__u64 *)out)[0] = words[0];
	((__u64 *)out)[1] = words[1];
}

/* Sends a START, UPDATE or END. Returns whether it fitted. */
static __noinline bool notify_thread(struct task_struct *task, struct member *member, __u16 kind,
				     bool urgent)
{
	void *ringbuf = ringbuf_of(member->reader);
	struct hy_thread_notice *notice;
	__u64 fill;

	if (!ringbuf)
		return false;
	fill = bpf_ringbuf_query(ringbuf, BPF_RB_AVAIL_DATA);
	if (kind != HY_NOTICE_END && fill > HY_BIRTH_ROOM(config.ringbuf_size))
		return false;
	notice = bpf_ringbuf_reserve(ringbuf, sizeof(*notice), 0);
	if (!notice)
		return false;
	notice->head = (struct hy_notice){ .serial = member->serial,
					   .switches = switches_of(task),
					   .kind = kind };
	notice->ids = member->ids;
	notice->inner_pid = member->inner_pid;
	notice->inner_tid = member->inner_tid;
	notice->flags = member->flags;
	notice->wait_status = task->exit_code;
	notice->start_ns = member->start_ns;
	notice->time_ns = bpf_ktime_get_ns();
	notice->cgroup_id = task->cgroups->dfl_cgrp->kn->id;
	notice->dropped = member->dropped_total;
	read_usage(task, &notice->usage);
	usage_since(&notice->usage, &member->at_start);
	read_comm(task, notice->comm);
	member->flags |= HY_THREAD_ANNOUNCED;
	bpf_ringbuf_submit(notice, wake_flags(member->reader, urgent || worth_draining(fill)));
	return true;
}

/* Hashes of the programs and mount namespaces that the recorder has lately been woken for. */
__u64 recently_seen[256];

static __always_inline bool is_news(__u64 hash)
{
	__u64 *seen = &recently_seen[hash * 0x9e3779b97f4a7c15ULL >> 56];
	bool is_new = *seen != hash;

	*seen = hash;
	return is_new;
}

/* Whether the recorder needs something from this process that may be gone in a millisecond. */
static __always_inline bool needs_haste(struct task_struct *task,
					const struct hy_track_notice *notice)
{
	struct inode *program;

	if (notice->head.kind == HY_NOTICE_JOIN)
		return notice->flags & HY_THREAD_NO_HERITAGE ||
		       (notice->foreign_mounts && is_news(notice->foreign_mounts));
	if (notice->head.kind == HY_NOTICE_LEAVE)
		return false;
	program = task->mm->exe_file->f_inode;
	return is_news((program->i_ino << 20) + program->i_generation + notice->foreign_mounts);
}

/* Sends a JOIN, NEW_PROGRAM or LEAVE. Returns whether it fitted. */
static __noinline bool notify_track(struct task_struct *task, struct member *member, __u16 kind,
				    __u64 time_ns)
{
	void *ringbuf = ringbuf_of(config.readers);
	struct hy_track_notice *notice;

	notice = ringbuf ? bpf_ringbuf_reserve(ringbuf, sizeof(*notice), 0) : NULL;
	if (!notice)
		return false;
	notice->head = (struct hy_notice){ .serial = member->serial, .kind = kind };
	notice->ids = member->ids;
	notice->time_ns = time_ns;
	notice->stack_start = task->mm ? task->mm->start_stack : 0;
	notice->flags = member->flags;
	notice->creator_pid = member->creator_pid;
	read_comm(task, notice->comm);
	notice->cgroup_id = task->cgroups->dfl_cgrp->kn->id;
	notice->inner_pid = member->inner_pid;
	notice->has_owner = true;
	notice->owner = task->real_cred->euid.val;
	notice->foreign_mounts = task->nsproxy ? task->nsproxy->mnt_ns->ns.inum : 0;
	if (notice->foreign_mounts == recorder.mounts)
		notice->foreign_mounts = 0;
	submit(ringbuf, config.readers, notice, needs_haste(task, notice));
	return true;
}

/* The size of a reservation has to be a constant. */
static __always_inline void send_argv(void *ringbuf, const struct member *member, __u64 start,
				      __u64 size, const __u32 room)
{
	struct hy_argv_notice *notice = bpf_ringbuf_reserve(ringbuf, sizeof(*notice) + room, 0);

	if (!notice)
		return;
	notice->head = (struct hy_notice){ .serial = member->serial, .kind = HY_NOTICE_ARGV };
	notice->ids = member->ids;
	notice->time_ns = bpf_ktime_get_ns();
	notice->is_cut = size > room;
	size = at_most(size, room);
	notice->size = bpf_probe_read_user(notice->bytes, size, (void *)start) ? 0 : size;
	bpf_ringbuf_submit(notice, BPF_RB_NO_WAKEUP);
}

/* At an exec, which has just written those pages. Half of the ringbuf is left for births. */
static __always_inline void notify_argv(struct task_struct *task, const struct member *member)
{
	__u64 start = task->mm->arg_start, size = task->mm->arg_end - start;
	void *ringbuf = ringbuf_of(config.readers);

	if (!ringbuf || bpf_ringbuf_query(ringbuf, BPF_RB_AVAIL_DATA) >
				bpf_ringbuf_query(ringbuf, BPF_RB_RING_SIZE) / 2)
		return;
	if (size <= HY_ARGV_LIMIT / 8)
		send_argv(ringbuf, member, start, size, HY_ARGV_LIMIT / 8);
	else
		send_argv(ringbuf, member, start, size, HY_ARGV_LIMIT);
}

/* Tells of the latest drops, if the ringbuf holds less than `room` bytes. */
GLOBAL int notify_loss(struct member *member, __u32 room)
{
	void *ringbuf = member ? ringbuf_of(member->reader) : NULL;
	struct hy_loss_notice *notice;

	if (!ringbuf || !(member->flags & HY_THREAD_ANNOUNCED) ||
	    bpf_ringbuf_query(ringbuf, BPF_RB_AVAIL_DATA) >= room)
		return 0;
	notice = bpf_ringbuf_reserve(ringbuf, sizeof(*notice), 0);
	if (!notice)
		return 0;
	member->loss_pending = false;
	notice->head = (struct hy_notice){ .serial = member->serial, .kind = HY_NOTICE_LOSS };
	notice->time_ns = bpf_ktime_get_ns();
	member->dropped_told = 0;
	for (int i = 0; i < HY_LOSS_BUCKETS; i++) {
		notice->dropped[i] = member->dropped[i];
		member->dropped_told += notice->dropped[i];
	}
	submit(ringbuf, member->reader, notice, false);
	return 0;
}

static __always_inline void notify_pending_loss(struct member *member, __u32 room)
{
	if (member->loss_pending)
		notify_loss(member, room);
}

static __always_inline void count_drops(struct member *member, __u32 index, __u64 count)
{
	COUNT(member->dropped[at_most(index, HY_LOSS_BUCKETS - 1)], count);
	COUNT(member->dropped_total, count);
	member->loss_pending = true;
}

static __always_inline void call_recorder(void)
{
	void *ringbuf = ringbuf_of(0);
	struct hy_notice notice = { .kind = HY_NOTICE_ATTENTION };

	if (ringbuf)
		bpf_ringbuf_output(ringbuf, &notice, sizeof(notice), BPF_RB_FORCE_WAKEUP);
}

static __always_inline void trigger_snapshot(void)
{
	ONCE(control.triggered) = 1;
	call_recorder();
}
