// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/text/empty_events.h"

#include "base/units.h"

#define EVENTS_NAMED 3

void empty_events_deinit(struct empty_events *empty)
{
	vec_deinit(&empty->events);
}

int empty_events_add(struct empty_events *empty, const struct attr_entry *event)
{
	return attr_entry_is_dummy(event) ? 0 : vec_push(&empty->events, event);
}

void empty_events_describe(const struct empty_events *empty, struct buf *out)
{
	size_t count = empty->events.count, named = MIN(count, EVENTS_NAMED);

	for (size_t i = 0; i < named; i++)
		buf_printf(out, "%s%s", i ? ", " : "no samples of ", empty->events.items[i]->name);
	if (count > named)
		buf_printf(out, " and %s more event%s", units_count(count - named).text,
			   units_plural(count - named));
}
