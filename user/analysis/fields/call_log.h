/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The events of `--syscalls`, with each exit joined to its entry. Records go in by time. */
#pragma once

#include "analysis/machine/resolver.h"
#include "base/buf.h"
#include "base/u64map.h"
#include "calls/call.h"

/* A thread's latest call. */
struct logged_call {
	struct call call;
	struct buf entry; /* the raw record, which call borrows */
	const struct attr_entry *event;
	uint32_t pid, tid, cpu;
	char comm[COMM_SIZE];
	bool is_open;
	/* For the log's user. An entry clears them. */
	bool is_shown;
	size_t shown_args;
	struct buf stack;
};

enum call_news_kind {
	CALL_NEWS_NONE,
	CALL_NEWS_ENTRY,
	CALL_NEWS_EXIT, /* the call may lack its entry */
	CALL_NEWS_SIGNAL,
	CALL_NEWS_END,
};

/* Valid until the log is used again. */
struct call_news {
	enum call_news_kind kind;
	struct logged_call *logged;
	/* An earlier call of this thread, which this event shows will never have its exit. */
	struct logged_call *abandoned;
	struct hy_signal_record signal;
	int wait_status;
};

/* Zero-initialized, it is empty. */
struct call_log {
	struct u64map by_tid;
	struct logged_call *spare; /* the one that was last abandoned */
};

void call_log_deinit(struct call_log *log);

/* Which of the events of `--syscalls` it is; HY_CALL_EVENTS if none. */
enum hy_call_event call_event_of(const struct attr_entry *event);

/* Takes events of any kind. Returns 0 or -ENOMEM. */
int call_log_note(struct call_log *log, const struct trace_event *event, struct call_news *out);

/*
 * Visits the calls that have been open for a while by then and are not yet shown, oldest first.
 * Returns 0, -ENOMEM or the first failure of visit().
 */
int call_log_visit_blocked(struct call_log *log, uint64_t now_ns,
			   int (*visit)(void *context, struct logged_call *logged), void *context);

/* Whether the time from its start to its exit is the whole call's. */
static inline bool call_is_timed(const struct call *call, uint64_t exit_ns)
{
	return call->has_exit && !(call->flags & HY_CALL_UNTIMED) && exit_ns >= call->start_ns;
}
