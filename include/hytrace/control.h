/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Memory that BPF and the recorder share while tracing. It is all mapped: a map system call makes
 * the kernel drop tracepoint hits on that CPU for as long as it runs, for every tracer.
 */
#pragma once

#include "hytrace/config.h"

enum hy_scan {
	HY_SCAN_SEED,	/* adopt the targets and their relatives */
	HY_SCAN_REPAIR, /* adopt relatives of members, and repeat the notices that were lost */
	HY_SCAN_REPORT, /* tell every member's name and usage, and the wait that it is in */
	HY_SCAN_FINISH, /* end every member */
};

struct hy_doorbell {
	__u32 rung;	     /* BPF has woken the reader; the reader clears it before it drains */
	__u32 wake_at_birth; /* the reader is not about to wake by itself */
	__u8 padding[56];
};

/* A serial's low bits are the thread's tid in the initial PID namespace. */
#define HY_SERIAL_TID_BITS 22
#define HY_RING_HOLDERS (1 << 14)

struct hy_control {
	/* Written by the recorder. */
	__u64 paused_ns; /* when sampling stopped; 0 while it is on */
	__u32 closed;	 /* nobody is adopted any more */
	__u32 attaching; /* the targets' maps are still being read */
	__u32 scan;
	__u32 awaited_patterns;
	__u64 cgroup_id; /* BPF sets it when the awaited one is created */
	__u64 awaited_parent_id;
	__u32 awaited_depth; /* below that parent; 0 for anywhere */
	__u8 padding[20];

	/* Written by BPF. */
	__s64 members;
	__u64 next_reader;
	__u64 scan_changes; /* threads that a scan adopted or has yet to report */
	__u64 scan_members;
	__u64 scans_wanted;
	__u64 lost_notices;
	__u64 missed_threads;
	__u64 lost_unplaced; /* drops that no notice reported */
	__u64 invisible;     /* births in the scope, but outside the recorder's PID namespace */
	__u32 cgroup_gone;
	__u32 triggered; /* the recorder clears it */
	__u8 more_padding[48];

	struct hy_doorbell doorbells[HY_MAX_READERS + 1];

	/* Slots in use, by tid modulo the size: most threads are spared the search for theirs. */
	__u32 ring_holders[HY_RING_HOLDERS];
};

enum hy_leave_reason {
	HY_LEAVE_ASKED, /* by the recorder */
	HY_LEAVE_FULL,
	HY_LEAVE_EXEC,
	HY_LEAVE_END,
	HY_LEAVE_TRIGGER,
};

/*
 * The time in which one event of one thread belongs to its ring. For hits BPF sets all of it, just
 * before perf writes the sample. For sampled events the reader sets from_ns to the ring's first
 * sample, and the slot's left_ns is the end.
 */
struct hy_window {
	__u64 from_ns;	/* 0: not yet */
	__u64 until_ns; /* 0: still */
	__u64 hits;	/* given to the ring */
};

/* A thread that has a ring. Only config.ring_events windows exist. */
struct hy_slot {
	__u64 left_ns; /* when the thread went back to the bridge; either side may set it, once */
	__u64 hits;
	__u64 hit_limit; /* the reader vouches for room up to this many hits */
	__u32 switches;	 /* as of its last switch-in */
	__u8 parked;	 /* the reader is not looking at the ring, and wants a STIR */
	__u8 leave_reason;
	__u8 leave_told;
	__u8 padding;
	struct hy_window windows[];
};

#define HY_SLOT_SIZE(ring_events) \
	(sizeof(struct hy_slot) + (ring_events) * sizeof(struct hy_window))

/* Slot number bucket * HY_BUCKET_WAYS + way belongs to the thread whose serial is owners[way]. */
#define HY_BUCKET_WAYS 8

struct hy_bucket {
	__u64 owners[HY_BUCKET_WAYS];
};

static inline __u32 hy_bucket_of(__u64 serial, __u32 reader, __u32 buckets_per_reader)
{
	return reader * buckets_per_reader +
	       ((serial * 0x9e3779b97f4a7c15ULL) >> 40 & (buckets_per_reader - 1));
}
