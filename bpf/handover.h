/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * BPF's half of the hand-over: it gives each hit to the ring or to the bridge, never both.
 * docs/architecture.md has the argument, and user/record/bpf/handover.c the other half.
 */
#pragma once

#include "notify.h"

/* `id` is a serial, or a tid in the initial PID namespace. */
static __always_inline bool may_have_ring(__u64 id)
{
	return config.buckets_per_reader && ONCE(control.ring_holders[id % HY_RING_HOLDERS]);
}

static __always_inline struct hy_slot *slot_of(const struct member *member)
{
	struct hy_bucket *bucket;
	__u32 index;

	if (!may_have_ring(member->serial))
		return NULL;
	index = hy_bucket_of(member->serial, member->reader, config.buckets_per_reader);
	bucket = bpf_map_lookup_elem(&buckets, &index);
	if (!bucket)
		return NULL;
	index *= HY_BUCKET_WAYS;
#pragma nounroll
	for (__u32 way = 0; way < HY_BUCKET_WAYS; way++, index++)
		if (ONCE(bucket->owners[way]) == member->serial)
			return bpf_map_lookup_elem(&slots, &index);
	return NULL;
}

static __always_inline struct hy_window *window_of(struct hy_slot *slot, __u64 index)
{
	OPAQUE(index);
	return index < config.ring_events ? &slot->windows[index] : NULL;
}

static __noinline void leave_ring(struct member *member, struct hy_slot *slot, __u8 reason)
{
	if (!ONCE(slot->left_ns)) {
		slot->leave_reason = reason;
		ONCE(slot->left_ns) = bpf_ktime_get_ns();
	}
	if (!slot->leave_told && slot->leave_reason != HY_LEAVE_ASKED)
		slot->leave_told = notify_plain(member, HY_NOTICE_RING_LEFT, true);
}

/* For a thread that is between hits, and will not be seen under this serial again. */
static __always_inline void close_windows(struct member *member)
{
	struct hy_slot *slot = slot_of(member);
	__u64 now_ns;

	if (!slot)
		return;
	now_ns = bpf_ktime_get_ns();
	if (!ONCE(slot->left_ns))
		ONCE(slot->left_ns) = now_ns;
	for (__u32 i = 0; i < config.ring_events; i++)
		if (!slot->windows[i].until_ns)
			ONCE(slot->windows[i].until_ns) = now_ns;
}

/*
 * Whether the thread is done with its ring. The kernel detaches a task's perf events part-way
 * through exit and through a setuid exec, so the bridge takes over before either.
 */
static __always_inline bool has_left_ring(struct task_struct *task, struct member *member,
					  struct hy_slot *slot, bool is_full)
{
	__u8 reason = HY_LEAVE_ASKED;

	if (task->flags & PF_EXITING)
		reason = HY_LEAVE_END;
	else if (BPF_CORE_READ_BITFIELD(task, in_execve))
		reason = HY_LEAVE_EXEC;
	else if (is_full)
		reason = HY_LEAVE_FULL;
	else if (!ONCE(slot->left_ns) && !ONCE(control.paused_ns))
		return false;
	leave_ring(member, slot, reason);
	return true;
}

/* For a thread that is running with a ring, and so has no bridge sample to bring news with. */
static __always_inline void stir(struct member *member, struct hy_slot *slot)
{
	notify_pending_loss(member, HY_SAMPLE_ROOM(config.ringbuf_size));
	if (ONCE(slot->parked) && notify_plain(member, HY_NOTICE_STIR, false))
		ONCE(slot->parked) = 0;
}

/* For a hit that perf is about to write to the thread's ring, if it has one. */
static __always_inline bool ring_takes_hit(struct task_struct *task, struct member *member,
					   const struct hy_event *event)
{
	struct hy_slot *slot = slot_of(member);
	struct hy_window *window = slot ? window_of(slot, event->ring_index) : NULL;

	if (!window)
		return false;
	if (has_left_ring(task, member, slot, slot->hits >= ONCE(slot->hit_limit))) {
		if (!window->until_ns)
			ONCE(window->until_ns) = bpf_ktime_get_ns();
		return false;
	}
	if (!window->from_ns)
		ONCE(window->from_ns) = bpf_ktime_get_ns();
	window->hits++;
	slot->hits++;
	stir(member, slot);
	return true;
}

/* For a tick of the per-CPU event: whether the thread's own event is sampling it instead. */
static __always_inline bool ring_takes_tick(struct task_struct *task, struct member *member,
					    const struct hy_event *event)
{
	struct hy_slot *slot = slot_of(member);
	struct hy_window *window = slot ? window_of(slot, event->ring_index) : NULL;

	return window && !has_left_ring(task, member, slot, false) && ONCE(window->from_ns);
}
