/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Many syscalls:* events through one program for each direction. Attached one by one, each would
 * cost several RCU grace periods at the end.
 */
#pragma once

#include <bpf/bpf_tracing.h>

#include "hits.h"

/* By direction and number: the event's index plus one, or 0. */
__u16 syscall_events[2][HY_MAX_SYSCALLS];

static __always_inline int on_syscall(void *ctx, struct pt_regs *regs, __u64 number, bool is_exit,
				      long result)
{
	/* Laid out as the tracepoints' formats say, which differ between kernels. */
	__u64 record[HY_MAX_SYSCALL_VALUES_AT / 8 + 6] = { 0 }, *values;
	struct hit hit = { .raw = (__u64)record };
	__u32 entry = number < HY_MAX_SYSCALLS
			      ? syscall_events[is_exit][at_most(number, HY_MAX_SYSCALLS - 1)]
			      : 0;

	if (!entry || !begin_hit(&hit, entry - 1, true) || in_32_bit_syscall(hit.task))
		return 0;
	*(__u32 *)((char *)record + config.syscall_number_at) = number;
	values = (__u64 *)((char *)record + config.syscall_values_at);
	if (is_exit)
		values[0] = result;
	else
		store_arguments(values, regs, true);
	hit.ip = REGS_IP(regs);
	hit.room = room_for(is_exit ? HY_SCRATCH_SYS_EXIT : HY_SCRATCH_SYS_ENTER);
	record_hit(ctx, &hit);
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
