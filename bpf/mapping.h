/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Finding the file that the current task has mapped at an address. bpf_find_vma() cannot do it:
 * with interrupts off, only the first call of a run succeeds. So this walks the maple tree, with no
 * lock, and checks what it finds.
 */
#pragma once

#include "hytrace/directory.h"
#include "state.h"

#define MAPLE_NODE_WORDS 32
#define MAPLE_LEAF 1
#define MAPLE_RANGES_WITH_GAPS 3
/* Ten children to a node at the least; no process has a hundred million mappings. */
#define MAPLE_MAX_DEPTH 8

struct maple_cursor {
	__u64 entry; /* a node, with its type in the low bits, or at last a vm_area_struct */
	__u64 node[MAPLE_NODE_WORDS];
};

/* Linux 6.1 and later. */
static __always_inline bool can_find_mappings(void)
{
	return config.slab_size && bpf_core_field_exists(struct mm_struct, mm_mt);
}

/* A node has its parent, then its pivots, then one more slot than pivots. Returns its type, or 0.
 */
GLOBAL int descend(struct maple_cursor *cursor, __u64 address)
{
	__u64 type, pivots, i;

	if (!can_find_mappings() || !cursor ||
	    bpf_probe_read_kernel(cursor->node, sizeof(cursor->node),
				  (void *)(cursor->entry & ~255ULL)))
		return 0;
	type = cursor->entry >> 3 & 15;
	pivots = type == MAPLE_RANGES_WITH_GAPS ? 9 : 15;
#pragma nounroll
	for (i = 0; i < pivots; i++) {
		__u64 pivot = cursor->node[1 + at_most(i, 14)];

		if (pivot >= address || (i && !pivot))
			break;
	}
	cursor->entry = cursor->node[at_most(1 + pivots + i, MAPLE_NODE_WORDS - 1)];
	return type;
}

/* The mapping that may hold the address, or NULL. */
static __always_inline struct vm_area_struct *find_mapping(struct maple_cursor *cursor,
							   __u64 address)
{
	struct mm_struct *mm = bpf_get_current_task_btf()->mm;

	bpf_core_read(&cursor->entry, sizeof(cursor->entry), &mm->mm_mt.ma_root);
#pragma nounroll
	for (int depth = 0; depth < MAPLE_MAX_DEPTH; depth++) {
		int type = descend(cursor, address);

		if (type == MAPLE_LEAF)
			return (struct vm_area_struct *)cursor->entry;
		if (!type)
			break;
	}
	return NULL;
}

static __always_inline __u64 change_time_of(struct inode *inode)
{
	/* Newer kernels keep a flag in the top bit. */
	if (bpf_core_field_exists(inode->i_ctime_sec))
		return BPF_CORE_READ(inode, i_ctime_sec) << 31 |
		       (BPF_CORE_READ(inode, i_ctime_nsec) & 0x7fffffff);
	if (bpf_core_field_exists(inode->__i_ctime))
		return BPF_CORE_READ(inode, __i_ctime.tv_sec) << 31 |
		       BPF_CORE_READ(inode, __i_ctime.tv_nsec);
	return BPF_CORE_READ(inode, i_ctime.tv_sec) << 31 | BPF_CORE_READ(inode, i_ctime.tv_nsec);
}

static __always_inline __u64 mix(__u64 hash, __u64 value)
{
	hash = (hash ^ value) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 29;
}

/* Under overlayfs, the inode is that of the layer that has the file. */
static __always_inline __u64 key_of(struct file *file)
{
	struct inode *inode = BPF_CORE_READ(file, f_inode);
	__u64 key = mix(0, (__u64)BPF_CORE_READ(inode, i_sb));

	key = mix(key, BPF_CORE_READ(inode, i_ino));
	key = mix(key, BPF_CORE_READ(inode, i_generation));
	key = mix(key, BPF_CORE_READ(inode, i_size));
	return mix(key, change_time_of(inode)) | 1ULL << 63;
}
