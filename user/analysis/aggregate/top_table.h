/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The hottest functions and threads of a few slices. */
#pragma once

#include "analysis/aggregate/top_slice.h"

enum top_function_order {
	TOP_BY_SELF,
	TOP_BY_TOTAL,
	TOP_BY_FUNCTION,
	TOP_BY_OBJECT,
	TOP_FUNCTION_ORDERS
};
enum top_thread_order {
	TOP_BY_SHARE,
	TOP_BY_AGE,
	TOP_BY_TID,
	TOP_BY_COMM,
	TOP_THREAD_ORDERS
};

#define TOP_FILTER_SIZE 64

/* Zero-initialized, it asks for all of the first event, hottest first. */
struct top_query {
	unsigned int event;
	uint64_t thread; /* whose functions; 0 for those of all */
	enum top_function_order function_order;
	enum top_thread_order thread_order;
	/* Part of a name or an object, and of a name or an id, in either case. */
	char function_filter[TOP_FILTER_SIZE], thread_filter[TOP_FILTER_SIZE];
};

/* self, total and weight add up periods. */
struct top_function_row {
	uint64_t samples, self, total;
	const char *name, *object; /* untrusted */
	enum code_kind kind;
};

struct top_thread_row {
	struct top_thread thread;
	uint64_t samples, weight;
	bool is_new;
};

/* Zero-initialized, it is empty. It borrows nothing from the slices. */
struct top_table {
	uint64_t span_ns, samples, weight;
	uint64_t function_weight; /* of the thread that was asked for, or else weight */
	uint64_t live_threads, births, exits;
	bool is_partial;
	VEC(struct top_function_row *) functions;
	VEC(struct top_thread_row *) threads;
	struct intern function_memory, thread_memory;
};

void top_table_deinit(struct top_table *table);

/* Replaces what out held. The slices come oldest first. Returns 0 or -ENOMEM. */
int top_table_build(struct top_slice *const *slices, size_t count, const struct top_query *query,
		    struct top_table *out);
