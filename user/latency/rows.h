/* SPDX-License-Identifier: GPL-2.0-or-later */
/* BPF's cells added up under names: a histogram for each row of `hytrace latency`. */
#pragma once

#include "base/histogram.h"
#include "latency/labels.h"
#include "latency/tables.h"
#include "record/events/latency_plan.h"
#include "symbols/kernel_symbols.h"

#define LATENCY_MOST_ROWS 200000

/* What tells rows apart. Its text is untrusted, and NULL where it does not apply. */
struct row_key {
	const char *name;
	const char *lock_kind, *caller;
	const char *comm;
	const char *fields[HY_KEY_FIELDS];
	const char *stack; /* as in struct label */
	uint32_t pid, tid;
	uint16_t cpu;
	uint8_t what;
	bool is_other_wait; /* on a futex that is no lock */
	uint32_t unused;
};

/* Waits for a lock that ended in one way. */
struct wait_ending {
	enum hy_wait_end how;
	uint32_t pid, tid;
	char comm[17];
	uint64_t count, sum_ns;
};

struct latency_row {
	const struct row_key *key;
	struct histogram histogram;
	VEC(struct wait_ending) endings; /* the longest first, once the rows are sorted */
};

/* Zero-initialized but for its first fields, which it borrows, it is empty. */
struct latency_rows {
	const struct latency_plan *plan;
	const struct latency_opts *opts;
	const struct labels *labels;

	VEC(struct latency_row *) all;
	uint64_t dropped[HY_MAX_WHATS]; /* for the limit on rows, since the start */
	struct intern by_key, texts;
	struct buf kallsyms;
	struct kernel_symbols variables;
};

void latency_rows_deinit(struct latency_rows *rows);
/* For the next interval. */
void latency_rows_clear(struct latency_rows *rows);

/* Returns 0 or -ENOMEM. */
int latency_rows_add(struct latency_rows *rows, const struct hy_latency_entry *cell);
/* By their WHATs, then locks before other waits, then the most time first. */
void latency_rows_sort(struct latency_rows *rows);
