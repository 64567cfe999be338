/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A sample's user registers and stack bytes, for unwinding by DWARF. */
#pragma once

#include "arch.h"
#include "scratch.h"

/* The ABI, the registers, and the size of the stack that follows. */
#define REGS_SIZE (8 * (1 + USER_REG_COUNT + 1))
/* For what clone()'s caller pushes. */
#define STACK_TOP_MARGIN 64

static __always_inline bool has_user_side(struct task_struct *task)
{
	return task->mm && !(task->flags & (PF_KTHREAD | PF_IO_WORKER));
}

static __always_inline __u64 put_no_stack_copy(struct scratch *scratch, __u64 at)
{
	char *to = place_in(scratch, at, RAW_LIMIT);

	put(to, 0);
	put(to + 8, 0);
	return at + 16;
}

/*
 * How much of `size` bytes from sp on is worth copying. Above the place where a thread's stack
 * began lie its thread-local data or the program's environment, and no frame. A thread on another
 * stack never has that place within reach.
 */
static __always_inline __u64 stack_in_use(__u64 sp, __u64 stack_top, __u64 size)
{
	return stack_top ? at_most(stack_top + STACK_TOP_MARGIN - sp, size) : size;
}

/* Copies from `from` up to `end`, but not across a page. Returns how many bytes; 0 on a fault. */
GLOBAL int copy_stack_chunk(__u32 room, __u32 at, __u64 from, __u64 end)
{
	__u64 size = at_most(HY_STACK_CHUNK - from % HY_STACK_CHUNK, end - from);
	struct scratch *scratch;
	char *to;

	if (!config.max_user_stack_size || !(scratch = scratch_of(room)))
		return 0;
	to = place_in(scratch, at, RAW_LIMIT + REGS_SIZE + config.max_user_stack_size);
	return bpf_probe_read_user(to, at_most(size, HY_STACK_CHUNK), (void *)from) ? 0 : size;
}

/*
 * A uretprobe puts its trampoline's address in the place of a return address, and no unwinder gets
 * past that. This puts the real ones back, in the copy of `size` bytes from sp on.
 */
GLOBAL int restore_return_addresses(__u32 room, __u32 at, __u64 sp, __u64 size)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct return_instance *call;
	struct scratch *scratch;
	__u64 trampoline;

	if (!RETURN_ADDRESS_SIZE || !config.has_uretprobes || !config.max_user_stack_size ||
	    !(scratch = scratch_of(room)))
		return 0;
	trampoline = task->mm->uprobes_state.xol_area->vaddr;
	call = task->utask->return_instances;
#pragma nounroll
	for (int depth = 0; call && depth < HY_URETPROBE_DEPTH; depth++, call = call->next) {
		__u64 offset = call->stack - sp;
		__u64 *word = (__u64 *)place_in(scratch, at + offset,
						RAW_LIMIT + REGS_SIZE + config.max_user_stack_size);

		if (offset < size && *word == trampoline)
			*word = call->orig_ret_vaddr;
	}
	return 0;
}

/* Of the current task: the registers, then the stack as far as it is mapped and in use. */
GLOBAL int put_stack_copy(__u32 room, __u32 at, __u64 stack_top)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u64 copied = 0, sp, wanted;
	struct scratch *scratch;
	struct pt_regs *regs;
	char *stack;

	if (!config.max_user_stack_size || !(scratch = scratch_of(room)))
		return at;
	if (!has_user_side(task))
		return put_no_stack_copy(scratch, at);
	stack = place_in(scratch, at, RAW_LIMIT) + REGS_SIZE;
	regs = (struct pt_regs *)stack;
	bpf_probe_read_kernel(regs, sizeof(*regs), (void *)bpf_task_pt_regs(task));
	if (scratch->resumes) {
		REGS_IP(regs) = scratch->resume_pc;
		REGS_SP(regs) = scratch->resume_sp;
		REGS_FP(regs) = scratch->resume_fp;
	}
	sp = REGS_SP(regs);
	store_user_regs((__u64 *)(stack - REGS_SIZE), regs);
	at += REGS_SIZE;
	wanted = at_most(stack_in_use(sp, stack_top, HY_MAX_RECORD_SIZE - at),
			 config.max_user_stack_size);
	for (__u32 i = 0; i <= config.max_user_stack_size / HY_STACK_CHUNK + 1 && copied < wanted;
	     i++) {
		__u32 size = copy_stack_chunk(room, at + copied, sp + copied, sp + wanted);

		if (!size)
			break;
		copied += size;
	}
	copied = at_most(copied & ~7ULL, config.max_user_stack_size);
	if (config.has_uretprobes)
		restore_return_addresses(room, at, sp, copied);
	put(stack - 8, copied);
	put(stack + copied, copied);
	return at + (copied ? copied + 8 : 0);
}
