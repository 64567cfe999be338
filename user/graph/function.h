/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A kernel function in a graph, and what the words that it takes and returns mean. */
#pragma once

#include "base/vec.h"
#include "types/signature.h"

struct graph_function {
	const char *name;
	const char *module; /* NULL for the kernel itself */
	uint64_t address;
	bool is_root;
	bool is_preemption; /* an interrupt calls it, on the thread's own stack */
	bool is_typed;
	struct signature signature; /* if it is typed */
};

/* BPF knows each by its index. */
typedef VEC(struct graph_function) graph_functions;

/* A register as a number of that type: cut to its size, and with its sign. */
uint64_t graph_value(struct c_type type, uint64_t word);

/* The errno, above 0, that a result stands for, or 0. Without a type that is a guess. */
int graph_function_error(const struct graph_function *function, uint64_t result);
bool graph_function_can_fail(const struct graph_function *function);
