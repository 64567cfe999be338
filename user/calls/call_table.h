/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What each system call takes and returns. BPF's fetch plans and the printer both go by this. */
#pragma once

#include "calls/args.h"

#define CALL_MAX_ARGS 6

enum call_class {
	CLASS_FILE = 1 << 0, /* it takes a path */
	CLASS_DESC = 1 << 1,
	CLASS_NETWORK = 1 << 2,
	CLASS_PROCESS = 1 << 3,
	CLASS_MEMORY = 1 << 4,
	CLASS_SIGNAL = 1 << 5,
	CLASS_IPC = 1 << 6,
	CLASS_CREDS = 1 << 7,
	CLASS_CLOCK = 1 << 8,
	CLASS_STAT = 1 << 9,
	CLASS_STATFS = 1 << 10,
};

struct call_spec {
	const char *name; /* NULL in the one that stands for unknown calls */
	const struct arg_type *args[CALL_MAX_ARGS];
	const struct arg_type *result;	      /* NULL for a number */
	const struct call_variants *variants; /* may be NULL */
	uint16_t classes;
	uint8_t plain_args; /* how many it has, if they are only shown in hex */
	uint8_t plan_flags;
	bool is_32_bit; /* it takes the place of the row of the same name in a 32-bit program */
	bool never_returns;
};

/* Every row, for any ABI. */
extern const struct call_spec call_table[];
extern const size_t call_table_size;

/* The ABI of this machine's 64-bit programs; the next one is that of its 32-bit programs. */
#ifdef __x86_64__
#define CALL_NATIVE_ABI HY_ABI_X86_64
#else
#define CALL_NATIVE_ABI HY_ABI_ARM64
#endif

/* Never NULL. Another machine's calls are unknown, since its constants and structs differ too. */
const struct call_spec *call_spec_of(uint32_t abi, int32_t number);

/* An argument, and the first of the registers that hold it. */
struct call_slot {
	const struct arg_type *type;
	unsigned int index;
};

/* variant may be NULL. Returns how many arguments there are. */
size_t call_spec_slots(const struct call_spec *spec, const struct call_variant *variant,
		       unsigned int word, struct call_slot out[CALL_MAX_ARGS]);
