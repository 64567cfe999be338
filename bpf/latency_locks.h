/* SPDX-License-Identifier: GPL-2.0-or-later */
/* `hytrace latency` for waits on the kernel's locks and on futexes, and who ends them. */
#pragma once

#include "latency.h"

#define FUTEX_WAIT 0
#define FUTEX_LOCK_PI 6
#define FUTEX_WAIT_BITSET 9
#define FUTEX_WAIT_REQUEUE_PI 11
#define FUTEX_LOCK_PI2 13
#define FUTEX_COMMAND_MASK 0x7f
/* In 32-bit programs, on both architectures. */
#define SYSCALL_FUTEX_32 240
#define SYSCALL_FUTEX_TIME64 422
#define EINTR 4
#define ETIME 62
#define ETIMEDOUT 110
#define ERESTARTSYS 512

/*
 * A thread can spin for one lock on its way to another, and an interrupt for a third, so those
 * spans go by the lock's address. It sleeps for only one, which its waker has to find.
 */
SEC("tp_btf/contention_begin")
int BPF_PROG(hytrace_time_lock, void *lock, unsigned int flags)
{
	struct hit hit = { .task = bpf_get_current_task_btf(), .own_frames = OWN_FRAMES };
	struct hy_latency_entry *span;
	__u64 address, tag;
	int entry;

	if (is_outsider() || !(hit.member = traced_member(hit.task, false)))
		return 0;
	address = as_number((__u64)lock);
	/* A mutex begins again whenever its waiter turns from spinning to sleeping, or back. */
	flags = flags & HY_LOCK_MUTEX ? HY_LOCK_MUTEX : flags & (HY_LOCK_MUTEX - 1);
	tag = tag_of(hit.member->serial, flags & HY_LOCK_SPIN ? address : SLOT_SLEEPING_LOCK);
	if (flags & HY_LOCK_MUTEX && (span = entry_at(find_span_entry(tag))) &&
	    span->key.subject == address)
		return 0;
	entry = open_span(tag, latency.locks, 0);
	if (!(span = entry_at(entry)))
		return 0;
	/* The kernel is spinning or about to sleep, and either way our time is part of the wait. */
	span->start_ns = bpf_ktime_get_ns();
	span->key.subject = address;
	span->key.variant = flags;
	if (address ==
	    as_number((__u64)hit.task->mm) + bpf_core_field_offset(hit.task->mm->mmap_lock))
		span->key.variant |= HY_LOCK_MMAP;
	name_owner(span, &hit);
	span->key.label = label_stack_in_any_room(
		ctx, &hit, latency.parts & HY_BY_STACK ? 0 : HY_EVENT_KERNEL_ONLY);
	publish_entry(entry, tag);
	return 0;
}

static __always_inline void set_wait_end(struct hy_latency_key *key, enum hy_wait_end end)
{
	key->wait_end = end;
	key->waker_pid = key->waker_tid = 0;
	((__u64 *)key->waker_comm)[0] = ((__u64 *)key->waker_comm)[1] = 0;
}

/* The lock is held here, and may be any, so this must take none. */
SEC("tp_btf/contention_end")
int BPF_PROG(hytrace_time_locked, void *lock, int result)
{
	struct hy_latency_entry *span;
	struct member *member;
	__u64 address, now_ns;
	int entry;

	if (is_outsider() || !(member = active_member(bpf_get_current_task_btf())))
		return 0;
	now_ns = bpf_ktime_get_ns();
	address = as_number((__u64)lock);
	entry = find_span_entry(tag_of(member->serial, address));
	if (entry == NO_ENTRY)
		entry = find_span_entry(tag_of(member->serial, SLOT_SLEEPING_LOCK));
	span = entry_at(entry);
	if (!span || span->key.subject != address)
		return 0;
	if (result == -EINTR || result == -ETIME || result == -ETIMEDOUT)
		set_wait_end(&span->key, result == -EINTR ? HY_END_SIGNAL : HY_END_TIMEOUT);
	close_span(entry, now_ns, 0);
	return 0;
}

static __always_inline bool is_futex_call(struct task_struct *task, int number)
{
	if (in_32_bit_syscall(task))
		return number == SYSCALL_FUTEX_32 || number == SYSCALL_FUTEX_TIME64;
	return number == SYSCALL_FUTEX;
}

SEC("tp_btf/sys_enter")
int BPF_PROG(hytrace_time_futex, struct pt_regs *regs, long number)
{
	const __u32 like_conditions = 1 << FUTEX_WAIT_BITSET | 1 << FUTEX_WAIT_REQUEUE_PI;
	const __u32 waits =
		1 << FUTEX_WAIT | 1 << FUTEX_LOCK_PI | 1 << FUTEX_LOCK_PI2 | like_conditions;
	struct task_struct *task = bpf_get_current_task_btf();
	__u64 arguments[6], command, tag;
	struct hy_latency_entry *span;
	struct hit hit;
	int entry;

	if (!is_futex_call(task, number) || is_outsider())
		return 0;
	store_call_arguments(arguments, regs, in_32_bit_syscall(task));
	command = 1ULL << at_most(arguments[1] & FUTEX_COMMAND_MASK, 63);
	hit = (struct hit){ .task = task, .ip = REGS_IP(regs), .address = arguments[0] };
	if (!(command & waits) || !(hit.member = traced_member(task, true)))
		return 0;
	tag = tag_of(hit.member->serial, SLOT_FUTEX);
	entry = open_span(tag, latency.locks, 0);
	if (!(span = entry_at(entry)))
		return 0;
	span->key.subject = hit.address;
	span->key.variant = HY_LOCK_FUTEX | (command & like_conditions ? HY_LOCK_BITSET : 0);
	name_owner(span, &hit);
	span->key.label = label_stack_in_any_room(ctx, &hit, 0);
	start_span(span, entry, tag);
	return 0;
}

SEC("tp_btf/sys_exit")
int BPF_PROG(hytrace_time_futex_end, struct pt_regs *regs, long result)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct hy_latency_entry *span;
	struct member *member;
	int entry, error = -result;

	if (!is_futex_call(task, REGS_SYSCALL(regs)) || is_outsider() ||
	    !(member = active_member(task)))
		return 0;
	entry = find_span_entry(tag_of(member->serial, SLOT_FUTEX));
	if (!(span = entry_at(entry)))
		return 0;
	if (error == ETIMEDOUT || error == EINTR || error >= ERESTARTSYS) {
		set_wait_end(&span->key, error == ETIMEDOUT ? HY_END_TIMEOUT : HY_END_SIGNAL);
	} else if (error) {
		/* Mostly EAGAIN: the lock came free before the thread could wait. */
		release_entry(entry);
		return 0;
	}
	close_span(entry, bpf_ktime_get_ns(), 0);
	return 0;
}

/* Runs in the waker. The last to wake a thread is the one that ends its wait. */
SEC("tp_btf/sched_waking")
int BPF_PROG(hytrace_time_waker, struct task_struct *woken)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct member *member = active_member(woken);
	struct hy_latency_entry *span;

	if (!member)
		return 0;
	span = entry_at(find_span_entry(tag_of(member->serial, SLOT_SLEEPING_LOCK)));
	if (!span && !(span = entry_at(find_span_entry(tag_of(member->serial, SLOT_FUTEX)))))
		return 0;
	if (!task->pid || !is_on_own_stack(task, as_number((__u64)ctx))) {
		set_wait_end(&span->key, HY_END_INTERRUPT);
		return 0;
	}
	span->key.wait_end = HY_END_THREAD;
	span->key.waker_pid = visible_pid(task);
	span->key.waker_tid = visible_tid(task);
	read_comm(task, span->key.waker_comm);
	return 0;
}
