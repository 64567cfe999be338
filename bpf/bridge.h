/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The programs that record a member while it has no ring. The attach cookie is the event's index.
 */
#pragma once

#include "filter.h"
#include "sample.h"

/* A program on a tracepoint runs for every task, so it turns most away before it does anything. */
static __always_inline bool is_outsider(void)
{
	return OPTION(scope) != HY_SCOPE_CGROUP && !bpf_get_current_task_btf()->bpf_storage;
}

/* Fills in what every hit has. Returns false if there is nothing to record. */
static __always_inline bool begin_hit(struct hit *hit, __u32 index, bool may_allocate)
{
	hit->task = bpf_get_current_task_btf();
	hit->member = traced_member(hit->task, may_allocate);
	if (!hit->member)
		return false;
	hit->index = index;
	hit->event = bpf_map_lookup_elem(&events, &hit->index);
	if (!hit->event)
		return false;
	hit->flags = hit->event->flags;
	return true;
}

/* Applies -c to hits, and sets the period. */
static __always_inline bool is_turn(struct hit *hit)
{
	__u32 *count;

	hit->period = hit->event->every;
	if (hit->event->every <= 1)
		return true;
	count = bpf_map_lookup_elem(&skipped, &hit->index);
	if (!count || ++*count < hit->event->every)
		return false;
	*count = 0;
	return true;
}

/* The hit that triggers a snapshot goes by the bridge, since a ring might overwrite it first. */
static __noinline void check_trigger(struct hit *hit)
{
	struct hy_slot *slot;

	if (ONCE(control.triggered) || ONCE(control.paused_ns) ||
	    !passes_filter(hit->event->trigger_test, &hit->raw))
		return;
	slot = slot_of(hit->member);
	if (slot)
		leave_ring(hit->member, slot, HY_LEAVE_TRIGGER);
	trigger_snapshot();
}

static __always_inline bool belongs_to_bridge(struct hit *hit)
{
	if (OPTION(has_filters) && !passes_filter(hit->event->first_test, &hit->raw))
		return false;
	if (OPTION(has_triggers))
		check_trigger(hit);
	return !ring_takes_hit(hit->task, hit->member, hit->event) && !ONCE(control.paused_ns) &&
	       is_turn(hit);
}

/* These two always return 1: anything else would drop the hit for every tracer on the machine. */
SEC("tracepoint")
int hytrace_hit(void *ctx)
{
	struct pt_regs *regs;
	struct hit hit;

	if (is_outsider())
		return 1;
	hit = (struct hit){ .raw = (__u64)ctx };
	if (!begin_hit(&hit, bpf_get_attach_cookie(ctx), false) || !belongs_to_bridge(&hit))
		return 1;
	bpf_probe_read_kernel(&regs, sizeof(regs), ctx);
	bpf_probe_read_kernel(&hit.ip, sizeof(hit.ip), &REGS_IP(regs));
	hit.out = scratch_of(HY_SCRATCH_HIT);
	bridge_sample(ctx, &hit);
	return 1;
}

/* A program of its own, since newer kernels let other tracepoints' programs interrupt it. */
SEC("tracepoint")
int hytrace_syscall(void *ctx)
{
	struct hit hit;

	if (is_outsider())
		return 1;
	hit = (struct hit){ .raw = (__u64)ctx, .words = ctx };
	if (!begin_hit(&hit, bpf_get_attach_cookie(ctx), true) || !belongs_to_bridge(&hit))
		return 1;
	hit.ip = REGS_IP((struct pt_regs *)bpf_task_pt_regs(hit.task));
	hit.out = scratch_of(HY_SCRATCH_SYSCALL);
	bridge_sample(ctx, &hit);
	return 1;
}

/* Runs when a per-CPU event overflows. That event is ours alone, and has no ring to write to. */
SEC("perf_event")
int hytrace_tick(struct bpf_perf_event_data *ctx)
{
	struct hit hit = { 0 };

	if (!begin_hit(&hit, bpf_get_attach_cookie(ctx), false) ||
	    ring_takes_tick(hit.task, hit.member, hit.event) || ONCE(control.paused_ns))
		return 0;
	hit.ip = REGS_IP(&ctx->regs);
	hit.period = ctx->sample_period;
	if (hit.flags & HY_EVENT_EVERY_HIT && !is_turn(&hit))
		return 0;
	hit.address = ctx->addr;
	hit.out = scratch_of(HY_SCRATCH_TICK);
	bridge_sample(ctx, &hit);
	return 0;
}
