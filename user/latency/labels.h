/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the labels in BPF's keys stand for: a stack, and what it tells of a wait for a lock. */
#pragma once

#include "analysis/fields/wait_place.h"
#include "analysis/machine/resolver.h"
#include "base/intern.h"
#include "base/u64map.h"

/* Its text is untrusted. */
struct label {
	const char *stack; /* names with a NUL after each, innermost first; an empty one ends it */
	const char *kernel_caller, *user_caller; /* outside the code of locks; may be NULL */
	const char *futex;			 /* the variable's name; may be NULL */
	const struct futex_kind *futex_kind;	 /* NULL if the stack does not tell */
	uint32_t pid;
};

/* Zero-initialized, it is empty. */
struct labels {
	struct label_generation {
		struct u64map by_number;
		struct arena memory;
		struct intern texts;
	} young, old;
};

void labels_deinit(struct labels *labels);

/* Takes a sample that BPF has sent for a label, with its stack. Returns 0 or -ENOMEM. */
int labels_add(struct labels *labels, struct resolver *resolver, struct trace_event *event);
/* NULL if its sample never came. Valid until labels_age(). */
const struct label *labels_find(const struct labels *labels, uint64_t number);

/* If there are many, forgets the older ones, and returns true: BPF then has to send all anew. */
bool labels_age(struct labels *labels);

/* With its last NUL. */
size_t label_stack_size(const char *stack);
