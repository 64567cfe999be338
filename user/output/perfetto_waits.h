/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Off-CPU samples as Perfetto slices, and wake-ups as flows into them. Samples go in by time. */
#pragma once

#include "output/perfetto_timeline.h"

/* Zero-initialized but for timeline, it is ready. */
struct perfetto_waits {
	struct timeline *timeline;
	struct u64map by_track, wakeups_by_tid;
	uint64_t interrupt_track, outsider_track, last_flow;
};

void perfetto_waits_deinit(struct perfetto_waits *waits);

/* Both return 0 or -ENOMEM. A total that has no true time is put at last_ns or before. */
int perfetto_waits_add(struct perfetto_waits *waits, const struct trace_event *event,
		       uint64_t last_ns);
int perfetto_waits_add_wakeup(struct perfetto_waits *waits, const struct trace_event *event,
			      const struct tep_format_field *fields);
