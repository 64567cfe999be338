/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the recorder tells the BPF programs before it loads them. */
#pragma once

#ifndef __bpf__
#include <linux/types.h>
#endif

#define HY_MAX_READERS 64
#define HY_MAX_SYSCALLS 1024
#define HY_MAX_SYSCALL_WORDS 8U
#define HY_MAX_SYSCALL_VALUES_AT 32
#define HY_MAX_COUNTERS 32
#define HY_MAX_FEXITS 8
#define HY_MAX_FRAMES 127
#define HY_MAX_RAW_SIZE 8192
#define HY_MAX_RECORD_SIZE 65528
#define HY_MAX_USER_REGS 33
/* A user stack is read in pieces that never cross a page. */
#define HY_STACK_CHUNK 4096

/* Samples may fill 10/16 of a reader's ringbuf, births 12/16, and exits all of it. */
#define HY_SAMPLE_ROOM(size) ((size) / 16 * 10)
#define HY_BIRTH_ROOM(size) ((size) / 16 * 12)

enum hy_scope {
	HY_SCOPE_FAMILY, /* the targets and their relatives */
	HY_SCOPE_CGROUP,
	HY_SCOPE_WATCHED, /* see watch.h */
	HY_SCOPE_ALL,
};

/* The first matchers are for the path of a cgroup that does not exist yet. */
#define HY_MAX_AWAITED 20

#define HY_PREEMPTION_HOPS 2

/* From a task, so many pointers are followed, and preempt_count is then at count_at. */
struct hy_preemption {
	__s64 pointers[HY_PREEMPTION_HOPS], count_at;
	__u32 hops;
	__u32 hardirq_shift; /* 0 if it is not to be read */
};

struct hy_config {
	struct hy_preemption preemption;
	__u32 fetch_rooms_per_cpu;
	__u32 watches_cgroups; /* with any scope but a family */
	__u32 follows_restarts, skips_wakers;
	__u32 readers; /* ringbuf number `readers` is the track's */
	__u32 ringbuf_size;
	__u32 largest_on_ring; /* of the samples that may go to a ring; 0 for no rings */
	__u32 clock_event; /* the index of the one event for which threads get timers, plus one */
	/* The largest parts of any event's samples, in bytes; 0 if no event has that part. */
	__u32 max_stack_size, max_raw_size, max_user_stack_size;
	__u32 max_unwound_size; /* of the user frames that BPF finds by itself */
	__u32 max_runtime_size; /* of the frames of Python and Java */
	__u32 page_bits;
	__u32 slab_size;     /* of unwind tables; 0 if the kernel can hold none */
	__u32 rooms_per_cpu; /* as many kinds of scratch as are in use */
	__u32 syscall_words; /* in the shortest record of a syscall's tracepoint */
	__u32 syscall_number_at,
		syscall_values_at; /* offsets in the records that BPF makes for them */
	__u64 off_cpu_min_ns;
	__u32 off_cpu_event;		       /* its index; the waker's is the next */
	__u16 counter_events[HY_MAX_COUNTERS]; /* the indexes of those that are read, not sampled */
	__u32 counters;
	__u16 fexit_events[HY_MAX_FEXITS]; /* the indexes of the kretprobes that fexit stands in for
					    */
	__u32 fexits;
	__u64 return_trampoline; /* where a kretprobe makes a function return to; 0 if not known */
	__u32 call_event;	 /* the index of the first of the decoded calls' events */
	__u16 execve_numbers[2]; /* in 64-bit and 32-bit programs */
	__u8 calls_only_failed, calls_only_exits, calls_have_stacks;
	__u8 fetches_files, fetches_fields;
	__u8 pins_counters;
	__u8 rings_overwrite;
	__u8 checks_unwinding;		 /* each unwound stack comes with its copy, for tests */
	__u8 has_user_data, has_amounts; /* in some event's record */
	__u8 has_uretprobes;
	__u8 off_cpu;
	__u8 has_filters, has_matchers, has_triggers, triggers_on_crash;
	__u8 scope;
	__u8 follow_forks;
	__u8 wake_at_birth;
	__u8 records_argv;
	__u8 in_first_pid_namespace; /* the recorder is, so its ids are the kernel's own */
};

/* What BPF keeps in a scratch room before the sample: words of its own, and the notice. */
#define HY_SCRATCH_HEAD 64
/* Room for the largest sample that such a configuration builds. */
#define HY_SCRATCH_SIZE(config)                                                                  \
	(256 + 2 * (config).max_stack_size + (config).max_unwound_size + (config).max_raw_size + \
	 (config).max_runtime_size +                                                             \
	 ((config).max_user_stack_size                                                           \
		  ? 8 * HY_MAX_USER_REGS + (config).max_user_stack_size + 2 * HY_STACK_CHUNK     \
		  : 0))

/*
 * A program never runs twice at once on a CPU, but others can interrupt it: each has its own room.
 */
enum hy_scratch {
	HY_SCRATCH_TICK,
	HY_SCRATCH_HIT,
	HY_SCRATCH_SYSCALL,
	HY_SCRATCH_SYS_ENTER,
	HY_SCRATCH_SYS_EXIT,
	HY_SCRATCH_KPROBE,
	HY_SCRATCH_WAKER,
	HY_SCRATCH_SWITCH,
	HY_SCRATCH_SCAN,
	HY_SCRATCH_CALL_ENTER,
	HY_SCRATCH_CALL_EXIT,
	HY_SCRATCH_SIGNAL,
	HY_SCRATCH_CALL_END,
	/*
	 * But for those of uprobes and fexit, which can be preempted. They claim one of these.
	 */
	HY_SCRATCH_UPROBE,
	HY_SCRATCH_KINDS = HY_SCRATCH_UPROBE + 6,
};

enum hy_event_flag {
	HY_EVENT_KERNEL_STACK = 1 << 0,
	HY_EVENT_USER_STACK = 1 << 1,
	HY_EVENT_CALLCHAIN = 1 << 2,  /* samples have the field, even if both stacks are left out */
	HY_EVENT_STACK_COPY = 1 << 3, /* user registers and stack bytes, for DWARF unwinding */
	HY_EVENT_ADDRESS = 1 << 4,
	HY_EVENT_SYSCALL = 1 << 5,
	HY_EVENT_RETURN = 1 << 6, /* of a probed function */
	HY_EVENT_EVERY_HIT =
		1 << 7, /* a perf event that overflows at each one, whatever its period */
	HY_EVENT_KERNEL_ONLY = 1 << 8, /* BPF sets this for single samples */
	HY_EVENT_SCHEDULER = 1 << 9, /* its hits tell of other tasks than the one that makes them */
	HY_EVENT_UNWIND = 1 << 10, /* by tables; with STACK_COPY, which is used where those fail */
	HY_EVENT_INTERRUPTS = 1 << 11, /* it can fire in one */
	HY_EVENT_TRAPS = 1 << 12,      /* a kprobe, which may be a breakpoint */
};

/* Where a tracepoint's variable-length data comes from. */
enum hy_tail_kind {
	HY_TAIL_NONE,
	HY_TAIL_DATA_LOC,    /* the record, up to the end of the __data_loc field at `field` */
	HY_TAIL_REL_LOC,     /* the same, for __rel_loc */
	HY_TAIL_USER_STRING, /* a syscall's: the string that the argument at `argument` points to */
	HY_TAIL_USER_BYTES,  /* the same, with the length in the next argument */
	HY_TAIL_LATE_STRING, /* at its exit, if one went unread: that of argument number `argument`
			      */
};

#define HY_MAX_TAILS 3
#define HY_MAX_USER_BYTES 256
#define HY_MAX_USER_STRING 4095 /* without its NUL, which makes PATH_MAX */
/* No field of a system call's record lies beyond this. */
#define HY_SYSCALL_FIELDS_LIMIT 128
/* A tail takes this much at most: a string, the "..." of one that goes on, and padding. */
#define HY_TAIL_ROOM (HY_MAX_USER_STRING + 9)
#define HY_MAX_SYSCALL_RECORD (HY_SYSCALL_FIELDS_LIMIT + HY_MAX_TAILS * HY_TAIL_ROOM)

struct hy_tail {
	__u16 kind, field, argument;
	__u16 limit; /* at which the kernel cuts a buffer short */
};

/* A filter is a chain of tests, each of which names the next one or the verdict. */
#define HY_MAX_TESTS 32
#define HY_FILTER_REJECT 0xfffe
#define HY_FILTER_ACCEPT 0xffff

enum hy_test_source {
	HY_TEST_NUMBER,
	HY_TEST_CPU,
	HY_TEST_TID,
	/* Strings, for which `value` is the number of a matcher. */
	HY_TEST_COMM,
	HY_TEST_TEXT,
	HY_TEST_DATA_LOC,
	HY_TEST_KERNEL_POINTER,
	HY_TEST_USER_POINTER,
};

enum hy_test_operation {
	HY_TEST_EQUAL,
	HY_TEST_LESS,
	HY_TEST_GREATER,
	HY_TEST_ANY_BIT,
};

struct hy_test {
	__u64 value;
	__u16 offset, size; /* of the field */
	__u16 if_true, if_false;
	__u16 bias; /* added to both sides, for a number of which only so many values are negative
		     */
	__u8 source, operation, is_signed;
	__u32 unread_mask; /* a probe's bit for the field, if it is fetched */
};

/* A program finds its event by its attach cookie, which is the index plus one. */
struct hy_event {
	__u32 flags;
	__u16 amount_at; /* the offset of a field that says how much a hit counts; 0 if it counts
			    one */
	__u16 tracepoint_id;
	__u16 fixed_size; /* of a tracepoint's record, without its tails */
	struct hy_tail tails[HY_MAX_TAILS];
	__u16 first_test;   /* HY_FILTER_ACCEPT without a filter */
	__u16 trigger_test; /* the same for a snapshot; HY_FILTER_REJECT if it is no trigger */
	__u32 every;	    /* keep one hit in this many */
	__u32 plan; /* of a probe, unless the upper half of the cookie has its place's own */
};

/* Values of the `targets` map, whose keys are ids in the recorder's PID namespace. */
enum hy_target {
	HY_TARGET_PROCESS = 1 << 0,
	HY_TARGET_THREAD = 1 << 1,
	HY_TARGET_AFTER_EXEC = 1 << 2, /* a launched command, still running the recorder's code */
};
