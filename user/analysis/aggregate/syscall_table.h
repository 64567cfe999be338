/* SPDX-License-Identifier: GPL-2.0-or-later */
/* System calls added up by name, with their failures and their time. */
#pragma once

#include "analysis/stream/analysis.h"
#include "base/histogram.h"
#include "base/intern.h"
#include "calls/call.h"

struct syscall_row {
	uint64_t entries, exits, errors;
	struct histogram times; /* of the calls that have both ends */
	int64_t last_error;	/* a result */
	char name[48];		/* untrusted */
};

/* Zero-initialized, it is empty. */
struct syscall_table {
	VEC(struct syscall_row *) rows; /* most calls first */
	struct intern memory;
};

/*
 * If the recording has decoded calls, raw_syscalls, or more syscalls events than a few, reads the
 * selected ones and takes those events out of the selection. Deinitialize out whatever the result.
 */
int syscall_table_take(struct analysis *analysis, struct syscall_table *out, struct error *err);
void syscall_table_deinit(struct syscall_table *table);

/* For each end of a decoded call, at that time. Returns 0 or -ENOMEM. */
int syscall_table_add_call(struct syscall_table *table, const struct call *call, uint64_t time_ns);
void syscall_table_sort_by_time(struct syscall_table *table);

/* A fork returns twice, so exits count only where no entries were recorded. */
static inline uint64_t syscall_row_calls(const struct syscall_row *row)
{
	return row->entries ?: row->exits;
}
