/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Building a bridge sample, byte for byte as perf would write it to a ring. */
#pragma once

#include "arch.h"
#include "scope.h"

/* What differs between the programs that make samples. */
struct hit {
	struct task_struct *task;
	struct member *member;
	const struct hy_event *event;
	char *out; /* HY_SCRATCH_SIZE bytes */
	__u64 ip, period, address;
	__u64 raw;		     /* the address of a tracepoint's record, or 0 */
	const volatile __u64 *words; /* the same record, where it may be read without a helper */
	__u32 index;
	__u32 flags;	  /* the event's, and those of this sample */
	__u32 own_frames; /* to skip, for a program that is given no registers; its ip is the next
			   */
};

/* Bounds for the verifier. */
#define FIXED_PART_LIMIT 128
#define STACKS_LIMIT (FIXED_PART_LIMIT + 32 + 2 * config.max_stack_size)
#define RAW_LIMIT (STACKS_LIMIT + 32 + config.max_raw_size)

static __always_inline __u64 at_most(__u64 value, __u64 limit)
{
	OPAQUE(value);
	if (value > limit)
		value = limit;
	OPAQUE(value);
	return value;
}

static __always_inline void put(char *out, __u64 at, __u64 value)
{
	*(__u64 *)(out + at) = value;
}

static __always_inline char *scratch_of(enum hy_scratch kind)
{
	__u32 index = bpf_get_smp_processor_id() * HY_SCRATCH_KINDS + kind;

	return bpf_map_lookup_elem(&scratch, &index);
}

static __always_inline void set_ip(const struct hit *hit, __u64 ip)
{
	struct hy_sample *sample = (struct hy_sample *)(hit->out + sizeof(struct hy_notice));

	sample->misc = (__s64)ip < 0 ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
	sample->ip = ip;
}

/* Each put_ function writes at offset `at`, and returns the offset of what follows. */

static __always_inline __u64 put_stack(void *ctx, const struct hit *hit, __u64 at, __u64 marker,
				       __u64 flags)
{
	long size = bpf_get_stack(ctx, hit->out + at + 8, config.max_stack_size, flags);

	if (size <= 0)
		return at;
	put(hit->out, at, marker);
	if (marker == PERF_CONTEXT_KERNEL && hit->own_frames)
		set_ip(hit, *(__u64 *)(hit->out + at + 8));
	return at + 8 + at_most(size, config.max_stack_size);
}

static __always_inline bool has_user_side(struct task_struct *task)
{
	return task->mm && !(task->flags & (PF_KTHREAD | PF_IO_WORKER));
}

static __always_inline __u64 put_callchain(void *ctx, const struct hit *hit, __u64 at)
{
	__u64 end = at + 8;

	if (hit->flags & HY_EVENT_KERNEL_STACK && ((__s64)hit->ip < 0 || hit->own_frames))
		end = put_stack(ctx, hit, end, PERF_CONTEXT_KERNEL, hit->own_frames);
	if ((hit->flags & (HY_EVENT_USER_STACK | HY_EVENT_KERNEL_ONLY)) == HY_EVENT_USER_STACK)
		end = put_stack(ctx, hit, end, PERF_CONTEXT_USER, BPF_F_USER_STACK);
	put(hit->out, at, (end - at) / 8 - 1);
	return end;
}

/* The size of a tracepoint's record, which ends where its last variable-length field does. */
static __always_inline __u64 record_size(const struct hit *hit)
{
	const struct hy_tail *tail = &hit->event->tails[0];
	__u32 location, end;

	if (tail->kind != HY_TAIL_DATA_LOC && tail->kind != HY_TAIL_REL_LOC)
		return hit->event->fixed_size;
	bpf_probe_read_kernel(&location, sizeof(location), (void *)(hit->raw + tail->field));
	end = (location & 0xffff) + (location >> 16);
	if (tail->kind == HY_TAIL_REL_LOC)
		end += tail->field + sizeof(location);
	return end > hit->event->fixed_size ? end : hit->event->fixed_size;
}

/* Newer kernels add what a system call's pointers point to, but do not show that to BPF. */
static __always_inline __u64 append_user_data(char *record, __u64 size, const struct hy_tail *tail)
{
	__u64 argument = at_most(tail->argument, 56), field = at_most(tail->field, 80);
	const void *from = *(void **)(record + argument);
	__u64 limit = at_most(tail->limit, HY_MAX_USER_STRING - sizeof("..."));
	long length;

	if (config.max_raw_size < 2 * HY_MAX_USER_STRING)
		return size;
	size = at_most(size, config.max_raw_size - HY_MAX_USER_STRING);
	if (tail->kind == HY_TAIL_USER_STRING) {
		length = bpf_probe_read_user_str(record + size, limit + 2, from);
		if (length <= 0) {
			record[size] = '\0';
			length = 1;
		} else if ((__u64)length > limit + 1) {
			__builtin_memcpy(record + size + limit, "...", sizeof("..."));
			length = limit + sizeof("...");
		}
	} else {
		/* Linux 6.1 learns no bound from a comparison with a variable. */
		length = at_most(*(__u64 *)(record + argument + 8), HY_MAX_USER_STRING);
		length = at_most(length, limit);
		if (bpf_probe_read_user(record + size, length, from))
			length = 0;
	}
	*(__u32 *)(record + field) = size | length << 16;
	return size + length;
}

/* A tracepoint's program may load only from offsets that every event attached to it has. */
static __always_inline void copy_record(const struct hit *hit, char *to, __u64 size)
{
	if (!hit->words || size != 8 * config.syscall_words) {
		bpf_probe_read_kernel(to, size, (void *)hit->raw);
		return;
	}
#pragma unroll
	for (__u32 i = 1; i < HY_MAX_SYSCALL_WORDS; i++)
		if (i < config.syscall_words)
			put(to, 8 * i, hit->words[i]);
}

static __always_inline __u64 put_raw(const struct hit *hit, __u64 at)
{
	const struct hy_event *event = hit->event;
	__u64 size = at_most(record_size(hit), config.max_raw_size);
	char *record = hit->out + at + sizeof(__u32);

	copy_record(hit, record, size);
	/* The kernel has put a pointer where the common fields were; the flags cannot be had. */
	*(__u32 *)record = event->tracepoint_id;
	*(__u32 *)(record + 4) = hit->task->pid;
	for (int i = 0; i < HY_MAX_TAILS && event->tails[i].kind >= HY_TAIL_USER_STRING; i++)
		size = append_user_data(record, size, &event->tails[i]);
	size = at_most(size, config.max_raw_size);
	put(record, size, 0);
	size = (size + sizeof(__u32) + 7) & ~7ULL;
	*(__u32 *)(hit->out + at) = size - sizeof(__u32);
	return at + size;
}

static __always_inline __u64 put_no_stack_copy(char *out, __u64 at)
{
	put(out, at, 0);
	put(out, at + 8, 0);
	return at + 16;
}

/* The registers, then the stack as far as it is mapped and in use. */
static __noinline __u64 put_stack_copy(struct task_struct *task, __u64 stack_top, char *out,
				       __u64 at, __u32 flags)
{
	const __u64 regs_size = 8 * (1 + USER_REG_COUNT);
	__u64 copied = 0, sp, wanted;
	struct pt_regs *regs;
	char *stack;

	at = at_most(at, RAW_LIMIT);
	if (!has_user_side(task) || flags & HY_EVENT_KERNEL_ONLY)
		return put_no_stack_copy(out, at);
	stack = out + at + regs_size + 8;
	regs = (struct pt_regs *)stack;
	bpf_probe_read_kernel(regs, sizeof(*regs), (void *)bpf_task_pt_regs(task));
	sp = REGS_SP(regs);
	store_user_regs((__u64 *)(out + at), regs);
	wanted = at_most(hy_stack_in_use(sp, stack_top, HY_MAX_RECORD_SIZE - at - regs_size),
			 config.max_user_stack_size);
	for (__u32 i = 0; i <= config.max_user_stack_size / HY_STACK_CHUNK + 1; i++) {
		__u64 size = HY_STACK_CHUNK - (sp + copied) % HY_STACK_CHUNK;

		if (copied >= wanted)
			break;
		/*
		 * A mask: Linux 6.1 follows impossible paths, on which comparisons bound nothing.
		 */
		size = (at_most(size, wanted - copied) - 1) % HY_STACK_CHUNK + 1;
		copied = at_most(copied, config.max_user_stack_size);
		if (bpf_probe_read_user(stack + copied, size, (void *)(sp + copied)))
			break;
		copied += size;
	}
	copied = at_most(copied, config.max_user_stack_size) & ~7ULL;
	put(stack, -8, copied);
	put(stack, copied, copied);
	return at + regs_size + 8 + (copied ? copied + 8 : 0);
}

static __always_inline void count_drops(struct member *member, __u32 index, __u64 count)
{
	COUNT(member->dropped[at_most(index, HY_LOSS_BUCKETS - 1)], count);
	COUNT(member->dropped_total, count);
	member->loss_pending = true;
}

static __always_inline void count_drop(struct member *member, __u32 index)
{
	count_drops(member, index, 1);
}

static __always_inline __u64 put_fixed_part(const struct hit *hit)
{
	struct hy_notice *head = (struct hy_notice *)hit->out;
	struct hy_sample *sample = (struct hy_sample *)(head + 1);
	__u64 at = sizeof(*head) + sizeof(*sample);

	*head = (struct hy_notice){ HY_NOTICE_SAMPLE, hit->index, switches_of(hit->task),
				    hit->member->serial };
	sample->type = PERF_RECORD_SAMPLE;
	sample->id = hit->index + 1;
	set_ip(hit, hit->ip);
	sample->pid = hit->member->ids.pid;
	sample->tid = hit->member->ids.tid;
	sample->time_ns = bpf_ktime_get_ns();
	if (hit->flags & HY_EVENT_ADDRESS) {
		put(hit->out, at, hit->address);
		at += 8;
	}
	put(hit->out, at, bpf_get_smp_processor_id());
	put(hit->out, at + 8, hit->period);
	return at + 16;
}

static __always_inline __u64 finish_sample(const struct hit *hit, __u64 size)
{
	((struct hy_sample *)(hit->out + sizeof(struct hy_notice)))->size =
		size - sizeof(struct hy_notice);
	return size;
}

/* Returns its size, with the notice's head. */
static __always_inline __u64 build_sample(void *ctx, const struct hit *hit)
{
	__u64 at = at_most(put_fixed_part(hit), FIXED_PART_LIMIT);

	if (config.max_stack_size && hit->flags & HY_EVENT_CALLCHAIN)
		at = put_callchain(ctx, hit, at);
	if (config.max_raw_size && hit->raw)
		at = put_raw(hit, at_most(at, STACKS_LIMIT));
	if (OPTION(max_user_stack_size) && hit->flags & HY_EVENT_STACK_COPY)
		at = put_stack_copy(hit->task, hit->member->stack_top, hit->out, at, hit->flags);
	return at_most(finish_sample(hit, at), HY_SCRATCH_SIZE(config));
}

/* The member's ringbuf, if a sample may go there now. Otherwise counts the sample lost. */
static __always_inline void *bridge_room(struct task_struct *task, struct member *member,
					 __u32 index, __u64 *wake)
{
	void *ringbuf = ringbuf_of(member->reader);
	__u64 fill = ringbuf ? bpf_ringbuf_query(ringbuf, BPF_RB_AVAIL_DATA) : -1ULL;

	if (!ringbuf || fill > HY_SAMPLE_ROOM(config.ringbuf_size) ||
	    (!(member->flags & HY_THREAD_ANNOUNCED) &&
	     !notify_thread(task, member, HY_NOTICE_START, false))) {
		count_drop(member, index);
		return NULL;
	}
	if (member->loss_pending)
		notify_loss(member);
	*wake = worth_draining(fill);
	return ringbuf;
}

/* Writes the sample to the member's reader, or counts it lost. */
static __always_inline void bridge_sample(void *ctx, const struct hit *hit)
{
	struct member *member = hit->member;
	__u64 wake, size;
	void *ringbuf = bridge_room(hit->task, member, hit->index, &wake);

	if (!ringbuf)
		return;
	size = hit->out ? build_sample(ctx, hit) : 0;
	if (!hit->out ||
	    bpf_ringbuf_output(ringbuf, hit->out, size, wake_flags(member->reader, wake)))
		count_drop(member, hit->index);
}
