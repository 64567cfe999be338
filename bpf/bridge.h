/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Writing to the bridge: the ringbuf of the thread's reader. */
#pragma once

#include "notify.h"

/* Returns whether the notice, of `size` bytes in all, fitted the room that samples have. */
static __always_inline bool bridge_takes(struct task_struct *task, struct member *member,
					 void *notice, __u64 size)
{
	void *ringbuf = ringbuf_of(member->reader);
	__u64 fill;

	if (!ringbuf)
		return false;
	fill = bpf_ringbuf_query(ringbuf, BPF_RB_AVAIL_DATA);
	if (fill > HY_SAMPLE_ROOM(config.ringbuf_size) ||
	    (!(member->flags & HY_THREAD_ANNOUNCED) &&
	     !notify_thread(task, member, HY_NOTICE_START, false)))
		return false;
	notify_pending_loss(member, config.ringbuf_size);
	return !bpf_ringbuf_output(ringbuf, notice, size,
				   wake_flags(member->reader, worth_draining(fill)));
}
