/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Hardware counters for `hytrace stat`. They run per CPU, and at each switch the thread that leaves
 * gets a sample of how far they have moved, so a thread needs no descriptor to be counted.
 */
#pragma once

#include "bystander.h"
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

/* For the task that is on the CPU. */
GLOBAL int charge_counter(__u32 number)
{
	struct bpf_perf_event_value now, *last;
	struct hy_counter_record record = { 0 };
	struct scratch *scratch;
	struct hit hit = { 0 };
	__u64 end;

	if (!config.counters)
		return 0;
	last = bpf_map_lookup_elem(&last_readings, &number);
	if (!last || read_counter(number, last, &now))
		return 0;
	hit.period = now.counter - last->counter;
	record.enabled_ns = now.enabled - last->enabled;
	record.running_ns = now.running - last->running;
	*last = now;
	hit.task = bpf_get_current_task_btf();
	hit.member = active_member(hit.task) ?: idle_member(hit.task);
	hit.room = room_for(HY_SCRATCH_SWITCH);
	scratch = scratch_of(hit.room);
	if (!hit.member || !scratch ||
	    !set_event(&hit, config.counter_events[at_most(number, HY_MAX_COUNTERS - 1)]))
		return 0;
	scratch->raw = (__u64)&record;
	end = (__u32)put_raw(hit.room, put_fixed_part(scratch, &hit, HY_NOTICE_SAMPLE), hit.event);
	if (!bridge_takes_sample(scratch, &hit, finish_sample(scratch, end)))
		count_drops(hit.member, hit.index, 1);
	return 0;
}

static __always_inline void charge_counters(void)
{
#pragma nounroll
	for (__u32 number = 0; number < config.counters; number++)
		charge_counter(number);
}

/* The recorder runs this on each CPU, for the thread that is there at the moment. */
SEC("raw_tp")
int hytrace_read_now(void *ctx)
{
	charge_counters();
	return 0;
}
