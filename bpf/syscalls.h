/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Many syscalls:* events through one program for each direction. Attached one by one, each would
 * cost several RCU grace periods at the end.
 */
#pragma once

#include <bpf/bpf_tracing.h>

#include "bridge.h"

/* By direction and number: the event's index plus one, or 0. */
__u16 syscall_events[2][HY_MAX_SYSCALLS];

struct syscall_record {
	__u64 common;
	__u64 number;
	__u64 values[6];
};

static __always_inline int on_syscall(void *ctx, struct pt_regs *regs, __u64 number, bool is_exit,
				      long result)
{
	struct syscall_record record = { .number = number, .values = { result } };
	struct hit hit = { .raw = (__u64)&record };
	__u32 entry;

	OPAQUE(number);
	entry = number < HY_MAX_SYSCALLS ? syscall_events[is_exit][number] : 0;
	if (!entry || !begin_hit(&hit, entry - 1, true) || in_32_bit_syscall(hit.task))
		return 0;
	if (!is_exit)
		store_arguments(record.values, regs, true);
	if (!belongs_to_bridge(&hit))
		return 0;
	hit.ip = REGS_IP(regs);
	hit.out = scratch_of(is_exit ? HY_SCRATCH_SYS_EXIT : HY_SCRATCH_SYS_ENTER);
	bridge_sample(ctx, &hit);
	return 0;
}

SEC("tp_btf/sys_enter")
int BPF_PROG(hytrace_sys_enter, struct pt_regs *regs, long number)
{
	return on_syscall(ctx, regs, (int)number, false, 0);
}

SEC("tp_btf/sys_exit")
int BPF_PROG(hytrace_sys_exit, struct pt_regs *regs, long result)
{
	return on_syscall(ctx, regs, (int)REGS_SYSCALL(regs), true, result);
}
