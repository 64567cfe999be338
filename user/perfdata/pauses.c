// SPDX-License-Identifier: GPL-2.0-or-later
#include "perfdata/pauses.h"

#include <errno.h>

#include "base/macros.h"

#define MOST_PAUSES 50000

void pauses_deinit(struct pauses *pauses)
{
	vec_deinit(&pauses->spans);
}

static struct pause *last_of(const struct pauses *pauses)
{
	return pauses->spans.count ? &pauses->spans.items[pauses->spans.count - 1] : NULL;
}

int pauses_add(struct pauses *pauses, uint64_t from_ns, uint64_t to_ns)
{
	struct pause pause = { .from_ns = from_ns, .to_ns = to_ns };

	if (to_ns <= from_ns || pauses->spans.count == MOST_PAUSES)
		return 0;
	if (pauses->spans.count) {
		const struct pause *last = last_of(pauses);

		if (from_ns < last->to_ns)
			return 0;
		pause.earlier_ns = last->earlier_ns + last->to_ns - last->from_ns;
	}
	return vec_push(&pauses->spans, pause) ? -ENOMEM : 0;
}

void pauses_resume(struct pauses *pauses, uint64_t now_ns)
{
	struct pause *last = last_of(pauses);

	if (last && last->to_ns == UINT64_MAX)
		last->to_ns = MAX(now_ns, last->from_ns);
}

size_t pauses_changes(const struct pauses *pauses)
{
	const struct pause *last = last_of(pauses);

	return 2 * pauses->spans.count - (last && last->to_ns == UINT64_MAX);
}

static uint64_t paused_before(const struct pauses *pauses, uint64_t time_ns)
{
	const struct pause *spans = pauses->spans.items;
	size_t count = PARTITION_POINT(pauses->spans.count, i, spans[i].from_ns <= time_ns);
	const struct pause *begun = count ? &spans[count - 1] : NULL;

	return begun ? begun->earlier_ns + MIN(time_ns, begun->to_ns) - begun->from_ns : 0;
}

uint64_t pauses_within(const struct pauses *pauses, uint64_t from_ns, uint64_t to_ns)
{
	return to_ns > from_ns ? paused_before(pauses, to_ns) - paused_before(pauses, from_ns) : 0;
}
