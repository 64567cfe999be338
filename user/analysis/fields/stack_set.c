// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/fields/stack_set.h"

#include <string.h>

void stack_set_deinit(struct stack_set *set)
{
	intern_deinit(&set->stacks);
	buf_deinit(&set->scratch);
}

const struct function_stack *stack_set_add(struct stack_set *set, const struct stack_entry *entries,
					   size_t depth)
{
	size_t size = sizeof(struct function_stack) + depth * sizeof(struct function *);
	struct function_stack *stack = buf_reserve(&set->scratch, size);
	struct intern_entry *entry;

	if (!stack)
		return NULL;
	stack->depth = depth;
	for (size_t i = 0; i < depth; i++)
		stack->functions[i] = entries[i].frame->function;
	entry = intern_add(&set->stacks, stack, size);
	return entry ? intern_key(&set->stacks, entry) : NULL;
}

int function_stack_compare(const struct function_stack *a, const struct function_stack *b)
{
	int order = 0;

	for (size_t i = 0; !order && i < MIN(a->depth, b->depth); i++)
		order = strcmp(a->functions[i]->name, b->functions[i]->name);
	return order ?: COMPARE(a->depth, b->depth);
}
