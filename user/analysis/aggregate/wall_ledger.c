// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/aggregate/wall_ledger.h"

#include "base/clock.h"

/* Births, exits and the readings of several clocks leave this much. */
#define NOISE_NS NS_PER_MS
/* Short waits are summed up to this much before they are written; SUM_LIMIT_NS in BPF. */
#define UNWRITTEN_SUM_NS (10 * NS_PER_MS)
/* The most that is taken to pass between reading a thread's counts and cutting its row. */
#define LONGEST_CUT_NS (250 * NS_PER_MS)

static uint64_t less(uint64_t amount, uint64_t taken)
{
	return amount - MIN(amount, taken);
}

/*
 * Each switch starts an interval, but for the one at death, and a new thread begins with one. Where
 * tracing began or ended in mid-life, a switch may have come just outside it.
 */
static uint64_t least_intervals(const struct thread_row *row)
{
	bool is_preexisting = row->flags & THREAD_ROW_PREEXISTING;
	bool was_born = row->creator_tid && !is_preexisting && !(row->flags & THREAD_ROW_SUCCESSOR);

	return less(row->voluntary_switches + row->involuntary_switches + was_born,
		    1 + is_preexisting);
}

void wall_ledger_init(struct wall_ledger *ledger, const struct thread_row *row,
		      const struct manifest *manifest)
{
	*ledger = (struct wall_ledger){
		.start_ns = row->start_ns,
		.end_ns = row->end_ns,
		.cpu_ns = row->cpu_ns,
		.least_intervals = least_intervals(row),
		.is_whole = row->start_ns >= manifest->window.start_ns &&
			    !pauses_within(&manifest->pauses, row->start_ns, row->end_ns),
		.is_cut = row->flags & THREAD_ROW_CUT,
	};
}

void wall_ledger_add(struct wall_ledger *ledger, const struct wait *wait, uint64_t end_ns)
{
	ledger->intervals++;
	ledger->waited_ns += wait->blocked_ns + wait->runnable_ns;
	ledger->has_sums |= wait->is_summed;
	if (wait->is_unended)
		ledger->unended_ns = end_ns;
}

/* The time that a snapshot or a part may leave to the next one. */
static uint64_t handed_on_ns(const struct wall_ledger *ledger)
{
	if (!ledger->is_cut)
		return 0;
	if (ledger->unended_ns)
		return less(ledger->end_ns, ledger->unended_ns);
	return LONGEST_CUT_NS;
}

struct wall_remainder wall_ledger_settle(const struct wall_ledger *ledger, uint64_t life_ns,
					 uint64_t waited_ns, uint64_t running_ns)
{
	uint64_t whole_life_ns = less(ledger->end_ns, ledger->start_ns), ns;
	struct wall_remainder remainder = { 0 };

	if (ledger->is_whole) {
		ns = less(whole_life_ns, ledger->waited_ns + ledger->cpu_ns);
		ns = less(ns, handed_on_ns(ledger));
		ns = MIN(ns, less(life_ns, waited_ns + running_ns));
	} else {
		ns = less(life_ns, waited_ns + ledger->cpu_ns);
		ns = less(ns, handed_on_ns(ledger) + UNWRITTEN_SUM_NS);
	}
	if (ns < NOISE_NS)
		return remainder;
	remainder.ns = ns;
	if (ledger->is_whole && life_ns == whole_life_ns && !ledger->is_cut && !ledger->has_sums)
		remainder.missing_waits = less(ledger->least_intervals, ledger->intervals);
	return remainder;
}
