/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Off-CPU samples as Perfetto slices, and wake-ups as flows into them. Samples go in by time. */
#pragma once

#include "analysis/fields/tracepoint.h"
#include "output/export/perfetto_timeline.h"

/* Zero-initialized but for the first two, it is ready. */
struct perfetto_waits {
	struct timeline *timeline;
	struct tracepoints *tracepoints;
	struct u64map by_track;
	uint64_t interrupt_track, outsider_track;
};

void perfetto_waits_deinit(struct perfetto_waits *waits);

/* Returns 0 or -ENOMEM. A total that has no true time is put at last_ns or before. */
int perfetto_waits_add(struct perfetto_waits *waits, const struct trace_event *event,
		       uint64_t last_ns);
/* wake is what the wake log made of event. */
void perfetto_waits_add_wake(struct perfetto_waits *waits, const struct trace_event *event,
			     const struct wake *wake);
