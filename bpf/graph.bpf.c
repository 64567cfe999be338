// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * `hytrace graph`. It is an object of its own, and shares only the map of members with the rest.
 *
 * Each thread that is inside the root has a stack of open calls here. A call is known by its stack
 * pointer, and not by counting entries and returns, so a missed return moves no other call.
 */
#include "vmlinux.h"

#include "arch.h"
#include "hytrace/graph.h"
#include "interrupt.h"

/* Entries leave the rest for the returns of calls that are open. */
#define ROOM_FOR_ENTRIES (HY_GRAPH_RING_SIZE / 4 * 3)
#define SIZE_BEFORE(member) __builtin_offsetof(struct hy_graph_record, member)

const volatile struct hy_graph_config graph_config;
struct hy_graph_control graph_control;
__u8 kernel_code[HY_GRAPH_CODE_SIZE];

enum frame_state {
	FRAME_SHOWN,
	FRAME_OPAQUE,
	FRAME_UNWANTED,
	FRAME_LOST,
};

struct frame {
	__u64 sp, return_address; /* at the entry */
	__u32 function, state;
};

struct open_calls {
	__u64 task;
	__u32 count, lost;
	struct frame frames[HY_GRAPH_MAX_FRAMES];
};

static struct open_calls no_calls;

/* Allocated beforehand, unlike task storage, since the root may be a part of the allocator. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, HY_GRAPH_MAX_OWNERS);
	__type(key, __u64);
	__type(value, struct open_calls);
} graph_owners SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, HY_GRAPH_RING_SIZE);
} graph_records SEC(".maps");

static __always_inline enum hy_graph_context current_context(void)
{
	struct interrupts interrupts = read_interrupts(&graph_config.preemption);

	if (interrupts.nmis)
		return HY_GRAPH_OTHER_INTERRUPT;
	if (interrupts.hard)
		return HY_GRAPH_HARDIRQ;
	return interrupts.is_soft ? HY_GRAPH_SOFTIRQ : HY_GRAPH_TASK;
}

static __always_inline __u64 owner_in(enum hy_graph_context context)
{
	return context == HY_GRAPH_TASK ? bpf_get_current_task()
					: bpf_get_smp_processor_id() << 2 | context;
}

static __always_inline struct frame *frame_at(struct open_calls *open, __u32 depth)
{
	return &open->frames[at_most(depth, HY_GRAPH_MAX_FRAMES - 1)];
}

static __always_inline bool is_trampoline(__u64 address)
{
	return address == graph_config.trampolines[0] || address == graph_config.trampolines[1] ||
	       address == graph_config.trampolines[2];
}

/* Whether an open call must have returned, given that a new one is being entered. */
GLOBAL int is_over(const struct frame *old, const struct frame *new)
{
	__u64 address;

	if (!old || !new || new->sp > old->sp)
		return true;
	/* After a tail call, the new function returns to where the old one would have. */
	if (new->sp == old->sp)
		return !is_trampoline(new->return_address) &&
		       (new->return_address != old->return_address ||
			new->function == old->function);
	if (!RETURN_ADDRESS_SIZE || !graph_config.trampolines[0])
		return false;
	/* A function without a hook may have taken its place on the stack. */
	bpf_probe_read_kernel(&address, sizeof(address), (void *)old->sp);
	return address != old->return_address && !is_trampoline(address);
}

static __always_inline void drop_calls_that_are_over(struct open_calls *open,
						     const struct frame *new)
{
	for (__u32 i = 0, depth = open->count; i < HY_GRAPH_MAX_FRAMES && depth--; i++) {
		struct frame *old = frame_at(open, depth);

		if (is_over(old, new))
			open->count = depth;
		else if (old->sp != new->sp)
			break;
	}
}

static __always_inline bool send(struct hy_graph_record *record, __u64 size)
{
	record->time_ns = bpf_ktime_get_ns();
	return !bpf_ringbuf_output(&graph_records, record, size, BPF_RB_NO_WAKEUP);
}

static __always_inline bool send_entry(struct pt_regs *regs, struct hy_graph_record *record,
				       __u64 size)
{
	if (bpf_ringbuf_query(&graph_records, BPF_RB_AVAIL_DATA) > ROOM_FOR_ENTRIES)
		return false;
	store_arguments(record->words, regs, false);
	if (RETURN_ADDRESS_SIZE)
		bpf_probe_read_kernel(&record->words[6], (HY_GRAPH_WORDS - 6) * sizeof(__u64),
				      (void *)(REGS_SP(regs) + RETURN_ADDRESS_SIZE));
	record->kind = HY_GRAPH_ENTRY;
	return send(record, size);
}

static __always_inline void give_up(struct open_calls *open, struct hy_graph_record *record,
				    enum hy_graph_kind why)
{
	record->kind = why;
	record->lost = open->lost;
	send(record, SIZE_BEFORE(words));
	bpf_map_delete_elem(&graph_owners, &record->owner);
}

static __always_inline void enter_root(struct pt_regs *regs, struct hy_graph_record *record,
				       const struct frame *frame, enum hy_graph_context context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct member *member = active_member(task);
	struct open_calls *open;

	if (!member && !(graph_config.whole_machine && context != HY_GRAPH_TASK))
		return;
	if (context == HY_GRAPH_OTHER_INTERRUPT) {
		COUNT(graph_control.unplaced_roots, 1);
		return;
	}
	record->lost = 0;
	record->caller = (struct hy_graph_caller){ .lost_roots = graph_control.lost_roots,
						   .pid = member ? member->ids.pid : 0,
						   .tid = member ? member->ids.tid : 0,
						   .cpu = bpf_get_smp_processor_id(),
						   .context = context };
	bpf_get_current_comm(record->caller.comm, sizeof(record->caller.comm));
	bpf_map_update_elem(&graph_owners, &record->owner, &no_calls, 0);
	open = bpf_map_lookup_elem(&graph_owners, &record->owner);
	if (open && send_entry(regs, record, sizeof(*record))) {
		open->task = bpf_get_current_task();
		open->frames[0] = *frame;
		open->count = 1;
		return;
	}
	bpf_map_delete_elem(&graph_owners, &record->owner);
	COUNT(graph_control.lost_roots, 1);
}

static __always_inline void enter_callee(struct pt_regs *regs, struct hy_graph_record *record,
					 struct frame *frame, struct open_calls *open)
{
	__u32 depth = open->count, above = frame_at(open, depth - 1)->state;

	record->depth = depth;
	record->lost = open->lost;
	if (above == FRAME_OPAQUE || above == FRAME_UNWANTED || depth > graph_config.max_depth) {
		frame->state = FRAME_UNWANTED;
	} else if (above == FRAME_LOST || depth >= HY_GRAPH_MAX_FRAMES ||
		   !send_entry(regs, record, SIZE_BEFORE(caller))) {
		frame->state = FRAME_LOST;
		open->lost++;
		COUNT(graph_control.lost_callees, 1);
	}
	if (depth < HY_GRAPH_MAX_FRAMES) {
		*frame_at(open, depth) = *frame;
		open->count = depth + 1;
	}
}

/* It runs before the function's return probe, so the return address is still as it was. */
SEC("kprobe")
int hytrace_graph_entry(struct pt_regs *regs)
{
	struct task_struct *task = bpf_get_current_task_btf();
	enum hy_graph_context context = current_context();
	__u64 cookie = bpf_get_attach_cookie(regs), owner = owner_in(context);
	struct open_calls *open = bpf_map_lookup_elem(&graph_owners, &owner);

	if ((!open && !(cookie & HY_GRAPH_IS_ROOT)) || !ONCE(graph_control.is_on))
		return 0;

	struct hy_graph_record record = { .owner = owner, .function = cookie };
	struct frame frame = { .sp = REGS_SP(regs),
			       .return_address = return_address_at_entry(regs),
			       .function = cookie,
			       .state = cookie & HY_GRAPH_IS_OPAQUE ? FRAME_OPAQUE : FRAME_SHOWN };

	/* An interrupt moves to its own stack before the preempt count tells of it. */
	if (context == HY_GRAPH_TASK && !is_on_own_stack(task, frame.sp)) {
		context = HY_GRAPH_OTHER_INTERRUPT;
	} else if (open) {
		if (open->task != bpf_get_current_task())
			open->count = 0;
		drop_calls_that_are_over(open, &frame);
		if (open->count) {
			enter_callee(regs, &record, &frame, open);
			return 0;
		}
		give_up(open, &record, HY_GRAPH_OVER);
	}
	if (cookie & HY_GRAPH_IS_ROOT)
		enter_root(regs, &record, &frame, context);
	return 0;
}

static __always_inline void leave(struct open_calls *open, __u64 owner, __u32 depth, __u64 result)
{
	struct frame *frame = frame_at(open, depth);
	struct hy_graph_record record = { .owner = owner,
					  .function = frame->function,
					  .lost = open->lost,
					  .kind = HY_GRAPH_RETURN,
					  .depth = depth,
					  .words[0] = result };

	if (frame->state == FRAME_SHOWN || frame->state == FRAME_OPAQUE)
		send(&record, SIZE_BEFORE(words[1]));
	open->count = depth;
	if (!depth)
		bpf_map_delete_elem(&graph_owners, &record.owner);
}

SEC("kprobe")
int hytrace_graph_return(struct pt_regs *regs)
{
	__u64 owner = owner_in(current_context());
	struct open_calls *open = bpf_map_lookup_elem(&graph_owners, &owner);
	__u64 sp = REGS_SP(regs) - RETURN_ADDRESS_SIZE;
	__u32 function;

	if (!open || !ONCE(graph_control.is_on))
		return 0;
	function = bpf_get_attach_cookie(regs);
	for (__u32 i = 0, depth = open->count; i < HY_GRAPH_MAX_FRAMES && depth--; i++) {
		struct frame *frame = frame_at(open, depth);

		if (frame->function == function &&
		    (frame->sp == sp || !graph_config.returns_have_sp)) {
			leave(open, owner, depth, REGS_RESULT(regs));
			break;
		}
	}
	return 0;
}

/* The next task at that address must not inherit its calls. */
SEC("raw_tp/sched_process_free")
int hytrace_graph_free(__u64 *ctx)
{
	struct hy_graph_record record = { .owner = ctx[0] };
	struct open_calls *open = bpf_map_lookup_elem(&graph_owners, &record.owner);

	if (open)
		give_up(open, &record, HY_GRAPH_THREAD_END);
	return 0;
}

/* Run by hand, with an address and a size. It works where /proc/kcore is absent or masked. */
SEC("raw_tp")
int hytrace_graph_read(__u64 *ctx)
{
	return !bpf_probe_read_kernel(kernel_code, at_most(ctx[1], HY_GRAPH_CODE_SIZE),
				      (void *)ctx[0]);
}

char LICENSE[] SEC("license") = "GPL";
