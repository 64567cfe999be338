/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A sample's raw record: a tracepoint's, or one that BPF has made up. */
#pragma once

#include "arch.h"
#include "interrupt.h"
#include "scratch.h"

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

/* Returns its size, or 0 if it cannot be read. */
static __always_inline long read_user_string(char *to, __u64 from)
{
	long size = read_user_text(to, HY_MAX_USER_STRING + 2, from);

	if (size <= HY_MAX_USER_STRING + 1)
		return size;
	__builtin_memcpy(to + HY_MAX_USER_STRING, "...", sizeof("..."));
	return HY_MAX_USER_STRING + sizeof("...");
}

/* By its exit, the kernel has touched the page. */
static __always_inline long read_late_string(char *to, const struct hy_tail *tail)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const struct member *member = member_of(task);
	__u64 arguments[6];

	if (!member || !member->has_unread_string)
		return 0;
	store_call_arguments(arguments, (struct pt_regs *)bpf_task_pt_regs(task), false);
	return read_user_string(to, arguments[at_most(tail->argument, 5)]);
}

static __always_inline void note_unread_string(bool is_unread)
{
	struct member *member = member_of(bpf_get_current_task_btf());

	if (member)
		member->has_unread_string = is_unread;
}

/*
 * Adds what a system call's argument points to. The newest kernels do that too, but do not show it
 * to BPF. Returns the record's new size.
 */
GLOBAL int append_user_data(__u32 room, __u32 at, __u32 size, const struct hy_tail *tail)
{
	struct scratch *scratch;
	const __u64 *arguments;
	char *record, *to;
	long length;

	if (!config.has_user_data || !tail || !(scratch = scratch_of(room)))
		return size;
	record = record_at(scratch, at);
	arguments = (__u64 *)(record + at_most(tail->argument, HY_SYSCALL_FIELDS_LIMIT));
	to = record + at_most(size, HY_MAX_SYSCALL_RECORD - HY_TAIL_ROOM);
	if (tail->kind == HY_TAIL_LATE_STRING) {
		length = read_late_string(to, tail);
	} else if (tail->kind == HY_TAIL_USER_STRING) {
		length = read_user_string(to, arguments[0]);
		if (!length)
			note_unread_string(true);
	} else {
		length = at_most(at_most(arguments[1], tail->limit), HY_MAX_USER_BYTES);
		if (bpf_probe_read_user(to, length, (void *)arguments[0]))
			length = 0;
	}
	*(__u32 *)(record + at_most(tail->field, HY_SYSCALL_FIELDS_LIMIT)) = size | length << 16;
	if (length)
		return size + length;
	/* Some readers go by the offset alone. */
	*to = '\0';
	return size + 1;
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
	if (config.has_user_data && event->tails[0].kind == HY_TAIL_LATE_STRING)
		note_unread_string(false);
	at += frame_record(record, at_most(size, config.max_raw_size), event,
			   bpf_get_current_task_btf());
	if (event->flags & HY_EVENT_INTERRUPTS)
		record[COMMON_FLAGS_AT] = interrupt_flags(event->flags & HY_EVENT_TRAPS);
	return at;
}
