/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Hardware counters for `hytrace stat`. They run per CPU, and at each switch the thread that leaves
 * gets a sample of how far they have moved, so a thread needs no descriptor to be counted.
 */
#pragma once

#include "sample.h"

struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(int));
} counters SEC(".maps"); /* by CPU, then by counter */

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, HY_MAX_COUNTERS);
	__type(key, __u32);
	__type(value, struct bpf_perf_event_value);
} last_readings SEC(".maps");

/*
 * Some 6.12 releases lack the helper that tells the times. The counters are then pinned, so each is
 * either running or unreadable.
 */
static __always_inline long read_counter(__u32 number, const struct bpf_perf_event_value *last,
					 struct bpf_perf_event_value *now)
{
	__u32 key = bpf_get_smp_processor_id() * config.counters + number;
	__u64 value;

	if (!config.pins_counters)
		return bpf_perf_event_read_value(&counters, key, now, sizeof(*now));
	value = bpf_perf_event_read(&counters, key);
	*now = *last;
	now->enabled = bpf_ktime_get_ns();
	if (value < -4095ULL) {
		now->counter = value;
		now->running += now->enabled - last->enabled;
	}
	return 0;
}

static __noinline void charge_counter(void *ctx, struct task_struct *task, struct member *member,
				      __u32 number)
{
	struct bpf_perf_event_value now, *last = bpf_map_lookup_elem(&last_readings, &number);
	struct hy_counter_record record = { 0 };
	struct hit hit = { .task = task, .member = member, .raw = (__u64)&record };

	if (!last || read_counter(number, last, &now))
		return;
	hit.period = now.counter - last->counter;
	record.enabled_ns = now.enabled - last->enabled;
	record.running_ns = now.running - last->running;
	*last = now;
	hit.index = config.counter_events[at_most(number, HY_MAX_COUNTERS - 1)];
	hit.event = bpf_map_lookup_elem(&events, &hit.index);
	hit.out = scratch_of(HY_SCRATCH_SWITCH);
	if (member && hit.event)
		bridge_sample(ctx, &hit);
}

static __always_inline void charge_counters(void *ctx, struct task_struct *task)
{
	struct member *member = member_of(task);

	if (member && member->state != MEMBER_ACTIVE)
		member = NULL;
#pragma nounroll
	for (__u32 number = 0; number < OPTION(counters); number++)
		charge_counter(ctx, task, member, number);
}

/* The recorder runs this on each CPU, for the thread that is there at the moment. */
SEC("raw_tp")
int hytrace_read_now(void *ctx)
{
	charge_counters(ctx, bpf_get_current_task_btf());
	return 0;
}
