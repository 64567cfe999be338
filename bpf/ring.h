/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Writing to a thread's own perf ring. user/record/bpf/thread_ring.c has the reader's side. */
#pragma once

#include "notify.h"

/* `id` is a serial, or a tid in the initial PID namespace. */
static __always_inline struct hy_slot *slot_at(__u64 id)
{
	__u32 index = id % HY_SLOTS;

	return config.largest_on_ring ? bpf_map_lookup_elem(&slots, &index) : NULL;
}

/* NULL if the member has no ring. */
static __always_inline struct hy_slot *slot_of(const struct member *member)
{
	struct hy_slot *slot = slot_at(member->serial);

	return slot && ONCE(slot->owner) == member->serial ? slot : NULL;
}

/* Has the reader look at a parked ring again. */
static __always_inline void stir(struct hy_slot *slot)
{
	struct hy_notice notice = { .kind = HY_NOTICE_STIR };
	void *ringbuf;

	if (!ONCE(slot->parked))
		return;
	notice.serial = ONCE(slot->owner);
	ringbuf = ringbuf_of(slot->reader);
	if (ringbuf && !bpf_ringbuf_output(ringbuf, &notice, sizeof(notice), BPF_RB_NO_WAKEUP))
		ONCE(slot->parked) = 0;
}

/*
 * A backward ring refuses nothing. It may overwrite what has not been read only once the bridge is
 * full too, and then keeps the newest samples where the bridge would lose them.
 */
static __always_inline bool spares_backward_ring(const struct member *member, struct hy_slot *slot,
						 __u32 size)
{
	void *ringbuf;

	if ((__s32)(slot->written + size - ONCE(slot->write_limit)) <= 0)
		return false;
	ringbuf = ringbuf_of(member->reader);
	return ringbuf && bpf_ringbuf_query(ringbuf, BPF_RB_AVAIL_DATA) <
				  HY_SAMPLE_ROOM(config.ringbuf_size) / 2;
}

/* For the current task, and a notice with `size` bytes of sample after it. */
static __always_inline bool ring_takes(void *ctx, struct member *member, char *notice, __u64 size)
{
	struct hy_slot *slot = slot_of(member);
	const __u64 head_size = sizeof(struct hy_notice);
	bool is_taken;

	if (!slot || size > config.largest_on_ring ||
	    (config.rings_overwrite && spares_backward_ring(member, slot, head_size + size)))
		return false;
	/* The reader takes the ring away first, and closes it once it has no writer. */
	ONCE(slot->writers)++;
	is_taken = ONCE(slot->owner) == member->serial &&
		   !bpf_perf_event_output(
			   ctx, &rings, member->serial % HY_SLOTS, notice + HY_RING_PREFIX,
			   at_most(size, HY_SCRATCH_SIZE(config)) + head_size - HY_RING_PREFIX);
	ONCE(slot->writers)--;
	if (!is_taken)
		return false;
	if (config.rings_overwrite)
		slot->written += head_size + size;
	stir(slot);
	return true;
}

__u32 first_ticks;

/*
 * Whether a tick is the one to sample by, of the two timers that may be running: the CPU's samples
 * a thread until its own has fired. An exec or exit can detach that one, so it has to fire again.
 */
static __always_inline bool timer_has_turn(struct task_struct *task, const struct member *member,
					   bool is_threads_own)
{
	struct hy_slot *slot = slot_of(member);
	__u32 exec_id = task->self_exec_id + 1;

	if (!slot)
		return !is_threads_own;
	/* Older kernels detach it only after the thread has freed its memory. */
	if (task->flags & PF_EXITING)
		return is_threads_own == !!ONCE(control.cpu_timers_off);
	if (slot->timer_exec_id == exec_id)
		return is_threads_own;
	if (!is_threads_own)
		return true;
	slot->timer_exec_id = exec_id;
	/* On average it will miss half a period at the end, which every other first tick makes up.
	 */
	return ONCE(control.cpu_timers_off) || first_ticks++ % 2;
}
