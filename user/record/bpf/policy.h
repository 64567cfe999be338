/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which of a reader's threads have rings, and how large. Used by that reader alone. */
#pragma once

#include "record/bpf/opener.h"

/* A thread is in at most one queue. Those that wait are in order of due_ns. */
enum policy_queue {
	QUEUE_READY,   /* gets a ring as soon as the budget allows */
	QUEUE_YOUNG,   /* has yet to live long enough */
	QUEUE_RESTING, /* is looked at again in a second */
	QUEUE_ACTIVE,  /* has a ring that is drained at every tick */
	QUEUE_LEAVING, /* has a ring that is about to be closed */
	QUEUE_COUNT,
};

struct policy;

/* Moves the samples from before until_ns from the thread's ring to its batch. */
typedef void policy_drain(struct policy *policy, struct bpf_thread *thread, uint64_t until_ns);

struct policy {
	struct shared *shared;
	policy_drain *drain;
	struct opener *opener;
	struct bpf_thread_queue queues[QUEUE_COUNT];
	uint64_t youth_ns, last_birth_ns, last_death_ns;
	uint64_t recent_deaths; /* each within half a second of the one before */
	size_t threads, rings, rings_in_use, rings_awaited, ring_bytes;
	bool is_starved, timers_running;
};

int policy_init(struct policy *policy, struct shared *shared, unsigned int reader, int epoll_fd,
		policy_drain *drain);
/* After every thread has ended. */
void policy_deinit(struct policy *policy);

/* What happens to a thread. */
void policy_started(struct policy *policy, struct bpf_thread *thread, uint64_t now_ns);
void policy_ring_hung_up(struct policy *policy, struct bpf_thread *thread, uint64_t now_ns);
void policy_ring_stirred(struct policy *policy, struct bpf_thread *thread, uint64_t now_ns);
/* Its ring was found to hold this many bytes. */
void policy_ring_filled(struct policy *policy, struct bpf_thread *thread, size_t fill);
void policy_ended(struct policy *policy, struct bpf_thread *thread, uint64_t end_ns);

/* Gives the threads the rings that have been opened for them. */
void policy_take_rings(struct policy *policy, uint64_t now_ns);

/* Has the rings that are due opened and closed. Returns when to call it again, or UINT64_MAX. */
uint64_t policy_run(struct policy *policy, uint64_t now_ns);

/* Drains the active rings up to now_ns, and reconsiders their threads. */
void policy_tick(struct policy *policy, uint64_t now_ns);
