/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A sample's raw record: a tracepoint's, or one that BPF has made up. */
#pragma once

#include "interrupt.h"
#include "scratch.h"

/* No field of a system call's record lies beyond this. */
#define SYSCALL_FIELDS_LIMIT 128
#define COMMON_FLAGS_AT 2

/* The size of a tracepoint's record, which ends where its last variable-length field does. */
static __always_inline __u64 record_size(const struct hy_event *event, __u64 record)
{
	const struct hy_tail *tail = &event->tails[0];
	__u32 location, end;

	if (tail->kind != HY_TAIL_DATA_LOC && tail->kind != HY_TAIL_REL_LOC)
		return event->fixed_size;
	bpf_probe_read_kernel(&location, sizeof(location), (void *)(record + tail->field));
	end = (location & 0xffff) + (location >> 16);
	if (tail->kind == HY_TAIL_REL_LOC)
		end += tail->field + sizeof(location);
	return end > event->fixed_size ? end : event->fixed_size;
}

static __always_inline char *record_at(struct scratch *scratch, __u32 at)
{
	return place_in(scratch, at, STACKS_LIMIT) + sizeof(__u32);
}

/*
 * Newer kernels add what a system call's pointers point to, but do not show that to BPF. Returns
 * the record's new size.
 */
GLOBAL int append_user_data(__u32 room, __u32 at, __u32 size, const struct hy_tail *tail)
{
	const __u64 longest = HY_MAX_USER_STRING - sizeof("...");
	struct scratch *scratch;
	const __u64 *arguments;
	char *record, *to;
	long length;

	if (!config.has_user_data || !tail || !(scratch = scratch_of(room)))
		return size;
	record = record_at(scratch, at);
	arguments = (__u64 *)(record + at_most(tail->argument, SYSCALL_FIELDS_LIMIT));
	to = record + at_most(size, config.max_raw_size - 2 * HY_MAX_USER_STRING);
	if (tail->kind == HY_TAIL_USER_STRING) {
		length = bpf_probe_read_user_str(to, at_most(tail->limit, longest) + 2,
						 (void *)arguments[0]);
		if (length <= 0) {
			*to = '\0';
			length = 1;
		} else if ((__u64)length > at_most(tail->limit, longest) + 1) {
			__builtin_memcpy(to + at_most(tail->limit, longest), "...", sizeof("..."));
			length = at_most(tail->limit, longest) + sizeof("...");
		}
	} else {
		length = at_most(at_most(arguments[1], tail->limit), longest);
		if (bpf_probe_read_user(to, at_most(length, longest), (void *)arguments[0]))
			length = 0;
	}
	*(__u32 *)(record + at_most(tail->field, SYSCALL_FIELDS_LIMIT)) = size | length << 16;
	return size + length;
}

/* Gives a record its common fields, its size and its padding. Returns the room that all that takes.
 */
static __always_inline __u64 frame_record(char *record, __u64 size, const struct hy_event *event,
					  struct task_struct *task)
{
	__u64 padded_size = (size + sizeof(__u32) + 7) & ~7ULL;

	/* The kernel has put a pointer where the common fields were. */
	*(__u32 *)record = event->tracepoint_id;
	*(__u32 *)(record + 4) = task->pid;
	put(record + at_most(size, config.max_raw_size), 0);
	*(__u32 *)(record - sizeof(__u32)) = padded_size - sizeof(__u32);
	return padded_size;
}

/* Copies the record from scratch->raw. */
GLOBAL int put_raw(__u32 room, __u32 at, const struct hy_event *event)
{
	struct scratch *scratch;
	char *record;
	__u64 size;

	if (!config.max_raw_size || !event || !(scratch = scratch_of(room)))
		return at;
	record = record_at(scratch, at);
	size = record_size(event, scratch->raw);
	bpf_probe_read_kernel(record, at_most(size, config.max_raw_size), (void *)scratch->raw);
	for (int i = 0; i < HY_MAX_TAILS && event->tails[i].kind >= HY_TAIL_USER_STRING; i++)
		size = (__u32)append_user_data(room, at, size, &event->tails[i]);
	at += frame_record(record, at_most(size, config.max_raw_size), event,
			   bpf_get_current_task_btf());
	if (event->flags & HY_EVENT_INTERRUPTS)
		record[COMMON_FLAGS_AT] = interrupt_flags(event->flags & HY_EVENT_TRAPS);
	return at;
}
