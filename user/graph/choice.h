/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which functions a graph hooks: the root, and those that the user names or that it can reach. */
#pragma once

#include "base/u64map.h"
#include "graph/kernel.h"
#include "graph/reach.h"

/* Of names, or as MODULE:GLOB. */
typedef VEC(char *) graph_globs;

struct choice_opts {
	const char *root;
	graph_globs allow, deny;
	uint32_t max_depth;
	bool only_errors;
};

struct choice {
	graph_functions functions; /* the root and its namesakes are first */
	struct u64map by_address;
	size_t callees;
	bool is_cut; /* the root can reach more functions than these */
};

/* Borrows the kernel's names. Returns -EINVAL if the user has to ask for something else. */
int choice_init(struct choice *choice, struct graph_kernel *kernel, const struct choice_opts *opts,
		struct error *err);
void choice_deinit(struct choice *choice);

/* For when the user has allowed none: adds those that the root is most likely to reach. */
int choice_add_reached(struct choice *choice, struct graph_kernel *kernel,
		       const struct choice_opts *opts, struct code_reader code, struct error *err);
