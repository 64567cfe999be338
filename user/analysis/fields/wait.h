/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Off-CPU intervals, each joined to the wake-up that ended it. Records go in by time. */
#pragma once

#include "analysis/fields/field.h"
#include "analysis/machine/resolver.h"
#include "analysis/fields/stack_set.h"

enum waker_kind {
	WAKER_TASK,
	WAKER_INTERRUPT, /* it has no ids and no name */
	WAKER_UNSURE,	 /* this task, or an interrupt of it: its kernel stack has no names */
};

struct wake {
	uint64_t time;
	uint32_t wakee_tid;
	enum waker_kind kind;
	uint32_t pid, tid;
	bool in_target;
	char comm[COMM_SIZE];		    /* padded with zeros; untrusted */
	const struct function_stack *stack; /* an interrupt's ends at its entry */
};

struct wait {
	uint64_t blocked_ns, runnable_ns; /* in this order, up to the sample's time */
	bool is_split;			  /* false for perf's samples, which count all as blocked */
	bool is_stackless;		  /* such as a new thread's wait for its first turn */
	bool is_preempted, is_summed, is_unended;
	bool is_throttled; /* its runnable part was spent waiting for its cgroup's CPU quota */
	const struct wake *wake; /* may be NULL; valid until the log is used again */
};

/* Zero-initialized, it is empty. */
struct wake_log {
	const struct attr_entry *event; /* NULL if the recording has no wakers */
	const struct tep_format_field *wakee_tid, *pid, *tid, *in_target, *comm;
	struct u64map latest; /* by wakee */
	struct stack_set stacks;
	bool drops_stacks; /* for a live stream, whose functions do not last: each stack is empty */
};

void wake_log_deinit(struct wake_log *log);

bool event_is_waker(const struct attr_entry *event);

/* For every event. Borrows both; format may be NULL. */
void wake_log_add_event(struct wake_log *log, const struct attr_entry *event,
			const struct tep_event *format);

/*
 * Takes events of any kind. *out is NULL unless it is a wake-up, whose stack is then resolved.
 * Returns 0 or -ENOMEM.
 */
int wake_log_note(struct wake_log *log, struct resolver *resolver, struct trace_event *event,
		  const struct wake **out);

/* record is a sample of an off-CPU event. */
struct wait wake_log_wait(const struct wake_log *log, const struct decoded_record *record);

static inline const char *waker_kind_name(enum waker_kind kind)
{
	static const char *const names[] = { "task", "interrupt", "task or interrupt" };

	return names[kind];
}
