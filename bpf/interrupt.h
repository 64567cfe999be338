/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Whether this CPU is serving an interrupt, by the kernel's preempt_count. */
#pragma once

#include "hytrace/notice.h"
#include "state.h"

#define SERVING_SOFTIRQ 0x100

struct interrupts {
	__u8 hard, nmis; /* an NMI counts as both */
	bool is_soft;
};

static __always_inline struct interrupts read_interrupts(const volatile struct hy_preemption *place)
{
	__u64 at = bpf_get_current_task();
	__u32 count;

	if (!place->hardirq_shift)
		return (struct interrupts){ 0 };
	for (__u32 i = 0; i < HY_PREEMPTION_HOPS && i < place->hops; i++)
		bpf_probe_read_kernel(&at, sizeof(at), (void *)(at + place->pointers[i]));
	bpf_probe_read_kernel(&count, sizeof(count), (void *)(at + place->count_at));
	return (struct interrupts){ .hard = count >> place->hardirq_shift & 15,
				    .nmis = count >> (place->hardirq_shift + 4) & 7,
				    .is_soft = count & SERVING_SOFTIRQ };
}

/* A kprobe that traps is entered as if by an NMI. Returns the bits for a record's common_flags. */
static __always_inline __u8 interrupt_flags(bool may_have_trapped)
{
	struct interrupts interrupts = read_interrupts(&config.preemption);

	if (interrupts.hard > (may_have_trapped ? interrupts.nmis : 0))
		return HY_IN_HARDIRQ;
	return interrupts.is_soft ? HY_IN_SOFTIRQ : 0;
}

/* An interrupt in the kernel moves to a stack of its own. */
static __always_inline bool is_on_own_stack(struct task_struct *task, __u64 sp)
{
	return sp >= as_number((__u64)task->stack) && sp < as_number(bpf_task_pt_regs(task));
}
