/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Leaving a frame in which Go's runtime has switched stacks. Only x86-64 tables have such rules. */
#pragma once

#include "walk.h"

/* 0 if it cannot be read. */
static __always_inline __u64 go_word(__u64 address)
{
	__u64 word;

	bpf_probe_read_user(&word, sizeof(word), (void *)address);
	return word;
}

/* Returns 0, or how the stack ends. */
GLOBAL int leave_go_switch(struct walk *walk)
{
	struct hy_go_switch rule;
	__u64 sp, g, m, pc_at;

	if (!can_find_mappings() || !walk)
		return HY_STACK_ASTRAY;
	__builtin_memcpy(&rule, &walk->rule, sizeof(rule));
	sp = walk->registers[HY_REGISTER_SP];
	if (rule.way == HY_GO_BY_DEPTH) {
		g = go_word(sp + rule.g_at);
		sp = go_word(sp + rule.depth_at);
		if (g)
			sp = go_word(g + HY_GO_STACK_END) - sp;
	} else {
		g = go_word(thread_pointer_of(bpf_get_current_task_btf()) + rule.current_at);
		m = go_word(g + HY_GO_M);
		g = go_word(m + rule.curg_at);
		if (m && !g && rule.way == HY_GO_BY_SAVED_CALLER)
			return HY_STACK_WHOLE;
		sp = go_word(g + HY_GO_SAVED_SP);
	}
	if (rule.way == HY_GO_BY_SAVED_CALLER) {
		pc_at = g + HY_GO_SAVED_PC;
	} else {
		pc_at = sp + rule.frame_size;
		sp = pc_at + sizeof(__u64);
	}
	walk->pc = go_word(pc_at);
	walk->registers[HY_REGISTER_SP] = sp;
	walk->known = BIT(HY_REGISTER_SP);
	walk->is_return = true;
	return walk->pc ? 0 : HY_STACK_UNREADABLE;
}
