/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A live stream cut into slices of time, each added up by function and thread. Each has a size
 * limit.
 */
#pragma once

#include "analysis/machine/resolver.h"
#include "base/intern.h"

#define TOP_COMMAND_SIZE 256

struct top_thread {
	uint64_t id;		   /* never 0; unlike a tid, it is not used again */
	uint64_t start_ns, end_ns; /* as in struct machine_task */
	uint32_t pid, tid;
	char comm[COMM_SIZE];
	char command[TOP_COMMAND_SIZE]; /* the line of its process, or ""; untrusted */
};

struct top_function {
	uint64_t kind; /* enum code_kind */
	char text[];   /* the object's name, a NUL, and the function's; untrusted */
};

struct top_cell_key {
	uint64_t event;			     /* attr_entry.index */
	uint64_t thread;		     /* 0 for all */
	const struct intern_entry *function; /* of the slice's functions; NULL for all */
};

/* self and total add up periods. */
struct top_cell {
	uint64_t samples, self, total;
	uint64_t last_sample;
	struct top_cell_key key;
};

/* It owns all that it points to, so another thread can take it over. */
struct top_slice {
	uint64_t start_ns, end_ns;
	uint64_t samples, births, exits, live_threads;
	struct intern functions;	/* keys are struct top_function */
	struct intern cells;		/* values are struct top_cell */
	VEC(struct top_thread) threads; /* those that ended in it, and then those that live on */
	bool is_partial;		/* some threads, or functions of a thread, found no room */
};

void top_slice_free(struct top_slice *slice);
DEFINE_AUTO(top_slice)

/* Zero-initialized, it is empty. */
struct top_counter {
	struct top_slice *slice;
	struct u64map threads; /* the living, by tid */
	struct buf scratch;
};

void top_counter_deinit(struct top_counter *counter);

/* Takes events of any kind, in time order. Both return 0 or -ENOMEM. */
int top_counter_add(struct top_counter *counter, struct resolver *resolver,
		    struct trace_event *event);
/* Hands over what came since the last cut. */
int top_counter_cut(struct top_counter *counter, uint64_t start_ns, uint64_t end_ns,
		    struct top_slice **out);
