/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the stack of a wait tells: what kind of thing it is for, and which function asked for it. */
#pragma once

#include "analysis/machine/event.h"

struct futex_kind {
	const char *name;
	bool is_lock; /* unlike a condition or a join, which as a rule mean an idle thread */
};

/* For a stack that waits on a futex. NULL if its functions do not tell. */
const struct futex_kind *wait_futex_kind(const struct stack_entry *stack, size_t depth);

/*
 * The index of the innermost function that is the program's own, and not the kernel's, the C
 * library's or a lock's; of Python or Java, if there is any. If there is none, the best that there
 * is.
 */
size_t wait_asker(const struct stack_entry *stack, size_t depth);

/* Whether every wait, wake-up or system call goes through it, so that it says nothing. */
bool wait_is_kernel_plumbing(const struct function *function);

/* Whether any of the stack's kernel functions matches one of the globs, which end with NULL. */
bool wait_passes_through(const struct stack_entry *stack, size_t depth, const char *const *globs);
