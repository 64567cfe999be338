/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A probe's record, and rooms for the programs that can be preempted while they make one. */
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
	fields->record = *record;
	fields->unread = 0;
	for (int i = 0; i < 6; i++)
		room->values[i] = record->values[i];
	room->values[HY_VALUE_VALUES] = as_number((__u64)room->values);
	room->values[HY_VALUE_REGISTERS] = as_number((__u64)registers);
	begin_fetching(room, hit->event->fixed_size);
	run_probe_plan(room, plan);
	fields->pieces = pieces_location(room, hit->event->fixed_size);
	hit->raw = as_number((__u64)fields);
	return true;
}

static __always_inline void read_probe(struct pt_regs *regs, struct hit *hit,
				       struct hy_probe_record *record)
{
	*record = (struct hy_probe_record){ .ip = REGS_IP(regs) };
	if (hit->flags & HY_EVENT_RETURN)
		record->values[0] = REGS_RESULT(regs);
	else
		store_arguments(record->values, regs, false);
	hit->ip = record->ip;
}
