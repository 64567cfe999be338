/* SPDX-License-Identifier: GPL-2.0-or-later */
/* kprobes and uprobes. Each is ours alone, and has no ring for perf to write to. */
#pragma once

#include "fetch.h"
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

static __always_inline enum hy_fetch_room fetch_room_beside(__u32 scratch_room)
{
	__u32 kind = scratch_room % config.rooms_per_cpu;

	return kind < HY_SCRATCH_UPROBE ? HY_FETCH_ROOM_KPROBE
					: HY_FETCH_ROOM_UPROBE + kind - HY_SCRATCH_UPROBE;
}

_Static_assert(HY_FETCH_ROOMS - HY_FETCH_ROOM_UPROBE == HY_SCRATCH_KINDS - HY_SCRATCH_UPROBE,
	       "one beside each");

/*
 * Sets hit->raw: to the record or, if the probe has a plan, to a copy with the fields after it.
 * Returns false if that takes a room, and the hit has none.
 */
static __always_inline bool complete_record(struct hit *hit, const struct hy_probe_record *record,
					    __u32 site_plan, const void *registers)
{
	__u32 plan = site_plan ?: hit->event->plan;
	struct hy_probe_fields *fields;
	struct fetch_room *room;

	if (!config.fetches_fields || !plan) {
		hit->raw = as_number((__u64)record);
		return true;
	}
	if ((int)hit->room < 0 || !(room = fetch_room_for(fetch_room_beside(hit->room))))
		return false;
	fields = (struct hy_probe_fields *)room->record;
	*fields = (struct hy_probe_fields){ .record = *record };
	for (int i = 0; i < 6; i++)
		room->values[i] = record->values[i];
	room->values[HY_VALUE_VALUES] = as_number((__u64)room->values);
	room->values[HY_VALUE_REGISTERS] = as_number((__u64)registers);
	begin_fetching(room, hit->event->fixed_size);
	run_plan(room, HY_MAX_FETCHES + (plan & 0xffff), plan >> 16, HY_ALWAYS);
	fields->pieces = pieces_location(room, hit->event->fixed_size);
	hit->raw = as_number((__u64)fields);
	return true;
}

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
	struct hy_probe_record record = { .ip = REGS_IP(ctx) };

	if (hit->flags & HY_EVENT_RETURN)
		record.values[0] = REGS_RESULT(ctx);
	else
		store_arguments(record.values, ctx, false);
	hit->ip = record.ip;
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
