/* SPDX-License-Identifier: GPL-2.0-or-later */
/* `hytrace latency` for system calls, the run queue and block I/O. */
#pragma once

#include "latency_span.h"

/* With a thread's serial, these make the tags of the spans that it can have only one of. */
enum span_slot {
	SLOT_CALL,
	SLOT_RUNQ,
	SLOT_FUTEX,
	SLOT_SLEEPING_LOCK,
};

static __always_inline __u64 what_of_call(bool is_32_bit, __u32 number)
{
	return latency.calls[at_most(is_32_bit, 1)][at_most(number, HY_CALL_NUMBERS - 1)];
}

SEC("tp_btf/sys_enter")
int BPF_PROG(hytrace_time_call, struct pt_regs *regs, long number)
{
	struct task_struct *task = bpf_get_current_task_btf();
	bool is_32_bit = in_32_bit_syscall(task);
	__u64 what = what_of_call(is_32_bit, number), record[7], tag;
	struct hy_latency_entry *span;
	struct hit hit;
	int entry;

	if (!what || what == HY_ONLY_EXIT || is_outsider())
		return 0;
	hit = (struct hit){ .task = task, .member = traced_member(task, true) };
	if (!hit.member)
		return 0;
	if (latency.reads_records) {
		record[0] = number;
		store_call_arguments(record + 1, regs, is_32_bit);
	}
	tag = tag_of(hit.member->serial, SLOT_CALL);
	entry = open_span(tag, what - 1, latency.reads_records ? as_number((__u64)record) : 0);
	if (!(span = entry_at(entry)))
		return 0;
	span->key.subject = (__u32)number;
	span->key.variant = is_32_bit;
	name_owner(span, &hit);
	if (latency.parts & HY_BY_STACK) {
		hit.ip = REGS_IP(regs);
		span->key.label = label_stack_in_any_room(ctx, &hit, 0);
	}
	start_span(span, entry, tag);
	return 0;
}

/* A sigreturn ends with the number -1, which shares the last entry with all that are unknown. */
SEC("tp_btf/sys_exit")
int BPF_PROG(hytrace_time_exit, struct pt_regs *regs, long result)
{
	struct task_struct *task = bpf_get_current_task_btf();
	bool is_32_bit = in_32_bit_syscall(task);
	__u64 record[2] = { 0, is_32_bit ? (int)result : result }, now_ns;
	struct member *member;

	if (!what_of_call(is_32_bit, REGS_SYSCALL(regs)) || is_outsider() ||
	    !(member = active_member(task)))
		return 0;
	now_ns = bpf_ktime_get_ns();
	close_span(find_span_entry(tag_of(member->serial, SLOT_CALL)), now_ns,
		   latency.reads_records ? as_number((__u64)record) : 0);
	return 0;
}

/* A thread that was preempted on its way to sleep is in the queue already. */
static __always_inline void join_queue(struct task_struct *task, struct member *member,
				       __u64 since_ns)
{
	__u64 tag = tag_of(member->serial, SLOT_RUNQ);
	int entry = find_span_entry(tag);
	struct hy_latency_entry *span = entry_at(entry);

	if (span) {
		span->start_ns = span->start_ns ?: since_ns;
		return;
	}
	entry = open_span(tag, latency.runq, 0);
	if (!(span = entry_at(entry)))
		return;
	name_owner(span, &(struct hit){ .task = task, .member = member });
	span->start_ns = since_ns;
	publish_entry(entry, tag);
}

static __always_inline int on_wakeup(struct task_struct *task)
{
	struct member *member = active_member(task);

	if (member && !task->on_cpu)
		join_queue(task, member, bpf_ktime_get_ns());
	return 0;
}

SEC("tp_btf/sched_wakeup")
int BPF_PROG(hytrace_time_wakeup, struct task_struct *task)
{
	return on_wakeup(task);
}

SEC("tp_btf/sched_wakeup_new")
int BPF_PROG(hytrace_time_birth, struct task_struct *task)
{
	return on_wakeup(task);
}

/* A thread's stack can be had only as it leaves the CPU, so then even a sleeper gets an entry. */
static __always_inline void leave_cpu(void *ctx, struct hit *hit, bool is_runnable, __u64 now_ns)
{
	__u64 tag = tag_of(hit->member->serial, SLOT_RUNQ);
	struct hy_latency_entry *span;
	int entry;

	if (!is_runnable && (!(latency.parts & HY_BY_STACK) || hit->task->__state == TASK_DEAD)) {
		abandon_span(find_span_entry(tag));
		return;
	}
	entry = open_span(tag, latency.runq, 0);
	if (!(span = entry_at(entry)))
		return;
	name_owner(span, hit);
	if (latency.parts & HY_BY_STACK)
		span->key.label = label_stack_in_any_room(ctx, hit, 0);
	span->start_ns = is_runnable ? now_ns : 0;
	publish_entry(entry, tag);
}

static __always_inline void take_cpu(struct task_struct *task, struct member *member, __u64 now_ns)
{
	__u64 tag = tag_of(member->serial, SLOT_RUNQ);
	int entry = find_span_entry(tag);
	struct hy_latency_entry *span = entry_at(entry);

	/* Its wake-up went unseen, or came before tracing did. The scheduler has timed it too. */
	if (!span || !span->start_ns) {
		if (!bpf_core_field_exists(task->sched_info.run_delay) ||
		    !bpf_core_field_exists(task->se.cfs_rq)) {
			COUNT_LOSS(missed, latency.runq);
			release_entry(entry);
			return;
		}
		join_queue(task, member,
			   now_ns - (queued_ns_of(task) - task->sched_info.run_delay));
		entry = find_span_entry(tag);
	}
	close_span(entry, now_ns, 0);
}

SEC("tp_btf/sched_switch")
int BPF_PROG(hytrace_time_switch, bool preempted, struct task_struct *previous,
	     struct task_struct *next)
{
	struct hit hit = { .task = previous, .own_frames = OWN_FRAMES };
	struct member *arriving = active_member(next);
	__u64 now_ns;

	hit.member = active_member(previous);
	if (!arriving && !hit.member)
		return 0;
	now_ns = bpf_ktime_get_ns();
	if (arriving)
		take_cpu(next, arriving, now_ns);
	if (hit.member)
		leave_cpu(ctx, &hit, preempted || previous->__state == TASK_RUNNING, now_ns);
	return 0;
}

#define REQ_OP_MASK 0xff
#define REQ_FUA (1 << 17)
#define REQ_PREFLUSH (1 << 18)
#define REQ_OP_FLUSH 2
#define MAX_BIOS_IN_REQUEST 2048

/* An I/O is a bio, which is queued by the task that wants it. A request is often another's work. */
SEC("tp_btf/block_bio_queue")
int BPF_PROG(hytrace_time_bio, struct bio *bio)
{
	struct hit hit = { .task = bpf_get_current_task_btf(), .own_frames = OWN_FRAMES };
	struct hy_block_record record = { .sector = bio->bi_iter.bi_sector,
					  .bytes = bio->bi_iter.bi_size };
	__u64 tag = tag_of(0, as_number((__u64)bio));
	struct hy_latency_entry *span;
	int entry;

	hit.member = traced_member(hit.task, false);
	if (!hit.member) {
		abandon_span(find_span_entry(tag));
		return 0;
	}
	entry = open_span(tag, latency.block, as_number((__u64)&record));
	if (!(span = entry_at(entry)))
		return 0;
	span->key.subject = bio->bi_bdev->bd_dev;
	span->key.variant = !record.bytes && bio->bi_opf & REQ_PREFLUSH ? REQ_OP_FLUSH
									: bio->bi_opf & REQ_OP_MASK;
	name_owner(span, &hit);
	span->owner = 0;
	if (latency.parts & HY_BY_STACK)
		span->key.label = label_stack_in_any_room(ctx, &hit, 0);
	start_span(span, entry, tag);
	return 0;
}

/* A piece that is cut off a bio completes by itself, and may be the last to. */
SEC("tp_btf/block_split")
int BPF_PROG(hytrace_time_split, struct bio *piece)
{
	__u64 tag = tag_of(0, as_number((__u64)piece));
	struct hy_latency_entry *whole, *span;
	int entry;

	whole = entry_at(find_span_entry(tag_of(0, as_number((__u64)piece->bi_private))));
	if (!whole)
		return 0;
	entry = open_span(tag, latency.block, 0);
	if (!(span = entry_at(entry)))
		return 0;
	bpf_probe_read_kernel(span, sizeof(*span), whole);
	publish_entry(entry, tag);
	return 0;
}

/* For a driver that takes bios, such as the device mapper. */
SEC("tp_btf/block_bio_complete")
int BPF_PROG(hytrace_time_bio_end, void *queue, struct bio *bio)
{
	close_span(find_span_entry(tag_of(0, as_number((__u64)bio))), bpf_ktime_get_ns(), 0);
	return 0;
}

GLOBAL int end_bio(__u64 address, __u64 now_ns)
{
	return close_span(find_span_entry(tag_of(0, address)), now_ns, 0);
}

/* The request's first `bytes` are done, and so is every bio within them. */
SEC("tp_btf/block_rq_complete")
int BPF_PROG(hytrace_time_request, struct request *request, int error, unsigned int bytes)
{
	struct bio *bio = (struct bio *)as_number((__u64)request->bio);
	__u64 now_ns = bpf_ktime_get_ns(), done = 0;

	/* The kernel stands in for FUA with a flush, after which it completes the request again. */
	if (bytes && BPF_CORE_READ(bio, bi_opf) & ~request->cmd_flags & REQ_FUA)
		return 0;
#pragma nounroll
	for (int i = 0; bio && i < MAX_BIOS_IN_REQUEST; i++) {
		done += BPF_CORE_READ(bio, bi_iter.bi_size);
		if (done > bytes)
			break;
		end_bio((__u64)bio, now_ns);
		bio = BPF_CORE_READ(bio, bi_next);
	}
	return 0;
}
