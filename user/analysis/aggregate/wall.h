/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where wall-clock time went: running, runnable or blocked, by thread and by stack. */
#pragma once

#include "analysis/aggregate/wall_ledger.h"
#include "analysis/stream/analysis.h"
#include "analysis/fields/tracepoint.h"

struct wall_times {
	uint64_t running_ns, runnable_ns, blocked_ns;
	uint64_t throttled_ns; /* of the runnable time */
};

static inline uint64_t wall_times_sum(struct wall_times times)
{
	return times.running_ns + times.runnable_ns + times.blocked_ns;
}

struct wall_thread {
	uint32_t pid, tid;
	char comm[COMM_SIZE]; /* its last name; untrusted */
	uint64_t start_ns;
	uint64_t life_ns; /* within the selected time, less pauses; 0 if it is unknown */
	uint64_t switches;
	bool is_exact; /* running_ns is the kernel's count, not an estimate from samples */
	bool is_selected, is_preexisting;
	bool is_idle;	  /* it hardly ran, and otherwise only waited for work */
	uint64_t idle_ns; /* of its waits */
	struct wall_times times;
	struct wall_ledger ledger;
	struct wall_remainder unaccounted;
};

/* One thread, or several of one name. */
struct wall_party {
	uint32_t pid, tid; /* of the first */
	bool is_several;
	uint64_t count; /* of samples, intervals or wake-ups */
};

struct wall_waker {
	struct wall_party party; /* without ids for an interrupt */
	uint64_t blocked_ns;	 /* that it ended */
	struct wall_waker *next; /* heaviest first */
	struct wall_waker_key {
		struct wall_stack *wakee;
		const struct function_stack *stack;
		char comm[COMM_SIZE];
		uint32_t kind, in_target; /* enum waker_kind, and a bool */
	} key;
};

enum wall_state {
	WALL_RUNNING,
	WALL_PREEMPTED,
	WALL_THROTTLED,
	WALL_RUNNABLE, /* without having been seen to leave a CPU */
	WALL_BLOCKED,  /* and then runnable, until it got a CPU */
	WALL_SHORT,    /* sums of intervals under --off-cpu-min, without a stack */
};

struct wall_stack {
	struct wall_party party;
	struct wall_times times;
	uint64_t inherited; /* intervals that had begun before the recording */
	uint64_t unended;   /* intervals that lasted to the end of the recording */
	bool waits_for_gil, waits_for_lock;
	bool is_in_futex, is_in_poll, is_in_io;
	bool is_idle; /* all threads that have it are */
	struct wall_waker *wakers;
	struct wall_stack_key {
		const struct function_stack *stack;
		char comm[COMM_SIZE];
		uint64_t state; /* enum wall_state */
	} key;
};

/* Zero-initialized, it is empty. */
struct wall {
	VEC(struct wall_thread *) threads; /* the selected ones, busiest first */
	VEC(struct wall_stack *) stacks;   /* heaviest first */
	struct wall_times all;		   /* of the threads */
	uint64_t life_ns;
	uint64_t gil_ns; /* of their time off the CPU */
	size_t idle_threads,
		idle_stacks; /* they come last; there are none unless some thread is busy */
	struct arena thread_memory;
	struct intern stack_memory, waker_memory;
	struct stack_set function_stacks;
	struct wall_remainder unaccounted; /* of all threads */
	struct tracepoints *tracepoints;   /* owns the wakers' stacks */
};

/* What shares are of. */
static inline uint64_t wall_total_ns(const struct wall *wall)
{
	return wall_times_sum(wall->all) + wall->unaccounted.ns;
}

bool wall_is_recorded(const struct analysis *analysis);

/*
 * Reads the whole recording. The selection picks threads, by their last names, and a time, to
 * which intervals are clipped; its events do not count. Warns if waits are missing.
 * Deinitialize out whatever the result.
 */
int wall_build(struct analysis *analysis, const struct resolver_opts *resolve, struct wall *out,
	       struct error *err);
void wall_deinit(struct wall *wall);

/* Only that warning, for other views. Does nothing unless off-CPU intervals are selected. */
int wall_check(struct analysis *analysis, struct error *err);

static inline const char *wall_state_name(enum wall_state state)
{
	static const char *const names[] = { "running",	 "preempted", "throttled",
					     "runnable", "blocked",   "short waits" };

	return names[state];
}
