/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Rules for Go code, from its runtime's table. Unlike Go's .debug_frame, that tells which functions
 * switch stacks, from Go 1.18 on.
 */
#pragma once

#include "symbols/go/switches.h"

/*
 * Reads the file to learn how many bytes it takes to set up the frame pointer, once the stack
 * pointer has first moved. 0 if the function sets up none.
 */
unsigned int go_frame_setup_size(const struct go_table *table, const struct go_function *function);

/* Whether signal handlers return to its start. */
bool go_ends_signals(const struct go_function *function);

/* Returns the visitor's last result. */
int go_walk(const struct go_table *table, const struct go_switches *switches,
	    const struct go_function *function, unsigned int setup_size,
	    const struct frame_walk *walk);
