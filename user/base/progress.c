// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/progress.h"

#include "base/clock.h"
#include "base/log.h"

#define QUIET_NS (500 * NS_PER_MS)
#define REDRAW_NS (100 * NS_PER_MS)

void progress_init(struct progress *progress, const char *label, uint64_t total)
{
	*progress = (struct progress){
		.label = label,
		.total = total ?: 1,
		.next_draw_ns = clock_now_ns() + QUIET_NS,
	};
}

void progress_deinit(struct progress *progress)
{
	if (progress->drawn)
		log_status_clear();
}

void progress_add(struct progress *progress, uint64_t amount)
{
	uint64_t done = atomic_fetch_add(&progress->done, amount) + amount, now = clock_now_ns();

	if (!progress->label || now < progress->next_draw_ns)
		return;
	progress->next_draw_ns = now + REDRAW_NS;
	progress->drawn = true;
	log_status("hytrace: %s: %.0f%%", progress->label,
		   100.0 * MIN(done, progress->total) / progress->total);
}
