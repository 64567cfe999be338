/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A method is a pointer to a function in one of the kernel's structs, such as read_iter in
 * file_operations. The functions that can be behind it are those with its prototype.
 */
#pragma once

#include "graph/kernel.h"

struct method {
	const char *name;
	uint64_t slot;	    /* its place in the struct, in pointers */
	uint64_t prototype; /* a hash of its types */
	bool is_followed;   /* for the caller */
};

struct method_body {
	uint64_t prototype;
	const struct probe_target *target;
};

/* Zero-initialized, it is empty. */
struct methods {
	VEC(struct method) all;
	VEC(struct method_body) bodies; /* every function that can be hooked, and has a type */
};

/* Returns 0 or -ENOMEM. */
int methods_read(struct methods *methods, struct graph_kernel *kernel);
void methods_deinit(struct methods *methods);
