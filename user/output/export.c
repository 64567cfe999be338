// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/export.h"

#include "analysis/wait.h"
#include "base/log.h"

void export_pick_event(struct analysis *analysis)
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
		if (!picked || (picked->is_off_cpu && !(*entry)->is_off_cpu))
			picked = *entry;
	}
	vec_for_each(entry, &events->entries)
		analysis->selection->events[(*entry)->index] = *entry == picked;
	if (candidates > 1)
		log_info("exporting %s, one of %zu events; --event picks another", picked->name,
			 candidates);
}
