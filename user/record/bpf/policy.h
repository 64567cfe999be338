/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which of a reader's threads have rings, and how large. Used by that reader alone. */
#pragma once

#include "record/bpf/bridge.h"
#include "record/bpf/handover.h"
#include "record/engine/ring_budget.h"

enum ring_mode {
	RINGS_AUTO,
	RINGS_ALWAYS,
	RINGS_NEVER,
};

/* A thread is in at most one queue. Those that wait are in order of due_ns. */
enum policy_queue {
	QUEUE_READY,   /* gets a ring as soon as the budget allows */
	QUEUE_YOUNG,   /* has yet to live long enough */
	QUEUE_RESTING, /* is looked at again in a second */
	QUEUE_ACTIVE,  /* has a ring that is drained at every tick */
	QUEUE_LEAVING, /* has a ring that is about to be closed */
	QUEUE_COUNT,
};

struct policy {
	/* Set by the caller, before policy_init(). */
	enum ring_mode mode;
	struct handover handover;
	struct ring_budget *budget;
	struct bridge *bridge;
	int epoll_fd; /* rings are added to it, with their thread as data */
	/* Called after records were added to a thread's batch. */
	void (*drained)(struct policy *policy, struct thread *thread);

	struct thread_queue queues[QUEUE_COUNT];
	uint64_t youth_ns, last_birth_ns, last_death_ns;
	uint64_t recent_deaths; /* each within half a second of the one before */
	size_t threads, flooders, rings, rings_in_use, ring_bytes;
	bool is_starved, rings_take_hits;
};

void policy_init(struct policy *policy);

/* What happens to a thread. */
void policy_started(struct policy *policy, struct thread *thread, uint64_t now_ns);
void policy_ring_left(struct policy *policy, struct thread *thread);
void policy_ring_hung_up(struct policy *policy, struct thread *thread, uint64_t now_ns);
void policy_ring_stirred(struct policy *policy, struct thread *thread, uint64_t now_ns);
void policy_ended(struct policy *policy, struct thread *thread, uint64_t end_ns);

/* Opens and closes the rings that are due. Returns when to call it again, or UINT64_MAX. */
uint64_t policy_run(struct policy *policy, uint64_t now_ns);

/* Drains the active rings up to now_ns, and reconsiders their threads. */
void policy_tick(struct policy *policy, uint64_t now_ns);

/*
 * For a snapshot, of a thread whose ring overwrites: the bridge takes over, and HANDOVER_GRACE_NS
 * later the ring is paused, copied, and takes over again.
 */
void policy_begin_harvest(struct policy *policy, struct thread *thread);
void policy_harvest(struct policy *policy, struct thread *thread, uint64_t now_ns);
