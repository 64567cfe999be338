// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/export/export.h"

#include "analysis/fields/wait.h"
#include "base/log.h"

/* A target that only sleeps has no clock samples, and its waits then say more than its wake-ups. */
static int rank_of(const struct attr_entry *entry)
{
	return event_is_waker(entry) ? 2 : entry->is_off_cpu;
}

void export_pick_event(struct analysis *analysis, const char *doing)
{
	const struct attr_table *events = &analysis->recording->header.events;
	const struct attr_entry *picked = NULL;
	size_t candidates = 0;

	if (analysis->selection->event_names.count)
		return;
	vec_for_each(entry, &events->entries) {
		if (!analysis->index->totals.samples_by_event[(*entry)->index] ||
		    event_is_waker(*entry))
			continue;
		candidates++;
		if (!picked || rank_of(*entry) < rank_of(picked))
			picked = *entry;
	}
	if (!picked)
		return;
	vec_for_each(entry, &events->entries)
		analysis->selection->events[(*entry)->index] = *entry == picked;
	if (candidates > 1 && doing)
		log_info("%s %s, one of %zu events; --event picks another", doing, picked->name,
			 candidates);
}
