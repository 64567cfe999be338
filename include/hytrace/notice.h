/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the BPF programs send through their ringbufs and the rings. Every record starts with struct
 * hy_notice. */
#pragma once

#ifndef __bpf__
#include <linux/types.h>
#endif

enum hy_notice_kind {
	/* To the thread's reader. */
	HY_NOTICE_SAMPLE, /* followed by a PERF_RECORD_SAMPLE */
	HY_NOTICE_START,  /* struct hy_thread_notice, as are the next two */
	HY_NOTICE_UPDATE,
	HY_NOTICE_END,
	HY_NOTICE_OFF_CPU,   /* like a sample, but for the length that an INTERVAL gives */
	HY_NOTICE_INTERVAL,  /* struct hy_interval_notice */
	HY_NOTICE_LOSS,	     /* struct hy_loss_notice */
	HY_NOTICE_STIR,	     /* a thread whose ring was parked is running */
	HY_NOTICE_ATTENTION, /* something in hy_control needs the recorder */
	/* To the track: struct hy_track_notice. */
	HY_NOTICE_JOIN,
	HY_NOTICE_NEW_PROGRAM,
	HY_NOTICE_LEAVE,
	HY_NOTICE_ARGV, /* struct hy_argv_notice, just before the NEW_PROGRAM */
};

struct hy_notice {
	__u64 serial;	/* names the thread, since tids are reused */
	__u32 switches; /* the thread's context switches so far, at a sample or a start */
	__u16 kind;
	__u16 event; /* of a sample */
};

/*
 * On a ring, perf's header and its size of raw data take the place of the serial and the switches.
 * So a sample starts at the same offset, and is aligned, on both paths.
 */
#define HY_RING_PREFIX __builtin_offsetof(struct hy_notice, kind)

/*
 * Under -a, some hits come while no member is on the CPU. These stand-ins own them. They have no
 * START or END, and no ring.
 */
enum hy_bystander {
	HY_BYSTANDER_IDLE,
	HY_BYSTANDER_RECORDER,
	HY_BYSTANDERS,
};

#define HY_BYSTANDER_SERIAL(bystander) ((bystander) + 1ULL)

enum hy_thread_flag {
	HY_THREAD_PREEXISTING = 1 << 0,	  /* it became a member later than its birth */
	HY_THREAD_NO_HERITAGE = 1 << 1,	  /* its maps cannot be derived from a member's */
	HY_THREAD_WHOLE_PROCESS = 1 << 2, /* all threads of its process are members */
	HY_THREAD_KERNEL = 1 << 3,
	HY_THREAD_SUCCESSOR = 1 << 4, /* it continues a thread that exec renumbered */
	HY_THREAD_ANNOUNCED = 1 << 5, /* its START was sent */
	/* Why it ended; none of them if the recording did. */
	HY_THREAD_EXITED = 1 << 6,
	HY_THREAD_RENUMBERED = 1 << 7,
	HY_THREAD_LEFT = 1 << 8,
	HY_THREAD_SUPERSEDED = 1 << 9, /* with EXITED: a thread that called exec took its tid */
};

/* Ids in the recorder's PID namespace. */
struct hy_ids {
	__u32 pid, tid;
	__u32 ppid, creator_tid;
};

struct hy_usage {
	__u64 cpu_ns, run_delay_ns;
	__u64 voluntary_switches, involuntary_switches;
	__u64 minor_faults, major_faults;
};

/* Each one describes the thread in full, so that any of them can make up for a lost one. */
struct hy_thread_notice {
	struct hy_notice head;
	struct hy_ids ids;
	__u32 inner_pid, inner_tid;
	__u32 flags;
	__u32 wait_status;
	__u64 start_ns, time_ns;
	__u64 cgroup_id;
	__u64 dropped;	       /* samples that did not fit the ringbuf */
	struct hy_usage usage; /* since start_ns */
	char comm[16];
};

/* Drops are counted by event; events from the last bucket on share it. */
#define HY_LOSS_BUCKETS 8

struct hy_loss_notice {
	struct hy_notice head;
	__u64 time_ns;
	__u64 dropped[HY_LOSS_BUCKETS]; /* running totals */
};

struct hy_interval_notice {
	struct hy_notice head;
	__u64 time_ns, length_ns;
	__u64 details; /* the address field of its sample */
	__u32 has_stack, cpu;
};

struct hy_track_notice {
	struct hy_notice head;
	struct hy_ids ids;
	__u64 time_ns;
	__u64 stack_start; /* changes at exec, so it tells whether /proc still shows this program */
	__u32 flags;
	__u32 creator_pid;
	__u64 cgroup_id;
	__u32 inner_pid;
	__u32 foreign_mounts; /* the inode of its mount namespace, unless that is the recorder's */
	__u32 has_owner, owner; /* its effective user */
	char comm[16];
};

/* The bytes of a command line that are recorded, with a NUL after each word. */
#define HY_ARGV_LIMIT 4096

/* It has its ids and time where a struct hy_track_notice does. */
struct hy_argv_notice {
	struct hy_notice head;
	struct hy_ids ids;
	__u64 time_ns;
	__u32 size, is_cut;
	char bytes[];
};

_Static_assert(sizeof(struct hy_notice) == 16, "shared with BPF");
_Static_assert(sizeof(struct hy_thread_notice) == 144, "shared with BPF");
_Static_assert(sizeof(struct hy_track_notice) == 96, "shared with BPF");

/* How every sample starts. */
struct hy_sample {
	__u32 type;
	__u16 misc, size;
	__u64 id;
	__u64 ip;
	__u32 pid, tid;
	__u64 time_ns;
};

/* The raw records that BPF makes up. Each starts with room for a tracepoint's common fields. */

struct hy_probe_record {
	__u64 common;
	__u64 ip;
	__u64 values[6]; /* the arguments, or the result */
};

/* It follows that if the probe has a plan. Then come 8 bytes for each field, and the pieces. */
struct hy_probe_fields {
	struct hy_probe_record record;
	__u32 unread; /* a bit for each field */
	__u32 pieces; /* as a __data_loc */
};

#define HY_MAX_PROBE_FIELDS 24
#define HY_PROBE_FIELD_AT(index) (sizeof(struct hy_probe_fields) + 8UL * (index))
/* A probe's plan: its first step, among those of all probes, and how many it has. */
#define HY_PROBE_PLAN(first, count) ((first) | (count) << 16)

/* In a record's common_flags, as the kernel has them. */
#define HY_IN_HARDIRQ 0x08
#define HY_IN_SOFTIRQ 0x10

struct hy_counter_record {
	__u64 common;
	__u64 enabled_ns, running_ns;
};

struct hy_waker_record {
	__u64 common;
	__u32 wakee_tid, waker_pid, waker_tid, in_target;
	char waker_comm[16];
};

/* In the address field of an off-CPU sample, above the nanoseconds for which it was runnable. */
#define HY_OFF_CPU_THROTTLED (1ULL << 60)
#define HY_OFF_CPU_UNENDED (1ULL << 61)
#define HY_OFF_CPU_SUMMED (1ULL << 62)
#define HY_OFF_CPU_PREEMPTED (1ULL << 63)
