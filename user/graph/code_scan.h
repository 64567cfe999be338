/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Where a function's code may lead. On x86-64 every byte is tried as the start of an instruction:
 * a false find hardly ever lands on a function's start, and only costs a hook that is never hit.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vec.h"

/* Of a struct, in pointers. No table of methods is longer. */
#define CODE_SCAN_SLOTS 256

struct code_scan {
	VEC(uint64_t) targets;	     /* of calls and jumps that leave the function */
	bool loads[CODE_SCAN_SLOTS]; /* a pointer is read from that slot of some struct */
};

/* machine is an ELF e_machine. Replaces what scan had. Returns 0 or -ENOMEM. */
int code_scan(struct code_scan *scan, unsigned int machine, const uint8_t *code, size_t size,
	      uint64_t address);
