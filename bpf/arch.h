/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Registers, by architecture. */
#pragma once

#include "vmlinux.h"

#include <bpf/bpf_helpers.h>

#if defined(__TARGET_ARCH_x86)

#define REGS_IP(regs) ((regs)->ip)
#define REGS_SP(regs) ((regs)->sp)
#define USER_REG_COUNT 20
#define USER32_CS 0x23
#define REGS_RESULT(regs) ((regs)->ax)
#define REGS_SYSCALL(regs) ((regs)->orig_ax)
#define TS_COMPAT 2
#define CALL_PUSHES_RETURN_ADDRESS true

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

/* Writes the ABI and then the registers, in perf's order. */
static __always_inline void store_user_regs(__u64 *to, const struct pt_regs *regs)
{
	*to++ = (__u16)regs->cs == USER32_CS ? PERF_SAMPLE_REGS_ABI_32 : PERF_SAMPLE_REGS_ABI_64;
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

#else

#define REGS_IP(regs) ((regs)->pc)
#define REGS_SP(regs) ((regs)->sp)
#define USER_REG_COUNT 33
#define PSR_MODE32_BIT 0x10
#define REGS_RESULT(from) ((from)->regs[0])
#define REGS_SYSCALL(regs) ((regs)->syscallno)
#define TIF_32BIT 22
#define CALL_PUSHES_RETURN_ADDRESS false

static __always_inline void store_arguments(__u64 to[6], const struct pt_regs *regs,
					    bool of_syscall)
{
#pragma unroll
	for (int i = 0; i < 6; i++)
		to[i] = regs->regs[i];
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

static __always_inline void store_user_regs(__u64 *to, const struct pt_regs *regs)
{
	*to++ = regs->pstate & PSR_MODE32_BIT ? PERF_SAMPLE_REGS_ABI_32 : PERF_SAMPLE_REGS_ABI_64;
	bpf_probe_read_kernel(to, USER_REG_COUNT * sizeof(__u64), regs);
}

#endif
