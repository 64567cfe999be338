/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Rules for the three functions through which a goroutine goes on to its thread's own stack:
 * systemstack, morestack and asmcgocall. The table says only that they switch. Where they keep the
 * way back differs by release, and is read from their code; code that is not as expected gets no
 * rule.
 */
#pragma once

#include "symbols/go/table.h"

struct go_piece {
	uint64_t start, end;
	bool has_switched; /* if not, the return address is at the stack pointer */
	struct hy_go_switch how;
};

/* Those of one function are in order. */
struct go_switches {
	struct go_piece pieces[12];
	size_t count;
};

/* Reads the file. Knows x86-64. */
void go_switches_find(const struct go_table *table, struct go_switches *out);
