/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The programs of bpf/graph.bpf.c, and their hooks. Descriptors hold all, so none outlives us. */
#pragma once

#include "graph/call_tree.h"
#include "graph/reach.h"

struct hooks_opts {
	struct graph_kernel *kernel;
	int members_fd;
	uint32_t max_depth;
	bool whole_machine;
};

struct hooks;

/* Borrows the kernel. Loads the programs, and hooks nothing. */
int hooks_new(const struct hooks_opts *opts, struct hooks **out, struct error *err);
/* With kprobes this takes a while. */
void hooks_free(struct hooks *hooks);

struct code_reader hooks_code_reader(struct hooks *hooks);

/* Hooks the functions, and starts tracing. A pending SIGINT or SIGTERM ends it with -EINTR. */
int hooks_attach(struct hooks *hooks, const graph_functions *functions, struct error *err);
void hooks_stop(struct hooks *hooks);

/* Adds the records so far. Returns how many, or a negative errno. */
int hooks_drain(struct hooks *hooks, struct tree_builder *builder);
struct hy_graph_control hooks_losses(const struct hooks *hooks);
