/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The kinds of event: how each is attached, and what its samples stand for. */
#pragma once

#include "base/error.h"

struct event;

/* The perf events that run its BPF program. */
enum event_reach {
	REACH_NONE, /* the program is attached by itself */
	REACH_MACHINE,
	REACH_EACH_CPU,
};

enum event_measure {
	MEASURE_PERIODS, /* a clock or counter overflows now and then */
	MEASURE_HITS,	 /* each one counts */
	MEASURE_WAITS,	 /* the scheduler's side of --off-cpu */
	MEASURE_CALLS,	 /* as hits, but none is skipped or filtered */
	/* Only for `stat`. */
	MEASURE_READINGS, /* a hardware counter is read at every switch */
	MEASURE_USAGE,	  /* the scheduler counts it anyway, so there is no sample */
};

struct event_kind {
	const char *program; /* its name in bpf/ */
	const char
		*entry_program; /* of a return probe: it counts the returns that will be missed */
	const char *timing_program; /* of a probe: it takes the place of the first in `latency` */
	enum event_reach reach;
	enum event_measure measure;
	/* Why the kernel refused its perf event with `cause`. Returns cause. */
	int (*explain)(const struct event *event, int cause, struct error *err);
};

extern const struct event_kind event_kind_sampled, event_kind_counted, event_kind_tracepoint,
	event_kind_syscall, event_kind_shared_sys_enter, event_kind_shared_sys_exit,
	event_kind_call_enter, event_kind_call_exit, event_kind_call_signal, event_kind_call_end,
	event_kind_kprobe, event_kind_kretprobe, event_kind_uprobe, event_kind_uretprobe,
	event_kind_off_cpu, event_kind_waker, event_kind_label, event_kind_read, event_kind_usage;
