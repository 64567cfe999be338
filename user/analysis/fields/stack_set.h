/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Keeps one copy of each distinct list of functions. Zero-initialized, it is empty. */
#pragma once

#include "analysis/machine/event.h"
#include "base/buf.h"
#include "base/intern.h"

/* Lives as long as its set, in which equal stacks have equal addresses. */
struct function_stack {
	size_t depth;
	const struct function *functions[]; /* innermost first */
};

struct stack_set {
	struct intern stacks;
	struct buf scratch;
};

void stack_set_deinit(struct stack_set *set);

/* NULL when out of memory. */
const struct function_stack *stack_set_add(struct stack_set *set, const struct stack_entry *entries,
					   size_t depth);

/* By their names, so that equal weights come out in the same order each time. */
int function_stack_compare(const struct function_stack *a, const struct function_stack *b);
