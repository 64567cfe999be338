/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What `hytrace latency` shares with BPF. A span is one call, wait or I/O. While it is open it has
 * an entry in one hash table, and at its end it is added to a cell of another: there is one cell
 * for each key, bucket and CPU. Both tables are mapped arrays.
 */
#pragma once

#include "hytrace/call.h"
#include "hytrace/config.h"

/* A WHAT is one thing that is timed: a function, a set of system calls, the run queue. */
#define HY_MAX_WHATS 64
#define HY_KEY_FIELDS 2
#define HY_KEY_FIELD_SIZE 96

enum hy_key_part {
	HY_BY_COMM = 1 << 0,
	HY_BY_PID = 1 << 1,
	HY_BY_TID = 1 << 2,
	HY_BY_CPU = 1 << 3,
	HY_BY_STACK = 1 << 4,
};

/* The first six are the kernel's LCB_F_ flags. */
enum hy_lock_flag {
	HY_LOCK_SPIN = 1 << 0,
	HY_LOCK_READ = 1 << 1,
	HY_LOCK_WRITE = 1 << 2,
	HY_LOCK_RT = 1 << 3,
	HY_LOCK_PERCPU = 1 << 4,
	HY_LOCK_MUTEX = 1 << 5,
	HY_LOCK_MMAP = 1 << 8, /* the waiter's own mmap_lock */
	HY_LOCK_FUTEX = 1 << 9,
	HY_LOCK_BITSET =
		1 << 10, /* FUTEX_WAIT_BITSET, which glibc does not use for a plain mutex */
};

/* What ended a wait for a lock. */
enum hy_wait_end {
	HY_END_UNWOKEN,
	HY_END_THREAD,
	HY_END_INTERRUPT,
	HY_END_TIMEOUT,
	HY_END_SIGNAL,
};

/* Whatever was not asked for is 0. */
struct hy_latency_key {
	__u8 what, wait_end;
	__u16 bucket;
	__u16 variant; /* 1 for a 32-bit system call; an I/O's operation; a lock's flags */
	__u16 cpu;
	__u64 subject; /* a system call's number, an I/O's device, or a lock's address */
	__u64 label;   /* the period of a sample that has the stack; 0 if that could not be sent */
	__u32 pid, tid;
	char comm[16];
	__u32 waker_pid, waker_tid;
	char waker_comm[16];
	/* A number, or a string. The last byte is not 0 if it could not be read. */
	char fields[HY_KEY_FIELDS][HY_KEY_FIELD_SIZE];
};

struct hy_latency_entry {
	union {
		struct {
			__u64 start_ns; /* 0 while a thread sleeps, and is not yet in the run queue
					 */
			__u64 owner;	/* the tid that is to end it; 0 for an I/O */
		};
		struct {
			__u64 count, sum_ns, max_ns;
		};
	};
	struct hy_latency_key key;
};

/* An entry lies in one of two sets, which its tag chooses. */
#define HY_WAYS 8

struct hy_latency_set {
	__u64 tags[HY_WAYS];   /* hashes; 0 until the entry is filled in */
	__u32 claims[HY_WAYS]; /* whoever raises one to 1 has the entry */
	__u8 padding[32];
	struct hy_latency_entry entries[HY_WAYS];
};

_Static_assert(sizeof(struct hy_latency_set) % 64 == 0, "its tags fill one cache line");

/*
 * The array has the sets of open spans, and then two halves of cells. BPF adds to one half while
 * the recorder empties the other.
 */
#define HY_OPEN_SETS 4096
#define HY_LATENCY_SETS(cell_sets) (HY_OPEN_SETS + 2 * (cell_sets))
#define HY_SENT_LABELS 16384
#define HY_WRITER_LINES 256

struct hy_latency_state {
	__u32 half;
	__u8 padding[60];
	/* Programs that are adding to a cell, by CPU. */
	struct {
		__u32 count;
		__u8 padding[60];
	} writers[HY_WRITER_LINES];
	struct {
		__u64 dropped; /* a table was full */
		__u64 missed;  /* one of the span's ends was not seen */
	} losses[HY_MAX_WHATS];
	__u64 sent_labels[HY_SENT_LABELS];
};

/* What is done with the record of one end of a span. */
struct hy_latency_end {
	struct hy_test fields[HY_KEY_FIELDS]; /* only where they lie counts; size 0 for none */
	__u16 first_test;		      /* of the filter */
};

/* In place of a WHAT: the call is not timed, but another may return under its number. */
#define HY_ONLY_EXIT 0xff

struct hy_latency_config {
	__u32 cell_sets; /* in each half; a power of two, or 0 if nothing is timed */
	__u32 key_size;	 /* the part of a key that can be other than 0 */
	__u32 parts;	 /* a set of hy_key_part */
	__u32 label_event;
	__u8 reads_records;			     /* there is a filter or a field */
	__u8 runq, block, locks;		     /* the numbers of these WHATs */
	__u8 calls[2][HY_CALL_NUMBERS];		     /* the WHAT plus one, for 64 and 32 bits */
	__u8 probes[2 * HY_MAX_WHATS];		     /* the WHAT of each event that is a probe */
	struct hy_latency_end ends[HY_MAX_WHATS][2]; /* the start, then the end */
};

struct hy_block_record {
	__u64 common;
	__u64 sector;
	__u32 bytes;
};
