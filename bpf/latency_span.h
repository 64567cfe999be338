/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Starting a span: who it belongs to, and its stack. A key holds only a stack's hash, its label.
 * The first time that a label is met, the stack goes to the recorder as an ordinary sample.
 */
#pragma once

#include "latency_table.h"
#include "off_cpu.h"
#include "probe_record.h"

#define WORDS_PER_ROUND 64
#define LARGEST_STACK_ROUNDS 64

GLOBAL int hash_round(__u32 room, __u64 at)
{
	struct scratch *scratch;
	__u64 end;

	if (!latency.cell_sets || !(scratch = scratch_of(room)))
		return 0;
	end = sizeof(scratch->notice) + scratch->sample.size;
#pragma nounroll
	for (int i = 0; i < WORDS_PER_ROUND && at < end; i++, at += sizeof(__u64))
		scratch->raw = mix(scratch->raw,
				   *(__u64 *)place_in(scratch, at, HY_SCRATCH_SIZE(config) - 8));
	return at < end;
}

/*
 * Mixes the stack of the sample in the room into scratch->raw, and makes that its period. Returns
 * whether the sample has yet to be sent.
 */
GLOBAL int label_sample(__u32 room)
{
	/* The address, the CPU and the period lie between the sample's head and its call chain. */
	const __u64 chain_at = sizeof(struct hy_notice) + sizeof(struct hy_sample) + 3 * 8;
	struct hy_latency_state *state;
	struct scratch *scratch;

	if (!latency.cell_sets || !(scratch = scratch_of(room)) || !(state = shared_state()))
		return false;
	scratch->raw = mix(scratch->raw, scratch->sample.misc);
	/* A copy of the stack is all but sure to differ from every other. */
	if (HY_STACK_END_OF(scratch->sample.misc) == HY_STACK_IN_COPY) {
		scratch->raw = mix(mix(scratch->raw, room), scratch->sample.time_ns);
	} else {
#pragma nounroll
		for (int i = 0; i < LARGEST_STACK_ROUNDS; i++)
			if (!hash_round(room, chain_at + i * WORDS_PER_ROUND * sizeof(__u64)))
				break;
	}
	scratch->raw |= 1;
	put(place_in(scratch, chain_at - 8, FIXED_PART_LIMIT), scratch->raw);
	return state->sent_labels[scratch->raw >> 32 & (HY_SENT_LABELS - 1)] != scratch->raw;
}

/*
 * For the current task, in hit->room. The hit's address goes with the sample, and its event is
 * replaced. Returns 0 if the
 * recorder will never hear of the stack.
 */
static __always_inline __u64 label_stack(void *ctx, struct hit *hit, __u32 flags)
{
	struct scratch *scratch = scratch_of(hit->room);
	struct hy_latency_state *state;
	__u64 size;

	if (!scratch || !set_event(hit, latency.label_event))
		return 0;
	hit->flags |= flags;
	hit->raw = 0;
	size = build_sample(ctx, scratch, hit, HY_NOTICE_SAMPLE);
	/* In another program, the same addresses are other functions. */
	scratch->raw =
		flags & HY_EVENT_KERNEL_ONLY
			? 0
			: mix(tag_of(hit->member->serial, hit->member->exec_id), hit->address);
	if (!label_sample(hit->room))
		return scratch->raw;
	if (!bridge_takes_sample(scratch, hit, size) || !(state = shared_state()))
		return 0;
	return state->sent_labels[scratch->raw >> 32 & (HY_SENT_LABELS - 1)] = scratch->raw;
}

static __always_inline __u64 label_stack_in_any_room(void *ctx, struct hit *hit, __u32 flags)
{
	__u64 label;

	hit->room = claim_room();
	label = label_stack(ctx, hit, flags);
	release_room(hit->room);
	return label;
}

static __always_inline void name_owner(struct hy_latency_entry *span, const struct hit *hit)
{
	span->owner = hit->member->ids.tid;
	if (latency.parts & (HY_BY_PID | HY_BY_TID))
		span->key.pid = hit->member->ids.pid;
	if (latency.parts & HY_BY_TID)
		span->key.tid = hit->member->ids.tid;
	if (latency.parts & (HY_BY_COMM | HY_BY_TID))
		read_comm(hit->task, span->key.comm);
	else if (latency.parts & HY_BY_PID)
		read_comm(hit->task->group_leader, span->key.comm);
}

/* Last of all, so that the span has none of the time that its key took. */
static __always_inline void start_span(struct hy_latency_entry *span, __u32 number, __u64 tag)
{
	ONCE(span->start_ns) = bpf_ktime_get_ns();
	publish_entry(number, tag);
}
