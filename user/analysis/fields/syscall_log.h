/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The tracepoints of system calls, with each exit joined to its entry. Records go in by time. */
#pragma once

#include "analysis/fields/call_log.h"
#include "analysis/fields/field.h"
#include "analysis/machine/resolver.h"

/* One end of a call. Valid until its log is used again. */
struct syscall_end {
	const char *name; /* as in the manual; NULL if only the number is known; untrusted */
	int64_t number;	  /* -1 if it is unknown */
	bool is_exit;
	/* With its time and fields; for an exit, NULL unless that was recorded too. */
	const struct decoded_record *entry;
	const struct tep_format_field *raw_arguments; /* in entry, for raw_syscalls; else NULL */
	int64_t result;				      /* of an exit */
	struct logged_call *decoded; /* under --syscalls, in the place of entry; else NULL */
};

/* Zero-initialized, it is empty. */
struct syscall_log {
	VEC(struct syscall_event) events; /* by attr_entry.index */
	struct u64map open_calls;
	bool has_exits, has_decoded;
	struct call_log decoded;
	struct call_news news; /* of the last event */
};

void syscall_log_deinit(struct syscall_log *log);

/* For every event in turn. Borrows format, which may be NULL. Returns 0 or -ENOMEM. */
int syscall_log_add_event(struct syscall_log *log, const struct tep_event *format);

/* Takes events of any kind. Returns 1 if it is one end of a call, 0 if not, or -ENOMEM. */
int syscall_log_note(struct syscall_log *log, struct resolver *resolver,
		     const struct trace_event *event, struct syscall_end *out);
