/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a graph needs to know of the running kernel: its functions, and how they can be hooked. */
#pragma once

#include "graph/function.h"
#include "sys/kernel_functions.h"
#include "types/kernel_types.h"

struct graph_kernel {
	struct kernel_functions functions;
	struct kernel_types types;
	VEC(const struct probe_target *) by_address;
	bool has_fprobes; /* one BPF link hooks any number of functions; otherwise, a kprobe each */
};

/* Fails if the kernel has no way to hook functions. Deinit it in either case. */
int graph_kernel_init(struct graph_kernel *kernel, struct error *err);
void graph_kernel_deinit(struct graph_kernel *kernel);

/* Of the names of the function that starts there, the one that ftrace knows, or any; or NULL. */
const struct probe_target *graph_kernel_at(const struct graph_kernel *kernel, uint64_t address);
/* Up to the next function. */
uint64_t graph_kernel_size_at(const struct graph_kernel *kernel, uint64_t address);

struct graph_function graph_kernel_describe(struct graph_kernel *kernel,
					    const struct probe_target *target);
