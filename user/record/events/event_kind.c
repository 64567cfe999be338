// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/events/event_kind.h"

#include "record/events/counter.h"
#include "record/events/probe.h"

const struct event_kind event_kind_sampled = {
	.program = "hytrace_tick",
	.reach = REACH_EACH_CPU,
	.measure = MEASURE_PERIODS,
	.explain = counter_explain,
};

/* A software event or a breakpoint. */
const struct event_kind event_kind_counted = {
	.program = "hytrace_tick",
	.reach = REACH_EACH_CPU,
	.measure = MEASURE_HITS,
	.explain = counter_explain,
};

const struct event_kind event_kind_tracepoint = {
	.program = "hytrace_hit",
	.reach = REACH_MACHINE,
	.measure = MEASURE_HITS,
	.explain = counter_explain,
};

const struct event_kind event_kind_syscall = {
	.program = "hytrace_syscall",
	.reach = REACH_MACHINE,
	.measure = MEASURE_HITS,
	.explain = counter_explain,
};

/* A system call's tracepoints, recorded from the two that all calls share. */
const struct event_kind event_kind_shared_sys_enter = {
	.program = "hytrace_sys_enter",
	.measure = MEASURE_HITS,
};

const struct event_kind event_kind_shared_sys_exit = {
	.program = "hytrace_sys_exit",
	.measure = MEASURE_HITS,
};

/* The decoded system calls. */
const struct event_kind event_kind_call_enter = {
	.program = "hytrace_call_enter",
	.measure = MEASURE_CALLS,
};

const struct event_kind event_kind_call_exit = {
	.program = "hytrace_call_exit",
	.measure = MEASURE_CALLS,
};

const struct event_kind event_kind_call_signal = {
	.program = "hytrace_signal",
	.measure = MEASURE_CALLS,
};

const struct event_kind event_kind_call_end = {
	.program = "hytrace_call_end",
	.measure = MEASURE_CALLS,
};

const struct event_kind event_kind_kprobe = {
	.program = "hytrace_kprobe",
	.timing_program = "hytrace_time_kprobe",
	.reach = REACH_MACHINE,
	.measure = MEASURE_HITS,
	.explain = probe_explain,
};

/* Unless an fexit program stands in for it. */
const struct event_kind event_kind_kretprobe = {
	.program = "hytrace_kprobe",
	.timing_program = "hytrace_time_kprobe",
	.entry_program = "hytrace_kernel_call",
	.reach = REACH_MACHINE,
	.measure = MEASURE_HITS,
	.explain = probe_explain,
};

const struct event_kind event_kind_uprobe = {
	.program = "hytrace_uprobe",
	.timing_program = "hytrace_time_uprobe",
	.reach = REACH_MACHINE,
	.measure = MEASURE_HITS,
	.explain = probe_explain,
};

const struct event_kind event_kind_uretprobe = {
	.program = "hytrace_uprobe",
	.timing_program = "hytrace_time_uprobe",
	.entry_program = "hytrace_user_call",
	.reach = REACH_MACHINE,
	.measure = MEASURE_HITS,
	.explain = probe_explain,
};

const struct event_kind event_kind_off_cpu = {
	.program = "hytrace_off_cpu",
	.measure = MEASURE_WAITS,
};

const struct event_kind event_kind_waker = {
	.program = "hytrace_waker",
	.measure = MEASURE_WAITS,
};

/* The stacks of `latency`, whose plan names the programs. */
const struct event_kind event_kind_label = {
	.program = "hytrace_scan",
	.measure = MEASURE_WAITS,
};

const struct event_kind event_kind_read = {
	.program = "hytrace_read_now",
	.reach = REACH_EACH_CPU,
	.measure = MEASURE_READINGS,
	.explain = counter_explain,
};

const struct event_kind event_kind_usage = {
	.program = "hytrace_scan",
	.measure = MEASURE_USAGE,
};
