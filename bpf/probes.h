/* SPDX-License-Identifier: GPL-2.0-or-later */
/* kprobes and uprobes. Each is ours alone, and has no ring for perf to write to. */
#pragma once

#include "hits.h"

/*
 * Whoever raises a room's claim to one has the room. Returns its number, or one that no room has if
 * all are taken.
 */
GLOBAL int claim_room(void)
{
	for (int kind = HY_SCRATCH_UPROBE; kind < HY_SCRATCH_KINDS; kind++) {
		__u32 room = room_for(kind);
		struct scratch *scratch = scratch_of(room);

		if (!scratch)
			break;
		COUNT(scratch->claim, 1);
		if (ONCE(scratch->claim) == 1)
			return room;
		COUNT(scratch->claim, -1);
	}
	return -1;
}

static __always_inline void release_room(__u32 room)
{
	struct scratch *scratch = scratch_of(room);

	if (scratch)
		COUNT(scratch->claim, -1);
}

static __always_inline void record_probe(struct pt_regs *ctx, struct hit *hit)
{
	struct hy_probe_record record = { .ip = REGS_IP(ctx) };

	if (hit->flags & HY_EVENT_RETURN)
		record.values[0] = REGS_RESULT(ctx);
	else
		store_arguments(record.values, ctx, false);
	hit->ip = record.ip;
	hit->raw = (__u64)&record;
	record_hit(ctx, hit);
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
