/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Walking the current task's user stack, by the tables of the files that it runs. The verifier
 * allows calls eight deep, and a program that calls this makes them seven deep.
 */
#pragma once

#include "go.h"
#include "hotspot.h"
#include "python.h"
#include "stack_copy.h"

/* Frames are taken in rounds, so that the verifier sees two short loops and not one long one. */
#define FRAMES_PER_ROUND 32
#define LARGEST_GENERATED_FRAME (1 << 20)
/* Most functions save all in this much below the CFA. */
#define SAVED_SIZE 64
#define MAX_STACK_SWITCHES 16
#define MAX_URETPROBE_DEPTH 64

static __always_inline __u64 *register_of(struct walk *walk, __u64 number)
{
	return &walk->registers[at_most(number, HY_UNWIND_REGISTERS - 1)];
}

/* Returns whether it could be read. */
GLOBAL int read_word(const struct walk *walk, __u64 address, __u64 *out)
{
	if (!can_find_mappings() || !walk || !out)
		return false;
	*out = 0;
	return !bpf_probe_read_user(out, at_most(walk->word_size, sizeof(*out)), (void *)address);
}

/* Each read is dear, so one serves several frames. It enters no page that the frame is not in. */
static __always_inline void move_window(struct walk *walk, __u64 cfa)
{
	__u64 start = cfa - SAVED_SIZE, size;

	if (start >= walk->window_start && cfa <= walk->window_start + walk->window_size)
		return;
	size = at_most(SAVED_SIZE + (-cfa & (HY_STACK_CHUNK - 1)), WINDOW_SIZE);
	walk->window_start = start;
	walk->window_size = bpf_probe_read_user(walk->window, size, (void *)start) ? 0 : size;
	walk->readable_size = walk->window_size && walk->word_size == sizeof(__u64) ? size - 7 : 0;
}

/* Returns whether the caller's value of a tracked register is known. */
static __always_inline __u32 recover(struct walk *walk, enum hy_tracked tracked, __u64 cfa,
				     __u64 *out)
{
	__s64 offset = walk->rule.offsets[tracked];
	__u8 saved = walk->rule.saved[tracked];
	__u64 at;

	if (saved == HY_SAVED_IN_REGISTER) {
		*out = *register_of(walk, offset);
		return walk->known >> (offset & 31) & 1;
	}
	if (saved == HY_SAVED_AT_FP && walk->known & BIT(HY_REGISTER_FP))
		cfa = walk->registers[HY_REGISTER_FP];
	else if (saved != HY_SAVED_AT_CFA)
		return false;
	at = cfa + offset - walk->window_start;
	if (at >= walk->readable_size)
		return read_word(walk, cfa + offset, out) & 1;
	*out = *(__u64 *)&walk->window[at_most(at, WINDOW_SIZE)];
	return true;
}

/* These step to the caller. They return 0, or how the stack ends. */

GLOBAL int follow_rule(struct walk *walk)
{
	__u64 cfa, pc = 0, fp = 0, base = 0;
	const struct hy_rule *rule;
	__u32 known;

	if (!can_find_mappings() || !walk)
		return HY_STACK_ASTRAY;
	rule = &walk->rule;
	if (walk->known & BIT(rule->cfa_register))
		cfa = *register_of(walk, rule->cfa_register) + rule->cfa_offset;
	else if (!RETURN_ADDRESS_SIZE && rule->kind == HY_RULE_PLAIN &&
		 rule->saved[HY_TRACKED_FP] == HY_SAVED_AT_CFA && walk->known & BIT(HY_REGISTER_FP))
		/* After generated code. The frame pointer points to where the caller's is saved. */
		cfa = walk->registers[HY_REGISTER_FP] - rule->offsets[HY_TRACKED_FP];
	else
		return HY_STACK_IN_COPY;
	if (rule->kind == HY_RULE_LOADED) {
		if (!read_word(walk, cfa, &base))
			return HY_STACK_UNREADABLE;
		cfa = base + rule->loaded_offset;
	}
	/* A function with a frame pointer can move to another stack, as Go does for the vDSO. */
	if (cfa < walk->registers[HY_REGISTER_SP] + (walk->is_return & !!RETURN_ADDRESS_SIZE) &&
	    (rule->cfa_register != HY_REGISTER_FP || walk->stack_switches++ >= MAX_STACK_SWITCHES))
		return HY_STACK_ASTRAY;
	move_window(walk, cfa);
	if (!recover(walk, HY_TRACKED_RETURN, cfa, &pc))
		return rule->saved[HY_TRACKED_RETURN] == HY_SAVED_AT_CFA ? HY_STACK_UNREADABLE
									 : HY_STACK_IN_COPY;
	known = BIT(HY_REGISTER_SP);
	known |= recover(walk, HY_TRACKED_FP, cfa, &fp) << HY_REGISTER_FP;
	known |= recover(walk, HY_TRACKED_BASE, cfa, &base) << HY_REGISTER_BASE;
	walk->known = known;
	walk->registers[HY_REGISTER_SP] = cfa;
	walk->registers[HY_REGISTER_FP] = fp;
	walk->registers[HY_REGISTER_BASE] = base;
	walk->pc = pc & CODE_ADDRESS_MASK;
	walk->is_return = true;
	return pc ? 0 : HY_STACK_WHOLE;
}

static __always_inline int follow_frame_pointer(struct walk *walk)
{
	__u64 fp = walk->registers[HY_REGISTER_FP], caller_fp = 0, pc = 0;

	if (!(walk->known & BIT(HY_REGISTER_FP)) || fp & (walk->word_size - 1) ||
	    fp - walk->registers[HY_REGISTER_SP] > LARGEST_GENERATED_FRAME ||
	    !read_word(walk, fp, &caller_fp) || !read_word(walk, fp + walk->word_size, &pc))
		return HY_STACK_ASTRAY;
	walk->known = BIT(HY_REGISTER_FP) | (RETURN_ADDRESS_SIZE ? BIT(HY_REGISTER_SP) : 0);
	walk->registers[HY_REGISTER_SP] = fp + 2 * walk->word_size;
	walk->registers[HY_REGISTER_FP] = caller_fp;
	walk->pc = pc & CODE_ADDRESS_MASK;
	walk->is_return = true;
	return 0;
}

static __always_inline int leave_signal_frame(struct walk *walk)
{
	walk->known = load_interrupted_registers(walk->registers, &walk->pc,
						 walk->registers[HY_REGISTER_SP]);
	walk->is_return = false;
	return walk->known ? 0 : HY_STACK_UNREADABLE;
}

/* A 32-bit program's system calls return to the vDSO, which has pushed three registers. */
static __always_inline int leave_32_bit_vdso(struct walk *walk)
{
	struct pt_regs *regs = (struct pt_regs *)bpf_task_pt_regs(bpf_get_current_task_btf());

	if (walk->frames > 1 || (int)REGS_SYSCALL(regs) < 0)
		return HY_STACK_NO_RULE;
	walk->rule = (struct hy_rule){
		.kind = HY_RULE_PLAIN,
		.cfa_register = HY_REGISTER_SP,
		.cfa_offset = 16,
		.saved = { HY_SAVED_AT_CFA, HY_SAVED_AT_CFA, HY_SAVED_IN_REGISTER },
		.offsets = { -4, -16, HY_REGISTER_BASE },
	};
	return follow_rule(walk);
}

/* Returns whether the file is one of the task's kind. A table's search misses the CPU's cache. */
static __always_inline bool recall_rule(struct walk *walk, __u64 address)
{
	__u64 place = mix(walk->span.key + walk->word_size, address - walk->span.bias);
	__typeof__(&walk->recent[0]) recent = &walk->recent[at_most(
		place >> (64 - RECENT_RULE_BITS), (1 << RECENT_RULE_BITS) - 1)];

	if (recent->place != place) {
		recent->place = 0;
		if (find_rule(&walk->span, address, &recent->rule) != (int)walk->word_size)
			return false;
		recent->place = place;
	}
	walk->rule = recent->rule;
	return true;
}

static __always_inline int leave_frame(struct walk *walk, const struct span *span)
{
	if (span->kind == SPAN_NO_TABLE)
		return HY_STACK_IN_COPY;
	if (span->kind != SPAN_TABLE)
		return span->is_vdso ? leave_32_bit_vdso(walk) : HY_STACK_NO_RULE;
	/* Nothing lies above the place where a stack began. */
	if (walk->registers[HY_REGISTER_SP] == walk->stack_top)
		return HY_STACK_WHOLE;
	if (!recall_rule(walk, walk->pc - walk->is_return))
		return HY_STACK_NO_RULE;
	/* A system call changes no frame, and some rules end with one: clone's and sigreturn's. */
	if (walk->rule.kind <= HY_RULE_COMPLEX && !walk->is_return && follows_system_call(walk->pc))
		find_rule(span, walk->pc - 1, &walk->rule);
	switch (walk->rule.kind) {
	case HY_RULE_NONE:
		return HY_STACK_NO_RULE;
	case HY_RULE_PLAIN:
	case HY_RULE_LOADED:
		return follow_rule(walk);
	case HY_RULE_ROOT:
		return HY_STACK_WHOLE;
	case HY_RULE_SIGNAL:
		return leave_signal_frame(walk);
	case HY_RULE_FRAME_POINTER:
		return follow_frame_pointer(walk);
	case HY_RULE_GO_SWITCH:
		return leave_go_switch(walk);
	default:
		return HY_STACK_IN_COPY;
	}
}

/* A uretprobe puts the start of a page of the kernel's in place of a return address. */
GLOBAL int undo_uretprobe(struct walk *walk)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct return_instance *instance;

	if (!can_find_mappings() || !config.has_uretprobes || !walk)
		return 0;
	instance = BPF_CORE_READ(task, utask, return_instances);
#pragma nounroll
	for (int i = 0; instance && i < MAX_URETPROBE_DEPTH; i++) {
		if (BPF_CORE_READ(instance, stack) + (RETURN_ADDRESS_SIZE ? walk->word_size : 0) ==
		    walk->registers[HY_REGISTER_SP]) {
			walk->pc = BPF_CORE_READ(instance, orig_ret_vaddr);
			break;
		}
		instance = BPF_CORE_READ(instance, next);
	}
	return 0;
}

static __always_inline bool holds(const struct span *span, __u64 address)
{
	return address >= span->start && address < span->end;
}

/* Keeps the current span, and takes an earlier one if that will do. A stack has few. */
GLOBAL int recall_span(struct walk *walk, __u64 address)
{
	if (!can_find_mappings() || !walk)
		return false;
#pragma unroll
	for (int i = 0; i < SPANS; i++) {
		struct span earlier = walk->spans[i];

		if (holds(&earlier, address)) {
			walk->spans[i] = walk->span;
			walk->span = earlier;
			return true;
		}
	}
	walk->spans[at_most(walk->spans_found++ % SPANS, SPANS - 1)] = walk->span;
	return false;
}

/* A frame that is left for the copy is not stored. */
static __always_inline int finish_frame(struct walk *walk, int end)
{
	if (end == HY_STACK_IN_COPY) {
		walk->frames--;
		return end;
	}
	walk->at += sizeof(__u64);
	*frame_start(walk, walk->frames) = walk->registers[HY_REGISTER_SP];
	return end;
}

#define IN_GENERATED_CODE HY_STACK_ENDS

/* Stores the frame at pc, and steps to its caller unless it is IN_GENERATED_CODE. */
GLOBAL int take_frame(struct walk *walk)
{
	struct scratch *scratch;
	const struct span *span;
	__u64 address;

	if (!can_find_mappings() || !walk || !(scratch = scratch_of(walk->room)))
		return HY_STACK_ASTRAY;
	if (config.has_uretprobes && walk->is_return && !(walk->pc & ((1 << config.page_bits) - 1)))
		undo_uretprobe(walk);
	span = &walk->span;
	address = walk->pc - walk->is_return;
	if (!holds(span, address) && !recall_span(walk, address)) {
		find_span(&walk->span, &walk->cursor, address, walk->tid);
		if (span->runtime)
			sight_runtime(walk);
	}
	if (span->kind == SPAN_NO_CODE && walk->frames)
		return HY_STACK_ASTRAY;
	/* Readers take every frame but the first for a return address, and look just before it. */
	put(place_in(scratch, walk->at, STACKS_LIMIT),
	    walk->pc + (walk->frames && !walk->is_return));
	walk->frames++;
	walk->lacks_table = span->kind == SPAN_NO_TABLE;
	if (span->kind == SPAN_GENERATED)
		return IN_GENERATED_CODE;
	return finish_frame(walk,
			    span->kind == SPAN_NO_CODE ? HY_STACK_ASTRAY : leave_frame(walk, span));
}

/* It is called after take_frame() and not by it: all frames of a program share 512 bytes. */
GLOBAL int leave_generated_frame(struct walk *walk)
{
	int end;

	if (!can_find_mappings() || !walk)
		return HY_STACK_ASTRAY;
	end = leave_java_frame(walk);
	return finish_frame(walk, end == NOT_JAVA ? follow_frame_pointer(walk) : end);
}

GLOBAL int take_round(struct walk *walk)
{
	int end = 0;

	if (!can_find_mappings())
		return HY_STACK_ASTRAY;
#pragma nounroll
	for (int i = 0; !end && i < FRAMES_PER_ROUND; i++) {
		end = take_frame(walk);
		if (end == IN_GENERATED_CODE)
			end = leave_generated_frame(walk);
	}
	return end;
}

static __always_inline int take_frames(struct walk *walk)
{
	int end = 0;

#pragma nounroll
	for (int i = 0; !end && i < HY_MAX_USER_FRAMES / FRAMES_PER_ROUND; i++)
		end = take_round(walk);
	return end ?: HY_STACK_TOO_DEEP;
}

/* Part-way through an exec, the registers are still those of the program that is gone. */
static __always_inline bool has_user_stack(struct task_struct *task, const struct member *member)
{
	return has_user_side(task) && task->mm->start_stack &&
	       member->exec_id == task->self_exec_id;
}

/* Puts the user part of a call chain, and says in the sample how it ends. */
GLOBAL int put_unwound_stack(__u32 room, __u32 at, struct member *member)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct scratch *scratch;
	struct pt_regs *regs;
	struct walk *walk;
	__u32 end;

	if (!config.max_unwound_size || !member || !has_user_stack(task, member) ||
	    !(scratch = scratch_of(room)) || !(walk = bpf_map_lookup_elem(&walks, &room)))
		return at;
	regs = (struct pt_regs *)bpf_task_pt_regs(task);
	walk->frames = walk->runtime_frame_count = 0;
	end = HY_STACK_IN_COPY;
	if (can_find_mappings() && (UNWINDS_32_BIT_CODE || !runs_32_bit_code(regs))) {
		walk->known = load_registers(walk->registers, regs);
		walk->pc = REGS_IP(regs);
		walk->is_return = false;
		walk->word_size = runs_32_bit_code(regs) ? 4 : 8;
		walk->stack_top = member->stack_top;
		walk->pid = member->ids.pid;
		walk->tid = member->ids.tid;
		walk->room = room;
		walk->in_jvm = -1;
		walk->at = at + sizeof(__u64);
		walk->span.end = walk->window_size = walk->readable_size = 0;
		walk->spans_found = walk->stack_switches = 0;
		for (int i = 0; i < SPANS; i++)
			walk->spans[i].end = 0;
		walk->frame_starts[0] = REGS_SP(regs);
		recall_sightings(walk, member);
		end = take_frames(walk);
	}
	/* A complex rule may need any register, and only a copy from the top has them all. */
	if (end == HY_STACK_IN_COPY && !walk->lacks_table && !walk->runtime_frame_count &&
	    member->stack_top + STACK_TOP_MARGIN - REGS_SP(regs) <= config.max_user_stack_size)
		walk->frames = 0;
	/* After generated code on arm64, there is no exact stack pointer to resume from. */
	if (end == HY_STACK_IN_COPY && walk->frames && !(walk->known & BIT(HY_REGISTER_SP)))
		end = HY_STACK_ASTRAY;
	if (can_find_mappings() && !runs_32_bit_code(regs)) {
		__u32 python_end;

		if (end == HY_STACK_IN_COPY)
			sight_program(walk, task);
		python_end = take_python_frames(walk);
		if (python_end && end == HY_STACK_WHOLE)
			end = python_end;
		__builtin_memcpy(member->sightings, walk->sightings, sizeof(member->sightings));
	}
	if (walk->runtime_frame_count)
		scratch->sample.misc |= HY_MISC_RUNTIME_FRAMES;
	scratch->sample.misc |= (end & 7) << HY_STACK_END_SHIFT;
	scratch->resumes = end == HY_STACK_IN_COPY && walk->frames;
	scratch->resume_pc = walk->pc + !walk->is_return;
	scratch->resume_sp = walk->registers[HY_REGISTER_SP];
	scratch->resume_fp =
		walk->known & BIT(HY_REGISTER_FP) ? walk->registers[HY_REGISTER_FP] : 0;
	if (!walk->frames)
		return at;
	put(place_in(scratch, at, STACKS_LIMIT), PERF_CONTEXT_USER);
	return walk->at;
}
