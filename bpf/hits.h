/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The programs that record a tracepoint's hits and a timer's or counter's ticks. */
#pragma once

#include "bystander.h"
#include "filter.h"
#include "sample.h"
#include "scope.h"

/* A program on a tracepoint runs for every task, so it turns most away before it does anything. */
static __always_inline bool is_outsider(void)
{
	return config.scope == HY_SCOPE_FAMILY && !bpf_get_current_task_btf()->bpf_storage;
}

/* Fills in what every hit has. Returns false if it is no member's. */
static __always_inline bool begin_hit(struct hit *hit, __u32 index, bool may_allocate)
{
	hit->task = bpf_get_current_task_btf();
	hit->member = traced_member(hit->task, may_allocate);
	return hit->member && set_event(hit, index);
}

/* The same for a hit that can come in an interrupt, or as a CPU idles. */
static __always_inline bool begin_kernel_hit(struct hit *hit, __u32 index, const __u64 *sp_at)
{
	__u64 sp;

	if (begin_hit(hit, index, false))
		return true;
	if (config.scope != HY_SCOPE_ALL || !set_event(hit, index))
		return false;
	bpf_probe_read_kernel(&sp, sizeof(sp), sp_at);
	hit->member = bystander_of(hit->task, hit->flags, sp);
	hit->flags |= HY_EVENT_KERNEL_ONLY;
	return hit->member;
}

/* Applies -c to hits, and sets the period. */
static __always_inline bool is_turn(struct hit *hit)
{
	__u32 index = hit->index, *count;

	hit->period = hit->event->every;
	if (hit->event->every <= 1)
		return true;
	count = bpf_map_lookup_elem(&skipped, &index);
	if (!count || ++*count < hit->event->every)
		return false;
	*count = 0;
	return true;
}

/* Applies the filter, and pulls the trigger. Returns whether the hit is to be recorded. */
static __always_inline bool is_wanted(struct hit *hit)
{
	if (ONCE(control.paused_ns) ||
	    (config.has_filters && !passes_filter(hit->event->first_test, hit->raw)))
		return false;
	if (config.has_triggers && !ONCE(control.triggered) &&
	    passes_filter(hit->event->trigger_test, hit->raw))
		hit->is_trigger = true;
	return is_turn(hit);
}

/* A few tracepoints count nanoseconds. */
static __always_inline __u64 amount_of(const struct hit *hit)
{
	__u64 amount = 1;

	if (hit->event->amount_at)
		bpf_probe_read_kernel(&amount, sizeof(amount),
				      (void *)(as_number(hit->raw) + hit->event->amount_at));
	return amount;
}

/* The snapshot is asked for only once the hit is there to be in it. */
static __always_inline void record_hit(void *ctx, struct hit *hit)
{
	if (is_wanted(hit)) {
		if (config.has_amounts)
			hit->period *= amount_of(hit);
		record_sample(ctx, hit);
	}
	if (hit->is_trigger)
		trigger_snapshot();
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
	bpf_probe_read_kernel(&regs, sizeof(regs), ctx);
	if (!begin_kernel_hit(&hit, bpf_get_attach_cookie(ctx) - 1, &REGS_SP(regs)))
		return 1;
	bpf_probe_read_kernel(&hit.ip, sizeof(hit.ip), &REGS_IP(regs));
	hit.room = room_for(HY_SCRATCH_HIT);
	record_hit(ctx, &hit);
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
	if (!begin_hit(&hit, bpf_get_attach_cookie(ctx) - 1, true))
		return 1;
	hit.ip = REGS_IP((struct pt_regs *)bpf_task_pt_regs(hit.task));
	hit.room = room_for(HY_SCRATCH_SYSCALL);
	record_hit(ctx, &hit);
	return 1;
}

/*
 * Runs when one of our own perf events overflows, and keeps it from writing a sample. A thread's
 * own timer has no cookie.
 */
SEC("perf_event")
int hytrace_tick(struct bpf_perf_event_data *ctx)
{
	__u32 cookie = bpf_get_attach_cookie(ctx);
	struct hit hit = { 0 };

	if (ONCE(control.paused_ns) || !set_event(&hit, (cookie ?: config.clock_event) - 1))
		return 0;
	hit.task = bpf_get_current_task_btf();
	hit.member = traced_member(hit.task, false);
	/* A profile is of work, and so leaves idle CPUs out. */
	if (!hit.member && hit.flags & HY_EVENT_EVERY_HIT) {
		hit.member = hit.flags & HY_EVENT_SCHEDULER ? bystander_of(hit.task, hit.flags, 0)
							    : idle_member(hit.task);
		hit.flags |= HY_EVENT_KERNEL_ONLY;
	}
	if (!hit.member ||
	    (hit.index + 1 == config.clock_event && !timer_has_turn(hit.task, hit.member, !cookie)))
		return 0;
	hit.ip = REGS_IP(&ctx->regs);
	hit.period = ctx->sample_period;
	if (hit.flags & HY_EVENT_EVERY_HIT && !is_turn(&hit))
		return 0;
	hit.address = ctx->addr;
	hit.room = room_for(HY_SCRATCH_TICK);
	record_sample(ctx, &hit);
	return 0;
}
