/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The parts of a sample that the recorder touches. Samples here come straight from the kernel. */
#pragma once

#include "hytrace/notice.h"
#include "record/events/event.h"

static inline uint64_t *sample_period(struct hy_sample *sample, const struct event *event)
{
	/* After the address, if there is one, and the CPU. */
	return (uint64_t *)(sample + 1) + !!(event->bpf.flags & HY_EVENT_ADDRESS) + 1;
}

/* Cuts the copy of the user stack, which perf pads to a fixed size, to the part that was filled. */
void sample_trim_stack(struct hy_sample *sample, const struct event *event);
