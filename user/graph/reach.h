/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The functions that a kernel function can reach, the likeliest first. Direct calls are read from
 * its code. Calls through a pointer are guessed: if vfs_read() loads a pointer from where some
 * struct has a method with "read" in its name, every body of that method may be called.
 */
#pragma once

#include "graph/kernel.h"

struct code_reader {
	/* Valid until the next call; NULL if it cannot be read. It may make *size smaller. */
	const uint8_t *(*read)(void *context, uint64_t address, size_t *size);
	void *context;
};

enum reach_verdict {
	REACH_TAKE,
	REACH_PASS, /* it is not shown, so its callees are no deeper than it */
	REACH_SKIP, /* nor are its callees wanted */
	REACH_STOP,
};

struct reach_opts {
	struct graph_kernel *kernel;
	struct code_reader code;
	const char *root;
	uint32_t max_depth;
	/* Is told of each function once. Returns a verdict or a negative errno. */
	int (*meet)(void *context, const struct probe_target *target);
	void *context;
};

/* Returns 0 or a negative errno. */
int reach_search(const struct reach_opts *opts);
