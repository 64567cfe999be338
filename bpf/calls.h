/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Decoded system calls, and the signals and ends of their threads. A call is a sample at its entry
 * and one at its exit. If the first is lost the second is too, so lost exits count lost calls.
 */
#pragma once

#include <bpf/bpf_tracing.h>

#include "fetch.h"
#include "hits.h"
#include "hytrace/call.h"

#define MAX_ERRNO 4095
#define SIGKILL 9
#define SIGNAL_GROUP_EXIT 4
#define SI_KERNEL 0x80
/* The kernel's stand-ins for a siginfo, and two of its results for a signal that is sent. */
#define SEND_SIG_NOINFO 0
#define SEND_SIG_PRIV 1
#define TRACE_SIGNAL_DELIVERED 0
#define TRACE_SIGNAL_IGNORED 1

/* The 64-bit calls, then the 32-bit ones. */
struct hy_call_plan call_plans[2][HY_CALL_NUMBERS];

static __always_inline const struct hy_call_plan *plan_of(__u32 abi, __u32 number)
{
	return &call_plans[at_most(HY_ABI_IS_32_BIT(abi), 1)][at_most(number, HY_CALL_NUMBERS - 1)];
}

static __always_inline __u32 abi_of(struct task_struct *task)
{
	return NATIVE_ABI + in_32_bit_syscall(task);
}

/*
 * Puts the call's arguments among the room's values, where they still are at its exit. Returns its
 * number, which for socketcall() is that of the call behind it.
 */
static __noinline __s32 load_call(struct fetch_room *room, const struct pt_regs *regs, __u32 abi,
				  __s32 number)
{
	__u32 words[6] = { 0 };
	__u64 inner;

	store_call_arguments(room->values, regs, HY_ABI_IS_32_BIT(abi));
	room->values[HY_VALUE_STACK] = REGS_SP(regs);
	if (abi == HY_ABI_I386 && (__u32)(number - HY_FIRST_SOCKETCALL) < HY_SOCKETCALLS)
		return number | HY_NO_SOCKETCALL;
	if (!(plan_of(abi, number)->flags & HY_PLAN_SOCKETCALL) || !room->values[0] ||
	    room->values[0] >= HY_SOCKETCALLS)
		return number;
	inner = HY_FIRST_SOCKETCALL + room->values[0];
	if (room->task != bpf_get_current_task() ||
	    bpf_probe_read_user(words,
				at_most(4 * plan_of(abi, inner)->socket_arguments, sizeof(words)),
				(void *)room->values[1]))
		return number;
	for (int i = 0; i < 6; i++)
		room->values[i] = words[i];
	return inner;
}

/* With flags that the compiler knows, the verifier is spared all that builds a stack. */
static __always_inline bool send_stackless(void *ctx, struct hit *hit, __u32 event, bool is_current)
{
	if (!set_event(hit, config.call_event + event))
		return false;
	hit->flags = 0;
	hit->period = 1;
	return send_sample(ctx, hit, HY_NOTICE_SAMPLE, is_current);
}

static __always_inline void put_head(struct fetch_room *room, const struct open_call *call,
				     __u32 size, __u32 flags)
{
	*(struct hy_call_head *)room->record = (struct hy_call_head){
		.start_ns = call->start_ns,
		.number = call->number,
		.pieces = pieces_location(room, size),
		.abi = call->abi,
		.flags = flags | (call->is_untimed ? HY_CALL_UNTIMED : 0),
	};
}

static __always_inline void put_entry(struct fetch_room *room, const struct open_call *call)
{
	struct hy_call_entry *entry = (struct hy_call_entry *)room->record;

	put_head(room, call, sizeof(*entry), 0);
	for (int i = 0; i < 6; i++)
		entry->arguments[i] = room->values[i];
}

static __always_inline void settle_entry(struct member *member, bool is_sent)
{
	member->call.phase = is_sent ? CALL_SENT : CALL_LOST;
	if (is_sent)
		return;
	count_drops(member, config.call_event + HY_CALL_ENTER, 1);
	count_drops(member, config.call_event + HY_CALL_EXIT, 1);
}

static __always_inline void send_entry(void *ctx, struct hit *hit, struct fetch_room *room)
{
	bool is_sent;

	put_entry(room, &hit->member->call);
	if (config.calls_have_stacks)
		is_sent = set_event(hit, config.call_event + HY_CALL_ENTER) &&
			  send_sample(ctx, hit, HY_NOTICE_SAMPLE, true);
	else
		is_sent = send_stackless(ctx, hit, HY_CALL_ENTER, true);
	settle_entry(hit->member, is_sent);
}

/* A launched command is dormant until its exec is under way, but that is its first call. */
static __always_inline struct member *caller_of(struct task_struct *task, __u32 plan_flags)
{
	struct member *member = traced_member(task, true);

	if (member || !(plan_flags & HY_PLAN_EXECS))
		return member;
	member = member_of(task);
	return member && member->state == MEMBER_DORMANT ? member : NULL;
}

SEC("tp_btf/sys_enter")
int BPF_PROG(hytrace_call_enter, struct pt_regs *regs, long number)
{
	struct hit hit = { .task = bpf_get_current_task_btf(), .period = 1 };
	const struct hy_call_plan *plan;
	struct fetch_room *room;
	__u32 abi;

	if (is_outsider())
		return 0;
	abi = abi_of(hit.task);
	plan = plan_of(abi, number);
	if (!(plan->flags & (HY_PLAN_WANTED | HY_PLAN_SOCKETCALL)) || ONCE(control.paused_ns) ||
	    !(hit.member = caller_of(hit.task, plan->flags)) ||
	    !(room = fetch_room_for(HY_FETCH_ROOM_ENTER)))
		return 0;
	room->task = bpf_get_current_task();
	number = load_call(room, regs, abi, number);
	plan = plan_of(abi, number);
	if (!(plan->flags & HY_PLAN_WANTED))
		return 0;
	hit.member->call = (struct open_call){
		.start_ns = bpf_ktime_get_ns(), .number = number, .abi = abi, .phase = CALL_HELD
	};
	if (config.calls_only_failed || config.calls_only_exits)
		return 0;
	begin_fetching(room, sizeof(struct hy_call_entry));
	if (plan->entry_steps)
		run_plan(room, plan->first, plan->entry_steps, HY_AT_ENTRY);
	hit.member->call.is_read = !room->has_faulted;
	hit.ip = REGS_IP(regs);
	hit.raw = (__u64)room->record;
	hit.room = room_for(HY_SCRATCH_CALL_ENTER);
	send_entry(ctx, &hit, room);
	return 0;
}

/*
 * The entry goes unseen if it came before tracing did, or if seccomp refused the call. A new thread
 * also returns from a call that it never made, and an exec may return under another number.
 */
static __always_inline bool adopt_call(struct member *member, __u32 abi, __s32 number, long result)
{
	__u32 flags = plan_of(abi, number)->flags;

	if (number == -1 || !(flags & HY_PLAN_WANTED) ||
	    (!result && flags & (HY_PLAN_FORKS | HY_PLAN_EXECS)))
		return false;
	member->call = (struct open_call){ .start_ns = bpf_ktime_get_ns(),
					   .number = number,
					   .abi = abi,
					   .phase = CALL_HELD,
					   .is_untimed = true };
	return true;
}

/*
 * An exec's strings are gone with the old program, but the kernel has copied them to the new one's
 * stack: the arguments follow their count, and the path follows the environment.
 */
static __always_inline void fetch_new_program(struct fetch_room *room, struct task_struct *task,
					      const struct pt_regs *regs)
{
	__u32 is_32_bit = runs_32_bit_code(regs);
	const struct hy_call_plan *plan =
		plan_of(is_32_bit, config.execve_numbers[at_most(is_32_bit, 1)]);

	room->values[0] = task->mm->env_end;
	room->values[1] = REGS_SP(regs) + (is_32_bit ? 4 : 8);
	room->values[2] = 0;
	run_plan(room, plan->first, plan->entry_steps, HY_AT_ENTRY);
}

/* Returns the flags for the record. */
static __always_inline __u32 fetch_at_exit(struct fetch_room *room, struct task_struct *task,
					   const struct pt_regs *regs, const struct open_call *call,
					   bool has_failed)
{
	const struct hy_call_plan *plan = plan_of(call->abi, call->number);

	if (plan->flags & HY_PLAN_EXECS && !has_failed) {
		if (call->is_read)
			return 0;
		fetch_new_program(room, task, regs);
		return HY_CALL_NEW_PROGRAM;
	}
	if (!call->is_read && plan->entry_steps)
		run_plan(room, plan->first, plan->entry_steps,
			 has_failed ? HY_LATE_FAILURE : HY_LATE_SUCCESS);
	if (plan->exit_steps)
		run_plan(room, plan->first + plan->entry_steps, plan->exit_steps,
			 has_failed ? HY_AT_FAILURE : HY_AT_SUCCESS);
	return 0;
}

SEC("tp_btf/sys_exit")
int BPF_PROG(hytrace_call_exit, struct pt_regs *regs, long result)
{
	struct hit hit = { .task = bpf_get_current_task_btf(), .period = 1 };
	struct fetch_room *room;
	struct open_call *call;
	__u32 abi, flags;
	bool has_failed;
	__s32 number;

	if (is_outsider() || !(hit.member = member_of(hit.task)))
		return 0;
	call = &hit.member->call;
	abi = abi_of(hit.task);
	number = REGS_SYSCALL(regs);
	if (!call->phase &&
	    (hit.member->state != MEMBER_ACTIVE ||
	     !(plan_of(abi, number)->flags & (HY_PLAN_WANTED | HY_PLAN_SOCKETCALL))))
		return 0;
	if (HY_ABI_IS_32_BIT(abi))
		result = (int)result;
	has_failed = (__u64)result >= (__u64)-MAX_ERRNO;
	room = fetch_room_for(HY_FETCH_ROOM_EXIT);
	if (!room || call->phase == CALL_LOST || hit.member->state == MEMBER_OUTSIDE ||
	    (config.calls_only_failed && !has_failed) || ONCE(control.paused_ns)) {
		call->phase = CALL_NONE;
		return 0;
	}
	room->task = bpf_get_current_task();
	number = load_call(room, regs, abi, number);
	if (!call->phase && !adopt_call(hit.member, abi, number, result))
		return 0;
	hit.ip = REGS_IP(regs);
	hit.raw = (__u64)room->record;
	hit.room = room_for(HY_SCRATCH_CALL_EXIT);
	if (call->phase == CALL_HELD && !config.calls_only_exits) {
		begin_fetching(room, sizeof(struct hy_call_entry));
		send_entry(ctx, &hit, room);
	}
	if (call->phase != CALL_LOST) {
		room->values[HY_VALUE_RESULT] = result;
		begin_fetching(room, sizeof(struct hy_call_exit));
		flags = fetch_at_exit(room, hit.task, regs, call, has_failed);
		put_head(room, call, sizeof(struct hy_call_exit), flags);
		((struct hy_call_exit *)room->record)->result = result;
		if (!send_stackless(ctx, &hit, HY_CALL_EXIT, true))
			count_drops(hit.member, config.call_event + HY_CALL_EXIT, 1);
	}
	call->phase = CALL_NONE;
	return 0;
}

/*
 * Runs in the recorder, for the calls that are blocked when tracing starts. Another task's memory
 * is out of reach here, so what the arguments point to is read at the exit.
 */
SEC("iter/task")
int hytrace_blocked_calls(struct bpf_iter__task *ctx)
{
	struct fetch_room *room = fetch_room_for(HY_FETCH_ROOM_SCAN);
	struct scratch *scratch = scratch_of(room_for(HY_SCRATCH_SCAN));
	struct hit hit = { .task = ctx->task, .period = 1, .room = room_for(HY_SCRATCH_SCAN) };
	const struct hy_call_plan *plan;
	struct pt_regs *regs;
	__u32 abi, switches;
	__s32 number;
	__u64 at;

	if (!hit.task || !room || !scratch || ONCE(control.paused_ns) ||
	    !(hit.member = active_member(hit.task)) || !has_user_side(hit.task) ||
	    !set_event(&hit, config.call_event + HY_CALL_ENTER))
		return 0;
	switches = switches_of(hit.task);
	regs = (struct pt_regs *)bpf_task_pt_regs(hit.task);
	abi = abi_of(hit.task);
	room->task = as_number((__u64)hit.task);
	number = load_call(room, regs, abi, REGS_SYSCALL(regs));
	plan = plan_of(abi, number);
	begin_fetching(room, sizeof(struct hy_call_entry));
	/* The registers are to be trusted only if it has slept all the while. */
	if (!is_inside_call(regs) || ONCE(hit.task->__state) == TASK_RUNNING ||
	    ONCE(hit.task->on_cpu) || switches != switches_of(hit.task) ||
	    ONCE(hit.member->call.phase) || !adopt_call(hit.member, abi, number, -1))
		return 0;
	if (config.fetches_files)
		run_plan(room, plan->first, plan->entry_steps, HY_AT_DISTANCE);
	put_entry(room, &hit.member->call);
	hit.member->call.phase = CALL_SENT;
	hit.ip = REGS_IP(regs);
	hit.raw = (__u64)room->record;
	at = put_fixed_part(scratch, &hit, HY_NOTICE_SAMPLE);
	if (hit.flags & HY_EVENT_CALLCHAIN) {
		put(place_in(scratch, at, FIXED_PART_LIMIT), 0);
		at += 8;
	}
	at = put_record(scratch, &hit, at);
	if (hit.flags & HY_EVENT_STACK_COPY)
		at = put_no_stack_copy(scratch, at);
	if (!bridge_takes_sample(scratch, &hit, finish_sample(scratch, at)))
		settle_entry(hit.member, false);
	return 0;
}

static __always_inline void send_news(void *ctx, struct task_struct *task, __u32 event,
				      void *record, enum hy_scratch room)
{
	struct hit hit = { .task = task,
			   .member = active_member(task),
			   .raw = (__u64)record,
			   .room = room_for(room) };

	if (!hit.member || ONCE(control.paused_ns))
		return;
	hit.ip = REGS_IP((struct pt_regs *)bpf_task_pt_regs(task));
	if (!send_stackless(ctx, &hit, event, task->pid == bpf_get_current_task_btf()->pid))
		count_drops(hit.member, config.call_event + event, 1);
}

/* Both of its programs run with interrupts off, so they can share a room. */
static __always_inline void send_signal(void *ctx, struct task_struct *task, int number, __u64 info,
					enum hy_signal_fate fate)
{
	struct task_struct *sender = bpf_get_current_task_btf();
	struct hy_signal_record record = { 0 };

	if (info == SEND_SIG_PRIV)
		record.code = SI_KERNEL;
	else if (info == SEND_SIG_NOINFO)
		record.details[0] = (__u64)sender->real_cred->uid.val << 32 | visible_pid(sender);
	else
		bpf_probe_read_kernel(&record.number, sizeof(record) - sizeof(record.common),
				      (void *)info);
	record.number = number;
	record.fate = fate;
	send_news(ctx, task, HY_CALL_SIGNAL, &record, HY_SCRATCH_SIGNAL);
}

/* A process that is being killed is given SIGKILL, whichever signal it was. */
SEC("tp_btf/signal_deliver")
int BPF_PROG(hytrace_signal, int number, struct kernel_siginfo *info)
{
	if (number != SIGKILL && !is_outsider())
		send_signal(ctx, bpf_get_current_task_btf(), number, as_number((__u64)info),
			    HY_SIGNAL_DELIVERED);
	return 0;
}

/* Runs in the sender, for the signals that will never be delivered. */
SEC("tp_btf/signal_generate")
int BPF_PROG(hytrace_signal_sent, int number, struct kernel_siginfo *info, struct task_struct *task,
	     int group, int result)
{
	bool is_fatal = result == TRACE_SIGNAL_DELIVERED &&
			task->signal->flags & SIGNAL_GROUP_EXIT &&
			task->signal->group_exit_code == number;

	if (is_fatal || result == TRACE_SIGNAL_IGNORED)
		send_signal(ctx, task, number, as_number((__u64)info),
			    is_fatal ? HY_SIGNAL_FATAL : HY_SIGNAL_IGNORED);
	return 0;
}

/* Unlike the thread's last switch, this comes before its parent hears of the end. */
SEC("tp_btf/sched_process_exit")
int BPF_PROG(hytrace_call_end, struct task_struct *task)
{
	struct hy_end_record record = { 0 };

	record.wait_status = task->exit_code;
	send_news(ctx, task, HY_CALL_END, &record, HY_SCRATCH_CALL_END);
	return 0;
}
