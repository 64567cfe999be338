/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The functions of the running kernel and its modules, as places for probes. */
#pragma once

#include "base/buf.h"
#include "base/error.h"
#include "base/vec.h"

struct probe_target {
	const char *name;
	const char *module; /* NULL for the kernel itself */
	uint64_t address;   /* 0 if addresses are hidden */
	bool has_namesake;
	bool is_traceable; /* ftrace can hook it; known after kernel_functions_ask_ftrace() */
};

/* Zero-initialized, it is empty. */
struct kernel_functions {
	VEC(struct probe_target) all; /* by name, then address */
	struct buf text;
	bool knows_ftrace;
};

/* Both do their work only once. The second takes longer, and does the first too. */
int kernel_functions_read(struct kernel_functions *functions, struct error *err);
int kernel_functions_ask_ftrace(struct kernel_functions *functions, struct error *err);
void kernel_functions_deinit(struct kernel_functions *functions);

/* The first with that name, or NULL. Its namesakes follow it. */
const struct probe_target *kernel_functions_find(const struct kernel_functions *functions,
						 const char *name);

/* Whether BPF programs themselves may run on it, so that a probe there can recurse or deadlock. */
bool kernel_function_serves_bpf(const char *name);
/*
 * Whether a kprobe or fprobe on both its entry and its return could recurse or hang the machine.
 * The bpf system call and the verifier are safe for those.
 */
bool kernel_function_is_unsafe(const char *name);
