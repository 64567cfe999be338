/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Functions' returns. The kernel follows only so many calls at once for a kretprobe or uretprobe,
 * and passes over the others in silence. An fexit program has no such limit, so it stands in for a
 * kretprobe where it can. Elsewhere a second probe, at the entry, counts what will be missed.
 */
#pragma once

#include "latency_functions.h"
#include "probes.h"

/* An fexit program's own frames and the trampoline's are fewer than this. */
#define FRAMES_SEARCHED 8
/* A function calls its trampoline within so many bytes of its start. */
#define PATCH_SITE_SIZE 16

/* Starts the sample at the function's caller, as a kretprobe's does. */
static __noinline void find_caller(void *ctx, struct hit *hit)
{
	__u64 frames[FRAMES_SEARCHED] = { 0 }, function = bpf_get_func_ip(ctx);

	hit->ip = function;
	bpf_get_stack(ctx, frames, sizeof(frames), 0);
#pragma unroll
	for (int i = 1; i < FRAMES_SEARCHED; i++) {
		if (frames[i - 1] - function <= PATCH_SITE_SIZE && frames[i]) {
			hit->ip = frames[i];
			hit->own_frames = i - 1; /* less this function's own */
			return;
		}
	}
	/* The unwinder did not get through the trampoline, and has only our frames to give. */
	hit->flags &= ~HY_EVENT_KERNEL_STACK;
}

static __always_inline int on_fexit(void *ctx, __u32 index)
{
	struct hy_probe_record record = { 0 };
	struct hit hit = { 0 };

	/* The context is on the kernel's stack, so its address will do for the stack pointer. */
	record.ip = (__u64)ctx;
	if (is_outsider() || !begin_kernel_hit(&hit, index, &record.ip))
		return 0;
	if (!latency.cell_sets)
		find_caller(ctx, &hit);
	record.ip = hit.ip;
	bpf_get_func_ret(ctx, &record.values[0]);
	hit.room = claim_room();
	if (latency.cell_sets)
		time_return(ctx, &hit, &record, 0, find_call_of_fexit(ctx, &hit));
	else
		record_probe_hit(ctx, &hit, &record, 0);
	release_room(hit.room);
	return 0;
}

/* Such a program is verified for one function, so each event needs its own. */
#define FEXIT_PROGRAM(number)                                      \
	SEC("fexit")                                               \
	int hytrace_fexit##number(void *ctx)                       \
	{                                                          \
		return on_fexit(ctx, config.fexit_events[number]); \
	}

FEXIT_PROGRAM(0)
FEXIT_PROGRAM(1)
FEXIT_PROGRAM(2)
FEXIT_PROGRAM(3)
FEXIT_PROGRAM(4)
FEXIT_PROGRAM(5)
FEXIT_PROGRAM(6)
FEXIT_PROGRAM(7)
_Static_assert(HY_MAX_FEXITS == 8, "a program for each");

/* Nobody knows what it will return, so under a filter it is not certain that a hit is lost. */
static __always_inline void count_missed_return(struct hit *hit, enum hy_return_probe probe,
						__u64 sp)
{
	if (ONCE(control.paused_ns))
		return;
	COUNT(control.missed_returns[probe], 1);
	if (latency.cell_sets) {
		abandon_span(find_span_entry(tag_of_call(hit, sp)));
	} else if (hit->event->first_test != HY_FILTER_ACCEPT) {
		COUNT(control.unjudged_returns, 1);
	} else if (is_turn(hit)) {
		count_drops(hit->member, hit->index, 1);
		COUNT(control.lost_returns, 1);
	}
}

/* Runs just after the kretprobe has put its trampoline in the return address's place, or not. */
SEC("kprobe")
int hytrace_kernel_call(struct pt_regs *ctx)
{
	__u64 sp = REGS_SP(ctx);
	struct hit hit = { 0 };

	if (return_address_at_entry(ctx) != config.return_trampoline &&
	    begin_kernel_hit(&hit, bpf_get_attach_cookie(ctx) - 1, &sp))
		count_missed_return(&hit, HY_KRETPROBE, sp);
	return 0;
}

/* Runs just before the kernel makes the same test. */
SEC("kprobe")
int hytrace_user_call(struct pt_regs *ctx)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct hit hit = { 0 };

	if (bpf_core_field_exists(task->utask) && task->utask->depth >= HY_URETPROBE_DEPTH &&
	    begin_hit(&hit, bpf_get_attach_cookie(ctx) - 1, true))
		count_missed_return(&hit, HY_URETPROBE, REGS_SP(ctx));
	return 0;
}
