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

static __always_inline void store_user_regs(__u64 *to, const struct pt_regs *regs)
{
	*to++ = regs->pstate & PSR_MODE32_BIT ? PERF_SAMPLE_REGS_ABI_32 : PERF_SAMPLE_REGS_ABI_64;
	bpf_probe_read_kernel(to, USER_REG_COUNT * sizeof(__u64), regs);
}

#endif
