/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Stepping from a frame of HotSpot's generated code to its caller, on x86-64. Interpreted methods
 * keep a frame pointer. Compiled ones have frames of a fixed size, and save that register only for
 * their callers' sake. Nothing describes a frame that is half built or half gone, so there the
 * instructions have to tell. The functions named leave_ return 0, or how the stack ends.
 */
#pragma once

#include "hotspot_code.h"

#define NOT_JAVA (-1)
#define LARGEST_JAVA_FRAME (1 << 20)
#define LARGEST_ARGUMENTS 8192
#define LARGEST_STUB_FRAME 4096
#define MOST_POPS 32
#define STUB_WORDS_SEARCHED 48

/* DWARF numbers. The interpreter has r13 point to its bytecode, but in a call to its caller's
 * frame. */
enum {
	RAX = 0,
	RBX = 3,
	RDI = 5,
	R11 = 11,
	R13 = 13
};

/* Whether a little-endian word starts with these bytes. */
#define BYTES_1(a) ((__u64)(a))
#define BYTES_2(a, b) (BYTES_1(a) | BYTES_1(b) << 8)
#define BYTES_3(a, b, c) (BYTES_2(a, b) | BYTES_1(c) << 16)
#define STARTS_1(word, a) ((__u8)(word) == BYTES_1(a))
#define STARTS_2(word, a, b) ((__u16)(word) == BYTES_2(a, b))
#define STARTS_3(word, a, b, c) (((word)&0xffffff) == BYTES_3(a, b, c))
#define FIRST_8(text)                                                                    \
	(BYTES_3(text[0], text[1], text[2]) | BYTES_3(text[3], text[4], text[5]) << 24 | \
	 BYTES_2(text[6], text[7]) << 48)

#define IS_PUSH_FP(code) STARTS_1(code, 0x55)
#define IS_POP_FP(code) STARTS_1(code, 0x5d)
#define IS_SET_FP(code) STARTS_3(code, 0x48, 0x8b, 0xec)
#define IS_ADD_SP_8(code) STARTS_3(code, 0x48, 0x83, 0xc4)
#define IS_ADD_SP_32(code) STARTS_3(code, 0x48, 0x81, 0xc4)
#define IS_SUB_SP_32(code) STARTS_3(code, 0x48, 0x81, 0xec)
#define IS_SUB_SP(code) (STARTS_3(code, 0x48, 0x83, 0xec) || IS_SUB_SP_32(code))
/* mov [rsp - N], eax: it makes sure that the stack has room. */
#define IS_STACK_BANG(code) (STARTS_3(code, 0x89, 0x84, 0x24) && STARTS_1((code) >> 48, 0xff))

static __always_inline __u64 java_sp(const struct walk *walk)
{
	return walk->registers[HY_REGISTER_SP];
}

static __always_inline __u64 java_fp(const struct walk *walk)
{
	return walk->registers[HY_REGISTER_FP];
}

static __always_inline bool is_interpreter(const struct java_walk *java, __u64 pc)
{
	return pc >= java->jvm.interpreter_start && pc < java->jvm.interpreter_end;
}

static __always_inline int return_to(struct walk *walk, __u64 pc, __u64 sp, __u64 fp)
{
	/* A method handle's linker takes an argument off its caller's stack. */
	if (sp + 16 - java_sp(walk) > LARGEST_JAVA_FRAME)
		return HY_STACK_ASTRAY;
	walk->known = BIT(HY_REGISTER_SP) | BIT(HY_REGISTER_FP);
	walk->registers[HY_REGISTER_SP] = sp;
	walk->registers[HY_REGISTER_FP] = fp;
	walk->pc = pc;
	walk->is_return = true;
	return 0;
}

/* By the caller's frame pointer at that address, and the return address above it. */
GLOBAL int leave_by_link(struct walk *walk, struct java_walk *java, __u64 link)
{
	const __u64 *saved;

	if (!can_walk_java() || !walk || !java || link + 8 < java_sp(walk))
		return HY_STACK_ASTRAY;
	if (!(saved = on_stack(java, link, 16)))
		return HY_STACK_UNREADABLE;
	return return_to(walk, saved[1], link + 16, saved[0]);
}

/* The return address is on top of the stack. */
static __always_inline int leave_frameless(struct walk *walk)
{
	return return_to(walk, word_at(java_sp(walk)), java_sp(walk) + 8, java_fp(walk));
}

static __always_inline bool is_passing_arguments(const struct walk *walk, __u64 most)
{
	return !walk->is_return && walk->registers[R13] + 16 - java_sp(walk) < most;
}

/* Code that moves arguments about has the return address in rax meanwhile. */
static __always_inline int leave_call(struct walk *walk, struct java_walk *java, __u64 caller_sp)
{
	__u64 pc = word_at(java_sp(walk));

	return return_to(walk, code_heap_of(java, pc) ? pc : walk->registers[RAX], caller_sp,
			 java_fp(walk));
}

/*
 * After `leave`, the interpreter pops the return address into one register, takes the caller's
 * stack pointer from another, and jumps. Returns NOT_JAVA if it is not there.
 */
static __always_inline int leave_return(struct walk *walk)
{
	__u64 code = word_at(walk->pc), pc = word_at(java_sp(walk)), sp = java_sp(walk);

	if (STARTS_2(code, 0x41, 0x5d) && STARTS_3(code >> 16, 0x48, 0x8b, 0xe3)) {
		sp = walk->registers[RBX];
	} else if (STARTS_3(code, 0x48, 0x8b, 0xe3) && STARTS_3(code >> 24, 0x41, 0xff, 0xe5)) {
		pc = walk->registers[R13];
		sp = walk->registers[RBX];
	} else if (STARTS_3(code, 0x41, 0xff, 0xe5)) {
		pc = walk->registers[R13];
	} else if (STARTS_1(code, 0x5f) && STARTS_3(code >> 8, 0x49, 0x8b, 0xe3)) {
		sp = walk->registers[R11]; /* from a native method */
	} else if (STARTS_3(code, 0x49, 0x8b, 0xe3) && STARTS_2(code >> 24, 0xff, 0xe7)) {
		pc = walk->registers[RDI];
		sp = walk->registers[R11];
	} else if (STARTS_2(code, 0xff, 0xe7)) {
		pc = walk->registers[RDI];
	} else {
		return NOT_JAVA;
	}
	return return_to(walk, pc, sp, java_fp(walk));
}

/* Whether an interrupted interpreter has yet to build a frame, for the Method in rbx. */
static __always_inline bool is_entering(struct walk *walk, struct java_walk *java)
{
	return walk->pc >= java->jvm.entries_start && walk->pc < java->jvm.entries_end &&
	       (java_fp(walk) - java_sp(walk) <
			__builtin_offsetof(struct interpreted_frame, caller_fp) ||
		is_passing_arguments(walk, LARGEST_JAVA_FRAME));
}

GLOBAL int add_interpreted(struct walk *walk, struct java_walk *java, __u64 method, __u64 bytecode)
{
	if (can_walk_java() && walk && java)
		add_method(walk, java, method, walk->is_return ? 0 : walk->registers[R13],
			   bytecode);
	return 0;
}

GLOBAL int leave_interpreter(struct walk *walk, struct java_walk *java)
{
	const __u64 own_size = __builtin_offsetof(struct interpreted_frame, caller_fp);
	const struct interpreted_frame *frame;
	__u64 size;
	int end;

	if (!can_walk_java() || !walk || !java)
		return HY_STACK_ASTRAY;
	size = java_fp(walk) - java_sp(walk);
	if (!walk->is_return && (end = leave_return(walk)) != NOT_JAVA) {
		add_stub(walk, java, HY_STUB_INTERPRETER);
		return end;
	}
	if (!walk->is_return && is_entering(walk, java)) {
		add_interpreted(walk, java, walk->registers[RBX], 0);
		if (size >= own_size)
			return leave_call(walk, java, walk->registers[R13]);
		return return_to(walk, word_at(java_fp(walk) + 8),
				 size ? word_at(java_fp(walk) - 8) : walk->registers[R13],
				 word_at(java_fp(walk)));
	}
	if (!(walk->known & BIT(HY_REGISTER_FP)) || size < own_size || size > LARGEST_JAVA_FRAME ||
	    !(frame = on_stack(java, java_fp(walk) - own_size, sizeof(*frame)))) {
		add_stub(walk, java, HY_STUB_INTERPRETER);
		return HY_STACK_ASTRAY;
	}
	add_interpreted(walk, java, frame->method, frame->bytecode);
	return return_to(walk, frame->caller_pc, frame->caller_sp, frame->caller_fp);
}

/*
 * Of a move between registers, or from the stack to one, unless to rsp. Otherwise 0. ZGC's barriers
 * restore registers so before they pop.
 */
static __always_inline __u64 length_of_move(__u64 code)
{
	bool is_vector =
		STARTS_1(code, 0xc5) && (STARTS_1(code >> 16, 0x6f) || STARTS_1(code >> 16, 0x7e));
	__u64 operands = code >> (is_vector ? 24 : 16), mode = operands >> 6 & 3;

	if (!is_vector &&
	    (!STARTS_2(code & 0xfffa, 0x48, 0x8b) || STARTS_3(code & 0x38ff04, 0, 0x8b, 0x20)))
		return 0;
	if (mode == 3)
		return 3 + is_vector;
	return STARTS_2(operands & 0xff07, 0x04, 0x24) ? 4 + is_vector + mode * mode : 0;
}

/* Steps java->code_at over a pop or a move, and counts the bytes popped. Returns whether it has. */
GLOBAL int skip_pop(struct java_walk *java)
{
	__u64 code, length = 1, size = 8;

	if (!can_walk_java() || !java)
		return false;
	code = word_at(java->code_at);
	if (IS_ADD_SP_8(code)) {
		size = (signed char)(code >> 24);
		length = 4;
	} else if (IS_ADD_SP_32(code)) {
		size = (__s32)(code >> 24);
		length = 7;
	} else if (STARTS_2(code & 0xf8ff, 0x41, 0x58)) {
		length = 2;
	} else if (STARTS_3(code & 0xff3fff, 0x8f, 0x04, 0x24)) { /* to a slot of the frame */
		length = STARTS_1(code >> 8, 0x04) ? 3 : STARTS_1(code >> 8, 0x44) ? 4 : 7;
	} else if (!STARTS_1(code & 0xf8, 0x58)) {
		size = 0;
		length = length_of_move(code);
	}
	java->code_at += length;
	java->popped += size;
	return length != 0;
}

/* Whether an nmethod has nothing but its return address on the stack, at that instruction. */
static __always_inline bool has_no_frame(__u64 pc)
{
	__u64 code = word_at(pc), before = word_at(pc - 8);

	/* A return may be preceded by cmp rsp, [r15 + N], and by a branch. */
	return IS_STACK_BANG(code) || STARTS_1(code, 0xc3) || STARTS_3(code, 0x49, 0x3b, 0xa7) ||
	       STARTS_3(code, 0x49, 0x3b, 0x67) ||
	       (STARTS_2(code & 0xf0ff, 0x0f, 0x80) && STARTS_1(code >> 48, 0xc3)) ||
	       (IS_ADD_SP_8(before >> 24) && IS_POP_FP(before >> 56)) ||
	       (STARTS_1(before >> 56, 0xc9) && STARTS_3(code & 0xfffdff, 0x49, 0x81, 0x7f));
}

/*
 * How far the return address is above the stack pointer, in an nmethod that was interrupted or has
 * called a helper. Either may be amid its own pushes and pops.
 */
GLOBAL int measure_frame(const struct walk *walk, struct java_walk *java)
{
	__u64 code, before, entry;

	if (!can_walk_java() || !walk || !java)
		return 0;
	if (!walk->is_return) {
		code = word_at(walk->pc);
		before = word_at(walk->pc - 8);
		entry = java->jvm.layout.has_addresses
				? BLOB_FIELD(__u64, java, verified_entry)
				: java->code_begin + BLOB_FIELD(__u16, java, verified_entry);
		if (walk->pc <= entry || IS_PUSH_FP(code))
			return 0;
		if ((IS_SUB_SP(code) || IS_SET_FP(code)) &&
		    (IS_PUSH_FP(before >> 56) || IS_SET_FP(before >> 40)))
			return 8;
		if (IS_SUB_SP(code) &&
		    (__s64)(walk->pc - java->code_begin) < BLOB_FIELD(__s16, java, frame_complete))
			return 0;
	}
	java->code_at = walk->pc;
	java->popped = 0;
#pragma nounroll
	for (int i = 0; i < MOST_POPS && skip_pop(java); i++)
		;
	return java->popped + (has_no_frame(java->code_at) ? 0 : java->frame_size - 8);
}

GLOBAL int leave_nmethod(struct walk *walk, struct java_walk *java)
{
	const struct hy_jvm_layout *layout;
	__u64 pc, depth;

	if (!can_walk_java() || !walk || !java)
		return HY_STACK_ASTRAY;
	layout = &java->jvm.layout;
	pc = walk->pc;
	depth = java->frame_size - 8;
	/* A frame whose code is no longer valid returns to a handler, and notes where it was. */
	if (walk->is_return && (pc == place_in_blob(java, layout->deopt_handler) ||
				pc == place_in_blob(java, layout->deopt_mh_handler)))
		pc = word_at(java_sp(walk) + BLOB_FIELD(__s32, java, orig_pc));
	else if (java->after_java + 1 != walk->frames)
		depth = measure_frame(walk, java);
	add_place(walk, java, pc);
	/* The linkers of method handles have none. */
	if (java->frame_size <= 8 || !depth)
		return leave_frameless(walk);
	return leave_by_link(walk, java, java_sp(walk) + depth - 8);
}

/* Whether the word on the stack is the return address of a call to the blob. */
GLOBAL int returns_from_blob(const struct java_walk *java, __u64 slot)
{
	__u64 pc, call, target;

	if (!can_walk_java() || !java)
		return false;
	pc = word_at(slot);
	/* Compiled code can be far from a stub, but no farther than a call reaches. */
	if (pc - java->blob + (1ULL << 31) >= 1ULL << 32)
		return false;
	call = word_at(pc - 8);
	if (STARTS_3(call >> 40, 0x41, 0xff, 0xd2)) /* mov r10, TARGET; call r10 */
		target = word_at(pc - 11);
	else if (STARTS_1(call >> 24, 0xe8))
		target = pc + ((__s64)call >> 32);
	else
		return false;
	return target - java->blob < java->blob_size;
}

/* Most stubs that have a frame keep a frame pointer, but not at either end, and not all of them. */
GLOBAL int leave_routine(struct walk *walk, struct java_walk *java)
{
	__u64 sp, fp;

	if (!can_walk_java() || !walk || !java)
		return HY_STACK_ASTRAY;
	sp = java_sp(walk);
	fp = java_fp(walk);
	if (fp - sp < LARGEST_STUB_FRAME && returns_from_blob(java, fp + 8))
		return leave_by_link(walk, java, fp);
#pragma nounroll
	for (int i = 0; i < STUB_WORDS_SEARCHED; i++, sp += 8)
		if (returns_from_blob(java, sp))
			return return_to(walk, word_at(sp), sp + 8,
					 !i || fp - sp < LARGEST_JAVA_FRAME ? fp : word_at(sp - 8));
	if ((__s64)java->frame_size > 8)
		return leave_by_link(walk, java, java_sp(walk) + java->frame_size - 16);
	/* The JVM calls some itself. */
	if (fp - java_sp(walk) < LARGEST_STUB_FRAME && !code_heap_of(java, word_at(fp + 8)))
		return leave_by_link(walk, java, fp);
	return HY_STACK_ASTRAY;
}

/* It passes arguments between compiled and interpreted code. */
static __always_inline int leave_adapter(struct walk *walk, struct java_walk *java)
{
	__u64 r13 = walk->registers[R13], pc = word_at(r13);

	if (!is_passing_arguments(walk, LARGEST_ARGUMENTS))
		return leave_call(walk, java, java_sp(walk) + 8);
	/* To have its caller patched, it saves all registers, and r13 points to the return address.
	 */
	if (code_heap_of(java, pc) &&
	    (r13 == java_sp(walk) || !code_heap_of(java, word_at(java_sp(walk)))))
		return return_to(walk, pc, r13 + 8, java_fp(walk));
	return leave_call(walk, java, r13);
}

GLOBAL int leave_stub(struct walk *walk, struct java_walk *java)
{
	__u64 name;

	if (!can_walk_java() || !walk || !java)
		return HY_STACK_ASTRAY;
	name = BLOB_FIELD(__u64, java, name);
	add_stub(walk, java, name);
	name = word_at(name);
	/*
	 * A method returns to no other stub but a virtual thread's barrier, whose further frames
	 * are in the heap.
	 */
	if (java->after_java + 1 == walk->frames)
		return name == FIRST_8("upcall_stub") ? leave_by_link(walk, java, java_fp(walk))
						      : HY_STACK_NO_RULE;
	/* These two replace the frame of their caller, an nmethod, with others that are blank at
	 * first. */
	if ((name == FIRST_8("DeoptimizationBlob") || name == FIRST_8("UncommonTrapBlob")) &&
	    (!walk->is_return ||
	     is_interpreter(java, word_at(java_sp(walk) + java->frame_size - 8))))
		return HY_STACK_ASTRAY;
	if (walk->is_return)
		return (__s64)java->frame_size > 8
			       ? leave_by_link(walk, java, java_sp(walk) + java->frame_size - 16)
			       : NOT_JAVA;
	if (name == FIRST_8("I2C/C2I adapters") || name == FIRST_8("MethodHandles adapters"))
		return leave_adapter(walk, java);
	if (name == FIRST_8("vtable chunks") || name == FIRST_8("InlineCacheBuffer") ||
	    name == FIRST_8("jni_fast_Get") || name == FIRST_8("flush_icache_stub") ||
	    name == FIRST_8("native signature handlers"))
		return leave_frameless(walk);
	return NOT_JAVA;
}

/* For a frame in generated code. Returns NOT_JAVA if that is not a JVM's. */
static __always_inline int leave_java_frame(struct walk *walk)
{
	struct java_walk *java;
	__u32 heap;
	int end;

	if (!WALKS_JAVA || !(java = room_in(&java_walks, walk)))
		return NOT_JAVA;
	if (walk->in_jvm < 0)
		walk->in_jvm = !!find_jvm(walk, java);
	if (!walk->in_jvm)
		return NOT_JAVA;
	if (is_interpreter(java, walk->pc))
		return leave_interpreter(walk, java);
	if (walk->pc == java->jvm.call_stub_return) {
		add_stub(walk, java, HY_STUB_CALL);
		return leave_by_link(walk, java, java_fp(walk));
	}
	heap = code_heap_of(java, walk->pc);
	if (!heap)
		return NOT_JAVA;
	if (!recall_blob(java, walk->pc) && !find_blob(java, heap - 1, walk->pc))
		return HY_STACK_ASTRAY;
	if (is_nmethod(java))
		return leave_nmethod(walk, java);
	end = leave_stub(walk, java);
	return end == NOT_JAVA ? leave_routine(walk, java) : end;
}
