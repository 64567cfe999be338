/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Where BPF finds a file's unwind table, and asks for one that is not there. A file is known by a
 * key that BPF makes of its inode, and that changes when it is written to.
 */
#pragma once

#include "hytrace/runtime.h"

/* Tables lie in slabs, which are added as they are needed. */
#define HY_SLAB_SIZE (8 << 20)
#define HY_MAX_SLABS 16

#define HY_DIRECTORY_SIZE 8192
/* A file's entry is one of this many, from its key on. */
#define HY_DIRECTORY_WAYS 8
#define HY_WISHES 32

#define HY_VDSO_KEY 1

enum hy_file_state {
	HY_FILE_HAS_TABLE,
	HY_FILE_NOT_ELF, /* so a JIT wrote it */
	HY_FILE_REFUSED, /* its stacks are finished from copies */
	HY_FILE_PENDING, /* the same, while its table is built */
};

struct hy_file {
	__u64 key; /* 0 if the entry is free; written last */
	__u32 at;  /* in the slab */
	__u8 slab, state;
	__u8 was_used; /* BPF sets it, and the recorder clears it */
	__u8 runtime;  /* the number of the one that it holds, or 0 */
};

/* A mapping of a file that has no entry. The fields may be of different ones. */
struct hy_wish {
	__u64 key, start, end;
	__u32 tid, padding;
};

struct hy_directory {
	struct hy_file files[HY_DIRECTORY_SIZE];
	struct hy_wish wishes[HY_WISHES]; /* by key */
	__u32 has_wishes;		  /* the recorder clears it */
	__u64 identified;		  /* the answer of hytrace_identify */
	struct hy_runtimes runtimes;
};
