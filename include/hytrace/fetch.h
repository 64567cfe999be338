/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A fetch plan tells BPF what to read beyond a hit's registers. It is a list of steps that work on
 * numbered values: the arguments, the result, and what earlier steps have loaded. What they read is
 * appended to the hit's record as pieces. A piece is known by the address that it came from, so a
 * reader needs no plan, and what could not be read is simply absent.
 */
#pragma once

#ifndef __bpf__
#include <linux/types.h>
#endif

/* In all plans together. Those of probes follow those of system calls. */
#define HY_MAX_FETCHES 2048
#define HY_MAX_PROBE_FETCHES 2048
#define HY_MAX_PLAN 64
#define HY_MAX_PIECE 16384
#define HY_MAX_FETCHED 32760 /* a record with its pieces */
#define HY_MAX_ELEMENTS 2048 /* of an array, a directory or a path */
#define HY_MAX_FILES 32	     /* in one step */

enum hy_value {
	HY_VALUE_RESULT = 6, /* after the arguments */
	HY_VALUE_STACK,	     /* the user's stack pointer */
	HY_VALUE_ONE,
	HY_VALUE_UNLIMITED,
	HY_VALUE_SPARE, /* this and the next are for LOAD */
	/* For probes: addresses in the kernel, so that a step can read part of a register. */
	HY_VALUE_VALUES = 13,
	HY_VALUE_REGISTERS,
	HY_VALUE_ZERO,
	HY_VALUES,
};

/* Each starts at the address in value `from`, plus `offset`. From 0 nothing is read. */
enum hy_fetch_kind {
	HY_FETCH_LOAD,		/* `size` bytes into value `other`, or 0; it makes no piece */
	HY_FETCH_BYTES,		/* value `count` elements of `size` bytes */
	HY_FETCH_BITS,		/* value `count` bits */
	HY_FETCH_STRING,	/* with its NUL, unless it is cut */
	HY_FETCH_STRINGS,	/* pointers of `size` bytes up to a NULL, and their strings */
	HY_FETCH_BUFFERS,	/* value `count` iovecs' buffers, with value `other` bytes in all */
	HY_FETCH_POINTER_COUNT, /* only how many pointers there are before a NULL */
	HY_FETCH_RECORD_COUNT, /* the same for value `count` bytes of records, which each have their
				  length in 16 bits at `size` */
	HY_FETCH_FILE,	       /* the path of the descriptor in value `from` */
	HY_FETCH_FILES, /* those of the ints that start value `count` elements of `size` bytes */
	/* For probes. A field that cannot be read is marked. */
	HY_FETCH_CONSTANT,     /* `offset` itself into value `other` */
	HY_FETCH_NUMBER_FIELD, /* `bits` of `size` bytes into field `other` */
	HY_FETCH_TEXT_FIELD,   /* a string for field `other`; if `size`, it may fill its limit */
};

struct hy_fetch {
	__u8 kind;
	__u8 when; /* a mask of moments, whose meaning is up to the program that runs the plan */
	__u8 tag;  /* for its pieces */
	__u8 in_kernel; /* if the address is the kernel's */
	__u8 from, count, other;
	__u8 if_value; /* the step is taken only if (value & if_mask) == if_match */
	__u32 if_mask, if_match;
	__s32 offset;
	__u16 size;
	__u16 limit; /* of bytes in a piece; for a string, without the NUL */
	__u16 most;  /* strings, buffers or files */
	__u8 shift, bits, is_signed;
};

enum hy_piece_kind {
	HY_PIECE_BYTES,
	HY_PIECE_STRING,
	HY_PIECE_COUNT, /* a __u64 */
	HY_PIECE_FILE,	/* struct hy_path; the address is the descriptor */
};

/* Its bytes follow, padded to a multiple of 8. */
struct hy_piece {
	__u64 address;
	__u32 size;
	__u8 kind, tag;
	__u16 unused;
};

enum hy_path_flag {
	HY_PATH_DELETED = 1 << 0,
	HY_PATH_PATHLESS = 1 << 1, /* a socket, a pipe and the like; one name follows */
};

/* The names of its path follow, the last one first, each with a NUL. */
struct hy_path {
	__u64 inode;
	__u32 magic; /* of its file system */
	__u32 flags;
};

/* Programs that can interrupt each other fetch into different rooms. */
enum hy_fetch_room {
	HY_FETCH_ROOM_ENTER,
	HY_FETCH_ROOM_EXIT,
	HY_FETCH_ROOM_SCAN,
	HY_FETCH_ROOM_KPROBE,
	HY_FETCH_ROOM_UPROBE, /* and one more for each further scratch room that uprobes claim */
	HY_FETCH_ROOMS = HY_FETCH_ROOM_UPROBE + 6,
};

_Static_assert(sizeof(struct hy_fetch) == 32, "shared with BPF");
_Static_assert(sizeof(struct hy_piece) == 16, "stored in recordings");
_Static_assert(sizeof(struct hy_path) == 16, "stored in recordings");
