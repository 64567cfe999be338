/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Checks one thread's off-CPU intervals against what the kernel counted for it: its life span, CPU
 * time and switches.
 */
#pragma once

#include "analysis/fields/wait.h"
#include "perfdata/manifest.h"
#include "perfdata/thread_table.h"

/* Zero-initialized, it is that of a thread of which the kernel's counts are unknown. */
struct wall_ledger {
	uint64_t start_ns, end_ns, cpu_ns;
	uint64_t least_intervals; /* that its switches must have made */
	bool is_whole;		  /* events were recorded, and kept, for all of its life */
	bool is_cut;		  /* THREAD_ROW_CUT */

	/* Of all its intervals, selected or not. */
	uint64_t intervals, waited_ns;
	uint64_t unended_ns; /* when it was last found waiting by a scan; 0 if never */
	bool has_sums;
};

struct wall_remainder {
	uint64_t ns;		/* neither CPU time nor in an interval */
	uint64_t missing_waits; /* at least */
};

/* row has usage. */
void wall_ledger_init(struct wall_ledger *ledger, const struct thread_row *row,
		      const struct manifest *manifest);
void wall_ledger_add(struct wall_ledger *ledger, const struct wait *wait, uint64_t end_ns);

/*
 * For a stretch of its life, life_ns long, in which it is known to have waited for waited_ns and
 * seems to have run for running_ns. Where the kernel's counts do not cover just that stretch, the
 * remainder is no more than they prove.
 */
struct wall_remainder wall_ledger_settle(const struct wall_ledger *ledger, uint64_t life_ns,
					 uint64_t waited_ns, uint64_t running_ns);
