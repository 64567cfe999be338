/* SPDX-License-Identifier: GPL-2.0-or-later */
/* `hytrace latency` for functions. A call is known by its stack pointer, so calls may nest. */
#pragma once

#include "latency_span.h"

/* Between an fexit program's last argument and the stack pointer at the function's entry. */
#define FEWEST_TRAMPOLINE_WORDS 3
#define MOST_TRAMPOLINE_WORDS 10

static __always_inline __u32 what_of_probe(const struct hit *hit)
{
	return latency.probes[at_most(hit->index, 2 * HY_MAX_WHATS - 1)];
}

static __always_inline __u64 tag_of_call(const struct hit *hit, __u64 entry_sp)
{
	return tag_of(mix(hit->member->serial, what_of_probe(hit) << 24), entry_sp);
}

/* Returns false if the span has to do without the record that it needs. */
static __always_inline bool prepare_record(void *ctx, struct hit *hit,
					   const struct hy_probe_record *record, __u32 site_plan)
{
	if (!latency.reads_records || complete_record(hit, record, site_plan, ctx))
		return true;
	COUNT_LOSS(dropped, what_of_probe(hit));
	return false;
}

static __always_inline void name_call(struct pt_regs *regs, struct hit *hit, int entry)
{
	struct hy_latency_entry *span = entry_at(entry);
	__u64 tag = tag_of_call(hit, REGS_SP(regs));

	if (!span)
		return;
	if (hit->flags & HY_EVENT_INTERRUPTS && interrupt_flags(true)) {
		span->owner = 0;
		if (latency.parts & (HY_BY_COMM | HY_BY_PID | HY_BY_TID))
			__builtin_memcpy(span->key.comm, "[interrupt]", sizeof("[interrupt]"));
	} else {
		name_owner(span, hit);
	}
	if (latency.parts & HY_BY_STACK)
		span->key.label = label_stack(regs, hit, hit->flags & HY_EVENT_KERNEL_ONLY);
	start_span(span, entry, tag);
}

static __always_inline void time_return(void *ctx, struct hit *hit,
					const struct hy_probe_record *record, __u32 site_plan,
					int entry)
{
	__u64 now_ns = bpf_ktime_get_ns();

	if (entry == NO_ENTRY)
		return;
	if (prepare_record(ctx, hit, record, site_plan))
		close_span(entry, now_ns, hit->raw);
	else
		release_entry(entry);
}

/* Returns the span that it has opened, if any. */
static __always_inline int time_probe(struct pt_regs *regs, struct hit *hit)
{
	__u64 popped = runs_32_bit_code(regs) ? RETURN_ADDRESS_SIZE / 2 : RETURN_ADDRESS_SIZE;
	__u32 site_plan = bpf_get_attach_cookie(regs) >> 32;
	struct hy_probe_record record;

	read_probe(regs, hit, &record);
	if (hit->flags & HY_EVENT_RETURN)
		time_return(regs, hit, &record, site_plan,
			    find_span_entry(tag_of_call(hit, REGS_SP(regs) - popped)));
	else if (prepare_record(regs, hit, &record, site_plan))
		return open_span(tag_of_call(hit, REGS_SP(regs)), what_of_probe(hit), hit->raw);
	return NO_ENTRY;
}

SEC("kprobe")
int hytrace_time_kprobe(struct pt_regs *regs)
{
	struct hit hit = { .room = room_for(HY_SCRATCH_KPROBE) };
	__u64 sp = REGS_SP(regs);

	if (!is_outsider() && begin_kernel_hit(&hit, bpf_get_attach_cookie(regs) - 1, &sp))
		name_call(regs, &hit, time_probe(regs, &hit));
	return 0;
}

SEC("kprobe")
int hytrace_time_uprobe(struct pt_regs *regs)
{
	struct hit hit = { 0 };

	if (!begin_hit(&hit, bpf_get_attach_cookie(regs) - 1, true))
		return 0;
	hit.room = claim_room();
	name_call(regs, &hit, time_probe(regs, &hit));
	release_room(hit.room);
	return 0;
}

/* A trampoline's frame is larger than the range that is searched, so no outer call lies in that. */
static __always_inline int find_call_of_fexit(void *ctx, const struct hit *hit)
{
	__u64 sp = as_number((__u64)ctx) + 8 * bpf_get_func_arg_cnt(ctx);
	int entry = NO_ENTRY;

	for (int i = FEWEST_TRAMPOLINE_WORDS; entry == NO_ENTRY && i <= MOST_TRAMPOLINE_WORDS; i++)
		entry = find_span_entry(tag_of_call(hit, sp + 8 * i));
	return entry;
}
