/* SPDX-License-Identifier: GPL-2.0-or-later */
/* kprobes and uprobes. Each is ours alone, and has no ring for perf to write to. */
#pragma once

#include "probe_record.h"

static __always_inline void record_probe_hit(void *ctx, struct hit *hit,
					     const struct hy_probe_record *record, __u32 site_plan)
{
	if (complete_record(hit, record, site_plan, ctx))
		record_hit(ctx, hit);
	else if (!ONCE(control.paused_ns))
		count_drops(hit->member, hit->index, 1);
}

static __always_inline void record_probe(struct pt_regs *ctx, struct hit *hit)
{
	struct hy_probe_record record;

	read_probe(ctx, hit, &record);
	record_probe_hit(ctx, hit, &record, bpf_get_attach_cookie(ctx) >> 32);
}

SEC("kprobe")
int hytrace_kprobe(struct pt_regs *ctx)
{
	struct hit hit = { .room = room_for(HY_SCRATCH_KPROBE) };
	__u64 sp = REGS_SP(ctx);

	if (begin_kernel_hit(&hit, bpf_get_attach_cookie(ctx) - 1, &sp))
		record_probe(ctx, &hit);
	return 0;
}

SEC("kprobe")
int hytrace_uprobe(struct pt_regs *ctx)
{
	struct hit hit = { 0 };

	if (!begin_hit(&hit, bpf_get_attach_cookie(ctx) - 1, true))
		return 0;
	hit.room = claim_room();
	record_probe(ctx, &hit);
	release_room(hit.room);
	return 0;
}
