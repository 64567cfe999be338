/* SPDX-License-Identifier: GPL-2.0-or-later */
/* kprobes and uprobes. Each is ours alone and has no ring, so these programs record every hit. */
#pragma once

#include "bridge.h"

/*
 * Whoever raises a claim to one has the room behind it. Returns the claim, or NULL if all are
 * taken.
 */
static __always_inline __u64 *claim_scratch(char **out)
{
	for (int kind = HY_SCRATCH_UPROBE; kind < HY_SCRATCH_KINDS; kind++) {
		char *room = scratch_of(kind);
		__u64 *claim;

		if (!room)
			break;
		OPAQUE(room);
		claim = (__u64 *)(room + HY_SCRATCH_SIZE(config));
		COUNT(*claim, 1);
		if (ONCE(*claim) == 1) {
			*out = room;
			return claim;
		}
		COUNT(*claim, -1);
	}
	return NULL;
}

static __always_inline void on_probe(struct pt_regs *ctx, bool is_user)
{
	struct hy_probe_record record = { 0 };
	struct hit hit = { .raw = (__u64)&record };
	__u64 *claim;

	if (!begin_hit(&hit, bpf_get_attach_cookie(ctx), is_user))
		return;
	hit.ip = record.ip = REGS_IP(ctx);
	if (hit.flags & HY_EVENT_RETURN)
		record.values[0] = REGS_RESULT(ctx);
	else
		store_arguments(record.values, ctx, false);
	if (!belongs_to_bridge(&hit))
		return;
	claim = is_user ? claim_scratch(&hit.out) : NULL;
	if (!is_user)
		hit.out = scratch_of(HY_SCRATCH_KPROBE);
	bridge_sample(ctx, &hit);
	if (claim)
		COUNT(*claim, -1);
}

SEC("kprobe")
int hytrace_kprobe(struct pt_regs *ctx)
{
	on_probe(ctx, false);
	return 0;
}

SEC("kprobe")
int hytrace_uprobe(struct pt_regs *ctx)
{
	on_probe(ctx, true);
	return 0;
}
