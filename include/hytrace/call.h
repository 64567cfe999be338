/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Decoded system calls: what BPF is told of each, and the raw records that it makes. */
#pragma once

#include "hytrace/fetch.h"

/* The events, which are always listed together and in this order. */
enum hy_call_event {
	HY_CALL_ENTER,
	HY_CALL_EXIT,
	HY_CALL_SIGNAL,
	HY_CALL_END,
	HY_CALL_EVENTS,
};

#define HY_CALL_SYSTEM "call"
#define HY_CALL_EVENT_NAMES                                          \
	{                                                            \
		"call:enter", "call:exit", "call:signal", "call:end" \
	}

enum hy_abi {
	HY_ABI_X86_64,
	HY_ABI_I386,
	HY_ABI_ARM64,
	HY_ABI_ARM,
};

#define HY_ABI_IS_32_BIT(abi) ((abi) % 2)

/* The last plan stands for all higher numbers. */
#define HY_CALL_NUMBERS 1024
/* The calls behind i386's socketcall() get numbers of their own, from here on. */
#define HY_FIRST_SOCKETCALL 990
#define HY_SOCKETCALLS 21
/* Marks such a number if the program itself has used it, to which the kernel says ENOSYS. */
#define HY_NO_SOCKETCALL (1 << 29)

/* For hy_fetch.when. */
enum hy_call_moment {
	HY_AT_ENTRY = 1 << 0,
	HY_AT_SUCCESS = 1 << 1,
	HY_AT_FAILURE = 1 << 2,
	/* At the exit, for what was not read at the entry. */
	HY_LATE_SUCCESS = 1 << 3,
	HY_LATE_FAILURE = 1 << 4,
	HY_AT_DISTANCE = 1 << 5, /* from another task, which cannot read the caller's memory */
};

/* For hy_piece.tag. */
enum hy_call_tag {
	HY_TAG_INPUT,
	HY_TAG_OUTPUT,
};

enum hy_plan_flag {
	HY_PLAN_WANTED = 1 << 0,
	HY_PLAN_FORKS = 1 << 1,
	HY_PLAN_EXECS = 1 << 2,
	HY_PLAN_SOCKETCALL = 1 << 3,
};

/* The steps for the exit follow those for the entry. */
struct hy_call_plan {
	__u16 first;
	__u8 entry_steps, exit_steps;
	__u8 flags;
	__u8 socket_arguments; /* how many, for a call behind socketcall() */
	__u16 unused;
};

enum hy_call_flag {
	HY_CALL_UNTIMED = 1 << 0, /* its entry was not seen, and start_ns is when it was noticed */
	/* Of an exit. Its input pieces are the new program's path and arguments. */
	HY_CALL_NEW_PROGRAM = 1 << 1,
};

struct hy_call_head {
	__u64 common;
	__u64 start_ns; /* the same at both ends */
	__s32 number;
	__u32 pieces; /* where they are, as in a __data_loc field */
	__u32 abi, flags;
};

struct hy_call_entry {
	struct hy_call_head head;
	__u64 arguments[6];
};

struct hy_call_exit {
	struct hy_call_head head;
	__s64 result;
};

enum hy_signal_fate {
	HY_SIGNAL_DELIVERED,
	HY_SIGNAL_IGNORED,
	HY_SIGNAL_FATAL, /* the kernel ends the process without delivering it */
};

struct hy_signal_record {
	__u64 common;
	/* The start of a 64-bit siginfo_t, with the fate in its padding. */
	__s32 number, error, code;
	__u32 fate;
	__u64 details[4];
};

struct hy_end_record {
	__u64 common;
	__u32 wait_status;
};

_Static_assert(sizeof(struct hy_call_entry) == 80, "stored in recordings");
_Static_assert(sizeof(struct hy_call_exit) == 40, "stored in recordings");
_Static_assert(sizeof(struct hy_signal_record) == 56, "stored in recordings");
