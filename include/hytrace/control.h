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
#define HY_SERIAL_TID(serial) ((serial) & ((1 << HY_SERIAL_TID_BITS) - 1))

enum hy_return_probe {
	HY_KRETPROBE,
	HY_URETPROBE,
	HY_RETURN_PROBES,
};

/* The kernel's MAX_URETPROBE_DEPTH: how many of a thread's calls it follows at once. */
#define HY_URETPROBE_DEPTH 64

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
	__u32 cpu_timers_off;
	__u8 padding[16];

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
	__u32 cgroup_gone;   /* how often */
	__u32 triggered;     /* the recorder clears it */
	__u64 missed_returns[HY_RETURN_PROBES]; /* of calls that the kernel did not follow */
	__u64 lost_returns;			/* those of them that were counted as drops */
	__u64 unjudged_returns; /* those that were not, since a filter might have refused them */
	__u64 unjudged_hits; /* dropped, since their filter needs a field that could not be read */
	__u8 more_padding[8];

	struct hy_doorbell doorbells[HY_MAX_READERS + 1];
};

/*
 * A thread's slot, and its entry in the map of rings, is its tid modulo this. Of two threads with
 * the same slot, one stays on the bridge.
 */
#define HY_SLOTS (1 << 15)

/* What BPF and the reader share about one ring. A cache line each, since every sample writes here.
 */
struct hy_slot {
	/* Written by the recorder. */
	__u64 owner;	   /* the serial of the thread whose samples go to the ring, or 0 */
	__u32 write_limit; /* beyond this, a backward ring would overwrite what has not been read */
	__u8 reader;
	__u8 claimed; /* by a ring, from before it has an owner until after */
	__u8 parked;  /* the reader is not looking at the ring, and wants a STIR; BPF clears it */

	/* Written by BPF. */
	__u8 writers;	     /* programs that are writing to the ring */
	__u32 written;	     /* bytes, to a backward ring */
	__u32 switches;	     /* as of the thread's last switch-in */
	__u32 timer_exec_id; /* the thread's, plus one, when its own timer last fired */
	__u8 padding[36];
};

_Static_assert(sizeof(struct hy_slot) == 64, "a cache line");
