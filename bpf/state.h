/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The maps and globals that all programs share. */
#pragma once

#include "vmlinux.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "hytrace/control.h"
#include "hytrace/matcher.h"
#include "hytrace/notice.h"
#include "hytrace/runtime_frame.h"

#define ONCE(variable) (*(volatile __typeof__(variable) *)&(variable))
/* Never uses the result: fetching atomics need Linux 5.18 on arm64. */
#define COUNT(variable, amount) ((void)__sync_fetch_and_add(&(variable), amount))
/*
 * The verifier goes through a global function once, whoever calls it and however. It takes only
 * numbers and pointers to plain structs, which it has to check for NULL. Before Linux 6.8 it is
 * verified even if nothing calls it, so one that serves an option first tests for that.
 */
#define GLOBAL __noinline

const volatile struct hy_config config;
struct hy_control control;

/*
 * Bounds a value so that the verifier sees it. In assembly, since a compiler may compare one copy
 * of the value and use another, or drop a comparison that it can reason away.
 */
static __always_inline __u64 at_most(__u64 value, __u64 limit)
{
	asm volatile("if %0 <= %1 goto +1\n%0 = %1" : "+&r"(value) : "r"(limit));
	return value;
}

/*
 * 1 or 0, to multiply by. In assembly too, or clang 19 makes a branch of it. A mask will not do:
 * the verifier of Linux 6.12 follows each of its two values on a path of its own.
 */
static __always_inline __u64 one_if_negative(__u64 value)
{
	asm("%0 >>= 63" : "+r"(value));
	return value;
}

/* For an address that the verifier knows as a pointer, and would not let be used as a number. */
static __always_inline __u64 as_number(__u64 address)
{
	__u64 number;

	bpf_probe_read_kernel(&number, sizeof(number), &address);
	return number;
}

/* The recorder, as its first scan found it. */
struct {
	__u64 pid_namespace;
	__u32 pid_level;
	__s32 tgid;
	__u32 mounts;
} recorder;

enum member_state {
	MEMBER_OUTSIDE, /* not a member now */
	MEMBER_DORMANT, /* a member from its next exec on */
	MEMBER_ACTIVE,
};

enum wait_stack {
	STACK_NONE,
	STACK_SENT,
	STACK_DROPPED,
};

/* Under --off-cpu. */
struct wait {
	__u64 since_ns; /* 0 while it runs */
	__u64 woken_ns;
	__u64 summed_ns, summed_runnable_ns;
	__u64 cpu_ns, queued_ns;   /* the kernel's counts at since_ns */
	__u64 queue, throttled_ns; /* its cgroup's queue on that CPU then, and how long that had
				      been held */
	__u32 switches;		   /* and at the last switch that was seen, if has_switches */
	__u8 has_switches, preempted, throttled, stack;
};

/* A runtime that one of the thread's stacks has gone through, or one of its creator's. */
struct sighting {
	__u64 base;	    /* as in struct hy_message */
	__u64 thread_state; /* the runtime's own for this thread, as last found */
	__u64 name_asked;   /* changes with the thread, and every second */
	__u32 runtime;	    /* its number, or 0 */
	__u32 exec_id;	    /* the thread's then */
};

enum call_phase {
	CALL_NONE,
	CALL_HELD, /* its entry is sent at its exit, if at all */
	CALL_SENT,
	CALL_LOST,
};

/* The system call that a thread is in, if that is one to decode. */
struct open_call {
	__u64 start_ns;
	__s32 number;
	__u8 abi, phase;
	__u8 is_read; /* all that its arguments point to */
	__u8 is_untimed;
};

struct member {
	__u64 serial;
	__u8 state;
	__u8 joined;	   /* the track knows it */
	__u8 loss_pending; /* its reader has not heard of its latest drops */
	__u8 reader;
	__u32 flags;
	struct hy_ids ids;
	__u32 inner_pid, inner_tid;
	__u32 creator_pid;
	__s32 global_tid;
	__u64 start_ns;
	__u64 cgroup_id; /* at that time */
	__u64 exec_id;	 /* of the program that it has last been seen to start */
	__u64 stack_top; /* 0 unless stacks are copied */
	__u64 dropped_total, dropped_told;
	struct hy_usage at_start;
	struct wait wait;
	struct open_call call;
	__u32 has_unread_string; /* at the entry of a syscalls:* event */
	struct sighting sightings[HY_LANGUAGES];
	__u64 dropped[HY_LOSS_BUCKETS];
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct member);
} members SEC(".maps");

/* The recorder sets the sizes of the maps below. */

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, __u32);
	__type(value, __u32);
} targets SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__type(key, __u32);
	__array(
		values, struct {
			__uint(type, BPF_MAP_TYPE_RINGBUF);
			__uint(max_entries, 65536);
		});
} ringbufs SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, __u32);
	__type(value, struct hy_event);
} events SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, __u32);
	__type(value, struct hy_slot);
} slots SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(int));
} rings SEC(".maps"); /* by slot */

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, __u32);
	__type(value, struct hy_matcher);
} matchers SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
} watches SEC(".maps"); /* a struct hy_watch, if cgroups are watched */

/* config.rooms_per_cpu for each CPU. A per-CPU map cannot hold values this large. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(key_size, sizeof(__u32));
} scratch SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, __u32);
	__type(value, struct hy_test);
} tests SEC(".maps");

/* Hits of each event since the last one kept. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__type(key, __u32);
	__type(value, __u32);
} skipped SEC(".maps");

/*
 * Returns the size with the NUL, or 0 if it cannot be read. For an empty string the helper itself
 * returns 0 in older kernels, such as 6.1, rather than 1.
 */
static __always_inline long read_user_text(char *to, __u64 room, __u64 from)
{
	long size = bpf_probe_read_user_str(to, room, (void *)from);

	if (size)
		return size < 0 ? 0 : size;
	*to = '\0';
	return 1;
}

static __always_inline struct member *member_of(struct task_struct *task)
{
	return bpf_task_storage_get(&members, task, NULL, 0);
}

static __always_inline struct member *active_member(struct task_struct *task)
{
	struct member *member = member_of(task);

	return member && member->state == MEMBER_ACTIVE ? member : NULL;
}

static __always_inline __u32 switches_of(struct task_struct *task)
{
	return task->nvcsw + task->nivcsw;
}
