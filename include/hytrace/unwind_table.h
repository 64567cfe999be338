/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * An unwind table: for each offset in one file's code, the rule that leads from a frame to its
 * caller's. It is one block without pointers, which BPF searches in place.
 */
#pragma once

#include "hytrace/go_switch.h"

/* Registers have the DWARF numbers of the 64-bit architecture, also in a 32-bit file's table. */
#define HY_UNWIND_REGISTERS 32
#if defined(__x86_64__) || defined(__TARGET_ARCH_x86)
#define HY_REGISTER_SP 7
#define HY_REGISTER_FP 6
#define HY_REGISTER_BASE 3 /* rbx, by which the loader's trampolines find their frame */
#else
#define HY_REGISTER_SP 31
#define HY_REGISTER_FP 29
#define HY_REGISTER_BASE 19
#endif

enum hy_rule_kind {
	HY_RULE_NONE,	 /* nothing tells of this code */
	HY_RULE_COMPLEX, /* something does, but it takes all registers or an expression */
	HY_RULE_ROOT,	 /* there is no caller */
	HY_RULE_PLAIN,	 /* the CFA is cfa_register + cfa_offset */
	HY_RULE_LOADED,	 /* the CFA is the word at that address, plus loaded_offset */
	/* A 64-bit signal frame, laid out by the kernel at the stack pointer. No field applies. */
	HY_RULE_SIGNAL,
	HY_RULE_FRAME_POINTER, /* this code keeps one, and nothing tells more. No field applies. */
	HY_RULE_GO_SWITCH, /* a struct hy_go_switch takes the place of the fields before `kind` */
};

/* Where the caller's value of a register is. */
enum hy_saved {
	HY_SAVED_LOST,
	HY_SAVED_IN_REGISTER, /* whose number is the offset; its own, if it has not been touched */
	HY_SAVED_AT_CFA,      /* in the word at the CFA plus the offset */
	HY_SAVED_AT_FP,	      /* in the word at the frame pointer plus the offset */
};

enum hy_tracked {
	HY_TRACKED_RETURN, /* the return address */
	HY_TRACKED_FP,
	HY_TRACKED_BASE,
	HY_TRACKED,
};

/* The caller's stack pointer is the CFA. Of its other registers, only the tracked ones are known.
 */
struct hy_rule {
	__s32 cfa_offset;
	__s16 offsets[HY_TRACKED];
	__u8 saved[HY_TRACKED]; /* enum hy_saved */
	__u8 kind : 3;
	__u8 cfa_register : 5;
	__s16 loaded_offset;
};

_Static_assert(sizeof(struct hy_rule) == 16, "shared with BPF");
_Static_assert(sizeof(struct hy_go_switch) == 12, "it ends before `kind`");

#define HY_TABLE_PAGE_BITS 10
#define HY_NO_CODE_OFFSET 0xffffffff

/* A rule holds from its row's offset up to the next row's, which may be on a later page. */
struct hy_row {
	__u16 offset; /* in its page */
	__u16 rule;
};

/*
 * Followed by page_count + 1 row numbers of type __u32: each page's first, and then the count of
 * all. Row 0 comes before the first page and belongs to none, so that every row has one before it;
 * its rule is HY_RULE_NONE.
 */
struct hy_table {
	__u32 first_page, page_count; /* of file offsets; outside them nothing has a rule */
	__u32 rows_at, rules_at;      /* in bytes from the table's start, and multiples of 16 */
	__u32 word_size;	      /* of the file's code: 8 or 4 */
	/* Where a program's first code is in its file, to place a copy of it by; or
	 * HY_NO_CODE_OFFSET. */
	__u32 code_offset;
	__u32 size; /* of all of it */
};
