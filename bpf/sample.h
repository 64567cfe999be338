/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Building a sample, byte for byte as perf would, and giving it to a ring or the bridge. */
#pragma once

#include "bridge.h"
#include "raw.h"
#include "ring.h"
#include "unwind.h"

/* What differs between the programs that make samples. */
struct hit {
	struct task_struct *task; /* whose sample it is */
	struct member *member;
	const struct hy_event *event;
	__u64 ip, period, address;
	__u64 raw;		     /* the address of a tracepoint's record, or 0 */
	const volatile __u64 *words; /* the same record, where it may be read without a helper */
	__u32 index;		     /* of the event */
	__u32 room;
	__u32 flags; /* the event's, and those of this sample */
	/* Kernel frames to skip, for a program that is given no registers. Its ip is the next. */
	__u32 own_frames;
	bool is_trigger;
};

/* Looks the event up. Returns false if there is none. */
static __always_inline bool set_event(struct hit *hit, __u32 index)
{
	hit->index = index;
	hit->event = bpf_map_lookup_elem(&events, &index);
	if (!hit->event)
		return false;
	hit->flags = hit->event->flags;
	return true;
}

static __always_inline void set_ip(struct scratch *scratch, __u64 ip)
{
	scratch->sample.misc = (__s64)ip < 0 ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
	scratch->sample.ip = ip;
}

static __always_inline __u64 put_fixed_part(struct scratch *scratch, const struct hit *hit,
					    enum hy_notice_kind kind)
{
	struct hy_sample *sample = &scratch->sample;
	__u64 *words = (__u64 *)(sample + 1), has_address = !!(hit->flags & HY_EVENT_ADDRESS);

	scratch->notice = (struct hy_notice){ .serial = hit->member->serial,
					      .switches = switches_of(hit->task),
					      .kind = kind,
					      .event = hit->index };
	sample->type = PERF_RECORD_SAMPLE;
	sample->id = hit->index + 1;
	set_ip(scratch, hit->ip);
	sample->pid = hit->member->ids.pid;
	sample->tid = hit->member->ids.tid;
	sample->time_ns = bpf_ktime_get_ns();
	words[0] = hit->address;
	words += at_most(has_address, 1);
	words[0] = bpf_get_smp_processor_id();
	words[1] = hit->period;
	return sizeof(scratch->notice) + sizeof(*sample) + 8 * (has_address + 2);
}

/* These two need the program's context, which a global function cannot be given. */

static __always_inline __u64 put_stack(void *ctx, struct scratch *scratch, __u64 at, __u64 marker,
				       __u64 flags)
{
	char *to = place_in(scratch, at, STACKS_LIMIT - 8 - config.max_stack_size);
	long size = bpf_get_stack(ctx, to + 8, config.max_stack_size, flags);

	if (size <= 0)
		return at;
	put(to, marker);
	if (marker == PERF_CONTEXT_KERNEL && flags)
		set_ip(scratch, *(__u64 *)(to + 8));
	return at + 8 + size;
}

static __always_inline __u64 put_callchain(void *ctx, struct scratch *scratch,
					   const struct hit *hit, __u64 at)
{
	__u64 end = at + 8;

	if (hit->flags & HY_EVENT_KERNEL_STACK && ((__s64)hit->ip < 0 || hit->own_frames))
		end = put_stack(ctx, scratch, end, PERF_CONTEXT_KERNEL, hit->own_frames);
	if ((hit->flags & (HY_EVENT_USER_STACK | HY_EVENT_KERNEL_ONLY)) == HY_EVENT_USER_STACK)
		end = put_stack(ctx, scratch, end, PERF_CONTEXT_USER, BPF_F_USER_STACK);
	if (config.max_unwound_size &&
	    (hit->flags & (HY_EVENT_UNWIND | HY_EVENT_KERNEL_ONLY)) == HY_EVENT_UNWIND)
		end = (__u32)put_unwound_stack(hit->room, end, hit->member);
	put(place_in(scratch, at, FIXED_PART_LIMIT), (end - at) / 8 - 1);
	return end;
}

/*
 * Loads are quicker than calls, but a tracepoint's program may load only from offsets that every
 * event attached to it has.
 */
static __always_inline __u64 put_record(struct scratch *scratch, const struct hit *hit, __u64 at)
{
	const __u32 size = 8 * config.syscall_words;
	char *record;

	if (!hit->words || hit->event->fixed_size != size || hit->event->tails[0].kind) {
		scratch->raw = hit->raw;
		return (__u32)put_raw(hit->room, at, hit->event);
	}
	record = record_at(scratch, at);
#pragma unroll
	for (__u32 i = 1; i < HY_MAX_SYSCALL_WORDS; i++)
		if (i < config.syscall_words)
			put(record + 8 * i, hit->words[i]);
	return at + frame_record(record, size, hit->event, hit->task);
}

static __always_inline bool needs_copy(const struct scratch *scratch, const struct hit *hit)
{
	__u32 end = HY_STACK_END_OF(scratch->sample.misc);

	if (!(hit->flags & HY_EVENT_UNWIND))
		return !(hit->flags & HY_EVENT_KERNEL_ONLY);
	return config.checks_unwinding ? end != HY_STACK_UNTOLD : end == HY_STACK_IN_COPY;
}

/* Returns the sample's size. */
static __always_inline __u64 finish_sample(struct scratch *scratch, __u64 end)
{
	scratch->sample.size = end - sizeof(scratch->notice);
	return end - sizeof(scratch->notice);
}

static __always_inline __u64 build_sample(void *ctx, struct scratch *scratch, const struct hit *hit,
					  enum hy_notice_kind kind)
{
	__u64 at = put_fixed_part(scratch, hit, kind);

	if (config.max_stack_size && hit->flags & HY_EVENT_CALLCHAIN)
		at = put_callchain(ctx, scratch, hit, at);
	if (config.max_raw_size && hit->raw)
		at = put_record(scratch, hit, at);
	if (config.max_user_stack_size && hit->flags & HY_EVENT_STACK_COPY)
		at = !needs_copy(scratch, hit)
			     ? put_no_stack_copy(scratch, at)
			     : (__u32)put_stack_copy(hit->room, at, hit->member->stack_top);
	if (config.max_runtime_size && scratch->sample.misc & HY_MISC_RUNTIME_FRAMES)
		at = (__u32)put_runtime_frames(hit->room, at);
	return finish_sample(scratch, at);
}

static __always_inline bool bridge_takes_sample(struct scratch *scratch, const struct hit *hit,
						__u64 size)
{
	return bridge_takes(hit->task, hit->member, &scratch->notice,
			    at_most(size, HY_SCRATCH_SIZE(config)) + sizeof(scratch->notice));
}

/*
 * Builds a sample, and writes it to the thread's ring or, failing that for any reason, to the
 * bridge. Only the task that is on the CPU can use its ring. Returns whether either took it.
 */
static __always_inline bool send_sample(void *ctx, const struct hit *hit, enum hy_notice_kind kind,
					bool is_current)
{
	struct scratch *scratch = scratch_of(hit->room);
	__u64 size;

	if (!scratch)
		return false;
	size = build_sample(ctx, scratch, hit, kind);
	if (!is_current || !ring_takes(ctx, hit->member, (char *)&scratch->notice, size))
		return bridge_takes_sample(scratch, hit, size);
	notify_pending_loss(hit->member, HY_SAMPLE_ROOM(config.ringbuf_size));
	return true;
}

/* For the current task. The sample is recorded, or counted lost. */
static __always_inline void record_sample(void *ctx, const struct hit *hit)
{
	if (!send_sample(ctx, hit, HY_NOTICE_SAMPLE, true))
		count_drops(hit->member, hit->index, 1);
}
