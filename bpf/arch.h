/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Registers, by architecture. */
#pragma once

#include "vmlinux.h"

#include <bpf/bpf_helpers.h>

#include "hytrace/call.h"
#include "hytrace/unwind_table.h"

#if defined(__TARGET_ARCH_x86)

#define REGS_IP(regs) ((regs)->ip)
#define REGS_SP(regs) ((regs)->sp)
#define REGS_FP(regs) ((regs)->bp)
#define USER_REG_COUNT 20
#define USER32_CS 0x23
#define REGS_RESULT(regs) ((regs)->ax)
#define REGS_SYSCALL(regs) ((regs)->orig_ax)
#define REGS_FIRST_ARGUMENT(regs) ((regs)->di)
#define REGS_SECOND_ARGUMENT(regs) ((regs)->si)
#define SYSCALL_FUTEX 202
/* How far the thread pointer can lie above what pthread_self() returns. */
#define THREAD_POINTER_LEAD 0
#define TS_COMPAT 2

static __always_inline void store_arguments(__u64 to[6], const struct pt_regs *regs,
					    bool of_syscall)
{
	to[0] = regs->di;
	to[1] = regs->si;
	to[2] = regs->dx;
	to[3] = of_syscall ? regs->r10 : regs->cx;
	to[4] = regs->r8;
	to[5] = regs->r9;
}

#define NATIVE_ABI HY_ABI_X86_64
#define ENOSYS 38

/* At either end of a system call. */
static __always_inline void store_call_arguments(__u64 to[6], const struct pt_regs *regs,
						 bool is_32_bit)
{
	store_arguments(to, regs, true);
	if (!is_32_bit)
		return;
	to[0] = (__u32)regs->bx;
	to[1] = (__u32)regs->cx;
	to[2] = (__u32)regs->dx;
	to[3] = (__u32)regs->si;
	to[4] = (__u32)regs->di;
	to[5] = (__u32)regs->bp;
}

/* The result is preset at the entry. */
static __always_inline bool is_inside_call(const struct pt_regs *regs)
{
	return (int)regs->orig_ax >= 0 && (int)regs->ax == -ENOSYS;
}

static __always_inline __u64 return_address_at_entry(const struct pt_regs *regs)
{
	__u64 address;

	bpf_probe_read_kernel(&address, sizeof(address), (void *)regs->sp);
	return address;
}

/* C libraries keep a thread's control block just above its stack. */
static __always_inline __u64 thread_pointer_of(struct task_struct *task)
{
	return task->thread.fsbase;
}

/* Those have other numbers, and no syscalls:* events. */
static __always_inline bool in_32_bit_syscall(struct task_struct *task)
{
	return task->thread_info.status & TS_COMPAT;
}

static __always_inline bool runs_32_bit_code(const struct pt_regs *regs)
{
	return (__u16)regs->cs == USER32_CS;
}

/* Writes the ABI and then the registers, in perf's order. */
static __always_inline void store_user_regs(__u64 *to, const struct pt_regs *regs)
{
	*to++ = runs_32_bit_code(regs) ? PERF_SAMPLE_REGS_ABI_32 : PERF_SAMPLE_REGS_ABI_64;
	*to++ = regs->ax;
	*to++ = regs->bx;
	*to++ = regs->cx;
	*to++ = regs->dx;
	*to++ = regs->si;
	*to++ = regs->di;
	*to++ = regs->bp;
	*to++ = regs->sp;
	*to++ = regs->ip;
	*to++ = regs->flags;
	*to++ = (__u16)regs->cs;
	*to++ = (__u16)regs->ss;
	*to++ = regs->r8;
	*to++ = regs->r9;
	*to++ = regs->r10;
	*to++ = regs->r11;
	*to++ = regs->r12;
	*to++ = regs->r13;
	*to++ = regs->r14;
	*to = regs->r15;
}

#define UNWINDS_32_BIT_CODE true
#define WALKS_JAVA true
/* A call pushes the return address, and a frame pointer leads to the caller's stack pointer. */
#define RETURN_ADDRESS_SIZE 8
#define CODE_ADDRESS_MASK (-1ULL)

static __always_inline bool follows_system_call(__u64 pc)
{
	__u16 instruction = 0;

	bpf_probe_read_user(&instruction, sizeof(instruction), (void *)(pc - sizeof(instruction)));
	return instruction == 0x050f; /* syscall */
}

/* By DWARF number. Returns a bit for each. */
static __always_inline __u32 load_registers(__u64 *to, const struct pt_regs *regs)
{
	to[0] = regs->ax;
	to[1] = regs->dx;
	to[2] = regs->cx;
	to[3] = regs->bx;
	to[4] = regs->si;
	to[5] = regs->di;
	to[6] = regs->bp;
	to[7] = regs->sp;
	to[8] = regs->r8;
	to[9] = regs->r9;
	to[10] = regs->r10;
	to[11] = regs->r11;
	to[12] = regs->r12;
	to[13] = regs->r13;
	to[14] = regs->r14;
	to[15] = regs->r15;
	return 0xffff;
}

/* From the struct sigcontext, in the signal frame at sp. Returns 0 if that cannot be read. */
static __always_inline __u32 load_interrupted_registers(__u64 *to, __u64 *pc, __u64 sp)
{
	struct {
		__u64 di, si, bp, bx, dx, ax, cx, sp, ip;
	} saved;
	const __u64 context = sp + 40, numbered_size = 8 * sizeof(__u64); /* r8 to r15 */

	if (bpf_probe_read_user(to + 8, numbered_size, (void *)context) ||
	    bpf_probe_read_user(&saved, sizeof(saved), (void *)(context + numbered_size)))
		return 0;
	to[0] = saved.ax;
	to[1] = saved.dx;
	to[2] = saved.cx;
	to[3] = saved.bx;
	to[4] = saved.si;
	to[5] = saved.di;
	to[6] = saved.bp;
	to[7] = saved.sp;
	*pc = saved.ip;
	return 0xffff;
}

#else

#define REGS_IP(regs) ((regs)->pc)
#define REGS_SP(regs) ((regs)->sp)
#define REGS_FP(from) ((from)->regs[29])
#define USER_REG_COUNT 33
#define PSR_MODE32_BIT 0x10
#define REGS_RESULT(from) ((from)->regs[0])
#define REGS_SYSCALL(regs) ((regs)->syscallno)
#define REGS_FIRST_ARGUMENT(from) ((from)->regs[0])
#define REGS_SECOND_ARGUMENT(from) ((from)->regs[1])
#define SYSCALL_FUTEX 98
#define THREAD_POINTER_LEAD 4096
#define TIF_32BIT 22

static __always_inline void store_arguments(__u64 to[6], const struct pt_regs *regs,
					    bool of_syscall)
{
#pragma unroll
	for (int i = 0; i < 6; i++)
		to[i] = regs->regs[i];
}

#define NATIVE_ABI HY_ABI_ARM64

static __always_inline void store_call_arguments(__u64 to[6], const struct pt_regs *regs,
						 bool is_32_bit)
{
	store_arguments(to, regs, true);
	to[0] = regs->orig_x0;
}

/* The result has yet to take the place of the first argument. */
static __always_inline bool is_inside_call(const struct pt_regs *regs)
{
	return regs->syscallno >= 0 && regs->regs[0] == regs->orig_x0;
}

static __always_inline __u64 return_address_at_entry(const struct pt_regs *regs)
{
	return regs->regs[30];
}

static __always_inline __u64 thread_pointer_of(struct task_struct *task)
{
	return task->thread.uw.tp_value;
}

static __always_inline bool in_32_bit_syscall(struct task_struct *task)
{
	return task->thread_info.flags >> TIF_32BIT & 1;
}

static __always_inline bool runs_32_bit_code(const struct pt_regs *regs)
{
	return regs->pstate & PSR_MODE32_BIT;
}

static __always_inline void store_user_regs(__u64 *to, const struct pt_regs *regs)
{
	*to++ = runs_32_bit_code(regs) ? PERF_SAMPLE_REGS_ABI_32 : PERF_SAMPLE_REGS_ABI_64;
	bpf_probe_read_kernel(to, USER_REG_COUNT * sizeof(__u64), regs);
}

#define UNWINDS_32_BIT_CODE false
#define WALKS_JAVA false
#define RETURN_ADDRESS_SIZE 0
/* Without the bits of pointer authentication. */
#define CODE_ADDRESS_MASK ((1ULL << 48) - 1)

static __always_inline bool follows_system_call(__u64 pc)
{
	__u32 instruction = 0;

	bpf_probe_read_user(&instruction, sizeof(instruction), (void *)(pc - sizeof(instruction)));
	return instruction == 0xd4000001; /* svc #0 */
}

static __always_inline __u32 load_registers(__u64 *to, const struct pt_regs *regs)
{
	bpf_probe_read_kernel(to, HY_UNWIND_REGISTERS * sizeof(__u64), regs);
	return -1U;
}

static __always_inline __u32 load_interrupted_registers(__u64 *to, __u64 *pc, __u64 sp)
{
	const __u64 saved = sp + 312, size = HY_UNWIND_REGISTERS * sizeof(__u64);

	if (bpf_probe_read_user(to, size, (void *)saved) ||
	    bpf_probe_read_user(pc, sizeof(*pc), (void *)(saved + size)))
		return 0;
	return -1U;
}

#endif
