/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Whether this CPU is serving an interrupt, by the kernel's preempt_count. */
#pragma once

#include "hytrace/notice.h"
#include "state.h"

#define SERVING_SOFTIRQ 0x100

/*
 * A kprobe that traps is entered as if by an NMI, which also counts as an interrupt. Returns the
 * bits for a record's common_flags.
 */
static __always_inline __u8 interrupt_flags(bool may_have_trapped)
{
	__u64 at = bpf_get_current_task();
	__u32 count, interrupts, nmis;

	if (!config.preemption.hardirq_shift)
		return 0;
	for (__u32 i = 0; i < HY_PREEMPTION_HOPS && i < config.preemption.hops; i++)
		bpf_probe_read_kernel(&at, sizeof(at),
				      (void *)(at + config.preemption.pointers[i]));
	bpf_probe_read_kernel(&count, sizeof(count), (void *)(at + config.preemption.count_at));
	interrupts = count >> config.preemption.hardirq_shift & 15;
	nmis = count >> (config.preemption.hardirq_shift + 4) & 7;
	if (interrupts > (may_have_trapped ? nmis : 0))
		return HY_IN_HARDIRQ;
	return count & SERVING_SOFTIRQ ? HY_IN_SOFTIRQ : 0;
}
