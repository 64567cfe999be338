// SPDX-License-Identifier: GPL-2.0-or-later
/* A library that makes a mark from a frame of its own. */
#include "workload.h"

void plugin_mark(long sequence);

/* syscall() makes no frame, so a walk of frame pointers misses its caller. */
static NOINLINE void plugin_inner(long sequence)
{
	mark(0, sequence);
}

void plugin_mark(long sequence)
{
	plugin_inner(sequence);
}
