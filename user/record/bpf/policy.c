// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/bpf/policy.h"

#include <sys/epoll.h>

#include "base/clock.h"

#define YOUTH_NS (10 * NS_PER_MS)
#define YOUTH_PERIODS 20
#define REST_NS NS_PER_SEC
/* A ring's events are taken off the CPU and put back at every switch; the bridge's are not. */
#define MANY_SWITCHES_PER_SEC 2000
#define FEW_SWITCHES_PER_SEC 500
/*
 * On a ring a hit pays for perf's sample as well as for BPF, which is twice the bridge's price. But
 * the threads on a bridge take turns at one lock, so only a few may flood it.
 */
#define MANY_HITS_PER_SEC 100000
#define FEW_HITS_PER_SEC 25000
#define SHORTEST_FLOOD 65536
#define MOST_FLOODERS 2
/*
 * While threads come and go the per-CPU timers have to run, and a thread's own would double its
 * interrupts. So in such churn a thread must live a second longer to get one.
 */
#define CHURN_DEATHS 8
#define GROWTH 8
/* A first ring holds what the thread gave the bridge in this long. */
#define RING_HOLDS_NS (20 * NS_PER_MS)
#define OPENS_PER_RUN 16
#define LEAVING_POLL_NS NS_PER_MS

void policy_init(struct policy *policy)
{
	const struct event_list *events = policy->handover.events;

	handover_init(&policy->handover);
	for (int i = 0; i < QUEUE_COUNT; i++)
		TAILQ_INIT(&policy->queues[i]);
	if (!events->ring_event_count)
		policy->mode = RINGS_NEVER;
	policy->youth_ns = YOUTH_NS;
	vec_for_each(event, &events->events) {
		policy->youth_ns = MAX(policy->youth_ns, YOUTH_PERIODS * event_period_ns(event));
		policy->rings_take_hits |=
			event->class != EVENT_SAMPLED && event->bpf.ring_index != HY_NO_RING;
	}
	policy->last_birth_ns = clock_now_ns();
	policy->handover.timers_running = true;
	bridge_hold_timers(policy->bridge);
}

static bool prefers_bridge(const struct thread *thread)
{
	return thread->switches_often || thread->floods;
}

static void dequeue(struct thread *thread)
{
	if (thread->queue)
		TAILQ_REMOVE(thread->queue, thread, queued);
	thread->queue = NULL;
}

static void enqueue(struct policy *policy, struct thread *thread, enum policy_queue queue)
{
	dequeue(thread);
	thread->queue = &policy->queues[queue];
	TAILQ_INSERT_TAIL(thread->queue, thread, queued);
}

static uint64_t wait_ns(const struct policy *policy, enum policy_queue queue)
{
	if (queue == QUEUE_YOUNG)
		return policy->youth_ns;
	return queue == QUEUE_RESTING ? REST_NS : 0;
}

static void wait_in(struct policy *policy, struct thread *thread, enum policy_queue queue,
		    uint64_t now_ns)
{
	enqueue(policy, thread, queue);
	thread->due_ns = now_ns + wait_ns(policy, queue);
	thread->bridged_bytes = 0;
	thread->switches_before = thread->switches;
}

static void set_timers(struct policy *policy, bool running)
{
	if (running == policy->handover.timers_running)
		return;
	policy->handover.timers_running = running;
	if (running)
		bridge_hold_timers(policy->bridge);
	else
		bridge_release_timers(policy->bridge);
}

void policy_started(struct policy *policy, struct thread *thread, uint64_t now_ns)
{
	policy->threads++;
	policy->last_birth_ns = now_ns;
	set_timers(policy, true);
	if (policy->mode == RINGS_NEVER)
		return;
	if (policy->mode == RINGS_ALWAYS || thread->stream.row.flags & THREAD_ROW_PREEXISTING)
		wait_in(policy, thread, QUEUE_READY, now_ns);
	else
		wait_in(policy, thread, QUEUE_YOUNG, thread->stream.row.start_ns);
}

static void leave(struct policy *policy, struct thread *thread, uint64_t time_ns)
{
	if (thread->queue == &policy->queues[QUEUE_LEAVING])
		return;
	set_timers(policy, true);
	handover_leave(thread, time_ns);
	policy->rings_in_use--;
	enqueue(policy, thread, QUEUE_LEAVING);
}

void policy_ring_left(struct policy *policy, struct thread *thread)
{
	uint64_t left_ns = thread->ring ? SHARED_LOAD(thread->ring->slot->left_ns) : 0;

	/* Otherwise the notice is about an earlier ring. */
	if (left_ns)
		leave(policy, thread, left_ns);
}

/* A batch holds the samples of one path only, so that a snapshot can tell which. */
static void harvest(struct policy *policy, struct thread *thread)
{
	policy->drained(policy, thread);
	handover_harvest(&policy->handover, thread);
	policy->drained(policy, thread);
}

static void release_ring(struct policy *policy, struct thread *thread)
{
	size_t size = thread->ring->ring.size;

	epoll_ctl(policy->epoll_fd, EPOLL_CTL_DEL, thread->ring->events[0].fd, NULL);
	if (policy->handover.overwrites)
		harvest(policy, thread);
	handover_close(&policy->handover, thread);
	ring_budget_give_back(policy->budget, size);
	policy->rings--;
	policy->ring_bytes -= size;
	policy->is_starved = false;
	dequeue(thread);
}

/* Closes the ring of a thread that lives on, and decides when it gets the next. */
static void retire_ring(struct policy *policy, struct thread *thread, uint64_t now_ns)
{
	uint8_t reason = SHARED_LOAD(thread->ring->slot->leave_reason);
	size_t size = thread->ring->ring.size;
	bool can_grow = size < policy->budget->largest && size >= thread->ring_size;
	enum policy_queue next = QUEUE_READY;

	if (reason == HY_LEAVE_FULL || thread->ring->overflows)
		thread->ring_size = size * GROWTH;
	/* After a trigger, a new ring that wraps would push that hit out of the snapshot. */
	if (prefers_bridge(thread) || reason == HY_LEAVE_TRIGGER)
		next = QUEUE_RESTING;
	else if ((reason == HY_LEAVE_FULL && !can_grow) ||
		 (reason == HY_LEAVE_EXEC && policy->mode == RINGS_AUTO))
		next = QUEUE_YOUNG;
	release_ring(policy, thread);
	policy->drained(policy, thread);
	if (reason != HY_LEAVE_END)
		wait_in(policy, thread, next, now_ns);
}

void policy_ring_hung_up(struct policy *policy, struct thread *thread, uint64_t now_ns)
{
	leave(policy, thread, now_ns);
	retire_ring(policy, thread, now_ns);
}

void policy_ring_stirred(struct policy *policy, struct thread *thread, uint64_t now_ns)
{
	if (!thread->ring || thread->queue)
		return;
	thread->due_ns = now_ns;
	enqueue(policy, thread, QUEUE_ACTIVE);
}

void policy_ended(struct policy *policy, struct thread *thread, uint64_t end_ns)
{
	if (thread->ring) {
		/*
		 * This also disowns a ring that was opened too late, on a stranger with the same
		 * tid.
		 */
		handover_leave(thread, end_ns);
		policy->rings_in_use -= thread->queue != &policy->queues[QUEUE_LEAVING];
		release_ring(policy, thread);
	}
	dequeue(thread);
	policy->threads--;
	policy->flooders -= thread->floods;
	policy->recent_deaths =
		end_ns < policy->last_death_ns + REST_NS / 2 ? policy->recent_deaths + 1 : 1;
	policy->last_death_ns = MAX(policy->last_death_ns, end_ns);
}

static bool switches_often(const struct thread *thread, uint64_t now_ns)
{
	uint64_t limit = thread->switches_often ? FEW_SWITCHES_PER_SEC : MANY_SWITCHES_PER_SEC;
	uint32_t switches = thread->switches.count - thread->switches_before.count;
	uint64_t elapsed_us = (now_ns - MIN(now_ns, thread->switches_before.time_ns)) / NS_PER_US;

	return switches > limit * MAX(elapsed_us, YOUTH_NS / NS_PER_US) / (NS_PER_SEC / NS_PER_US);
}

static bool floods(const struct policy *policy, const struct thread *thread, uint64_t now_ns)
{
	uint64_t limit = thread->floods ? FEW_HITS_PER_SEC : MANY_HITS_PER_SEC;
	uint64_t elapsed_ms = MAX(now_ns - thread->hits_before_ns, YOUTH_NS) / NS_PER_MS;

	/* Whoever chose the rings' size wants their room. */
	if (policy->handover.overwrites || policy->budget->smallest == policy->budget->largest)
		return false;
	return thread->hits >= SHORTEST_FLOOD &&
	       (thread->floods || policy->flooders < MOST_FLOODERS) &&
	       thread->hits - thread->hits_before > limit * elapsed_ms / (NS_PER_SEC / NS_PER_MS);
}

/* Whether, since it was last judged, the thread has been busy in a way that makes a ring dear. */
static void judge(struct policy *policy, struct thread *thread, uint64_t now_ns)
{
	bool was_flooding = thread->floods;

	if (policy->mode != RINGS_AUTO)
		return;
	thread->switches_often = switches_often(thread, now_ns);
	thread->floods = floods(policy, thread, now_ns);
	policy->flooders += thread->floods - was_flooding;
	thread->hits_before = thread->hits;
	thread->hits_before_ns = now_ns;
}

static bool waits_out_churn(const struct policy *policy, enum policy_queue queue, uint64_t now_ns)
{
	return queue == QUEUE_YOUNG && policy->mode == RINGS_AUTO && !policy->rings_take_hits &&
	       policy->recent_deaths >= CHURN_DEATHS &&
	       now_ns < policy->last_death_ns + REST_NS / 2;
}

/* Returns when the queue's next thread is due. */
static uint64_t promote_due(struct policy *policy, enum policy_queue queue, uint64_t now_ns)
{
	struct thread *thread;

	while ((thread = TAILQ_FIRST(&policy->queues[queue])) && thread->due_ns <= now_ns) {
		uint64_t waited_ns = now_ns - thread->due_ns + wait_ns(policy, queue);

		judge(policy, thread, now_ns);
		thread->ring_size =
			MAX(thread->ring_size, thread->bridged_bytes * RING_HOLDS_NS / waited_ns);
		wait_in(policy, thread,
			prefers_bridge(thread) || waits_out_churn(policy, queue, now_ns)
				? QUEUE_RESTING
				: QUEUE_READY,
			now_ns);
	}
	return thread ? thread->due_ns : UINT64_MAX;
}

static int open_ring(struct policy *policy, struct thread *thread, size_t size, uint64_t now_ns)
{
	int ret = handover_open(&policy->handover, thread, size);

	if (ret) {
		ring_budget_give_back(policy->budget, size);
		return ret;
	}
	policy->rings++;
	policy->ring_bytes += size;
	policy->rings_in_use++;
	wait_in(policy, thread, QUEUE_ACTIVE, now_ns);
	/*
	 * Without wake-ups the ring is still drained at every tick, and BPF keeps it from
	 * overflowing.
	 */
	epoll_ctl(policy->epoll_fd, EPOLL_CTL_ADD, thread->ring->events[0].fd,
		  &(struct epoll_event){ .events = policy->handover.overwrites ? 0 : EPOLLIN,
					 .data.ptr = thread });
	return 0;
}

static void give_ring(struct policy *policy, struct thread *thread, uint64_t now_ns)
{
	size_t size = ring_budget_take(policy->budget,
				       policy->handover.overwrites ? SIZE_MAX : thread->ring_size);
	int ret = size ? open_ring(policy, thread, size, now_ns) : 0;
	char reason[64];

	policy->is_starved = !size;
	if (!ret || ring_budget_refused(policy->budget, size, ret))
		return;
	if (ret == -ENOSPC) {
		wait_in(policy, thread, QUEUE_RESTING, now_ns);
		return;
	}
	dequeue(thread);
	if (ret != -ESRCH)
		notes_add(policy->handover.notes,
			  "cannot open a ring for thread %u, which stays on the bridge: %s",
			  thread->stream.row.tid, strerror_r(-ret, reason, sizeof(reason)));
}

static void close_settled(struct policy *policy, uint64_t now_ns)
{
	struct thread *next;

	for (struct thread *thread = TAILQ_FIRST(&policy->queues[QUEUE_LEAVING]); thread;
	     thread = next) {
		next = TAILQ_NEXT(thread, queued);
		handover_drain(&policy->handover, thread, now_ns);
		policy->drained(policy, thread);
		if (handover_is_settled(&policy->handover, thread, now_ns))
			retire_ring(policy, thread, now_ns);
	}
}

uint64_t policy_run(struct policy *policy, uint64_t now_ns)
{
	struct thread_queue *ready = &policy->queues[QUEUE_READY];
	bool paused = SHARED_LOAD(policy->handover.programs->control->paused_ns);
	uint64_t young_ns, resting_ns;

	close_settled(policy, now_ns);
	young_ns = promote_due(policy, QUEUE_YOUNG, now_ns);
	resting_ns = promote_due(policy, QUEUE_RESTING, now_ns);
	for (int i = 0; i < OPENS_PER_RUN && !paused && !policy->is_starved && !TAILQ_EMPTY(ready);
	     i++)
		give_ring(policy, TAILQ_FIRST(ready), now_ns);
	if (!paused && !policy->is_starved && !TAILQ_EMPTY(ready))
		return now_ns;
	if (!TAILQ_EMPTY(&policy->queues[QUEUE_LEAVING]))
		return now_ns + LEAVING_POLL_NS;
	return MIN(young_ns, resting_ns);
}

/*
 * A ring that stays empty leaves the active queue, so that idle threads cost nothing at a tick. BPF
 * sends a STIR once the thread runs. The flag goes up one tick ahead, since the thread may have
 * been switched in just before.
 */
static void park_if_idle(struct policy *policy, struct thread *thread, bool has_run,
			 uint64_t now_ns)
{
	struct thread_ring *ring = thread->ring;

	if (has_run ||
	    now_ns < MAX(ring->last_data_ns, thread->due_ns) + MAX(REST_NS, policy->youth_ns)) {
		if (SHARED_LOAD(ring->slot->parked))
			SHARED_STORE(ring->slot->parked, 0);
	} else if (ring->ring.size > policy->budget->smallest && !policy->handover.overwrites) {
		thread->ring_size = 0;
		leave(policy, thread, now_ns);
	} else if (SHARED_LOAD(ring->slot->parked)) {
		dequeue(thread);
	} else {
		SHARED_STORE(ring->slot->parked, 1);
	}
}

static void review(struct policy *policy, struct thread *thread, uint64_t now_ns)
{
	uint64_t paused_ns = SHARED_LOAD(policy->handover.programs->control->paused_ns);
	const struct thread_ring *ring = thread->ring;
	bool has_run;

	thread->switches = (struct switch_count){ SHARED_LOAD(ring->slot->switches), now_ns };
	has_run = thread->switches.count != thread->switches_before.count;
	judge(policy, thread, now_ns);
	thread->switches_before = thread->switches;
	if (paused_ns || prefers_bridge(thread) || SHARED_LOAD(ring->slot->left_ns) ||
	    (ring->overflows && ring->ring.size < policy->budget->largest))
		leave(policy, thread, paused_ns ?: clock_now_ns());
	else
		park_if_idle(policy, thread, has_run, now_ns);
}

void policy_tick(struct policy *policy, uint64_t now_ns)
{
	struct thread *next;

	for (struct thread *thread = TAILQ_FIRST(&policy->queues[QUEUE_ACTIVE]); thread;
	     thread = next) {
		next = TAILQ_NEXT(thread, queued);
		handover_drain(&policy->handover, thread, now_ns);
		policy->drained(policy, thread);
		review(policy, thread, now_ns);
	}
	/* Another reader may have made room. */
	policy->is_starved = false;
	set_timers(policy, !SHARED_LOAD(policy->handover.programs->control->paused_ns) &&
				   (policy->threads > policy->rings_in_use ||
				    now_ns < policy->last_birth_ns + REST_NS));
}

void policy_begin_harvest(struct policy *policy, struct thread *thread)
{
	set_timers(policy, true);
	handover_leave(thread, clock_now_ns());
}

void policy_harvest(struct policy *policy, struct thread *thread, uint64_t now_ns)
{
	if (thread->queue == &policy->queues[QUEUE_LEAVING] ||
	    SHARED_LOAD(thread->ring->slot->leave_reason) != HY_LEAVE_ASKED ||
	    SHARED_LOAD(policy->handover.programs->control->paused_ns)) {
		policy_ring_hung_up(policy, thread, now_ns);
		return;
	}
	harvest(policy, thread);
	if (handover_resume(&policy->handover, thread))
		policy_ring_hung_up(policy, thread, now_ns);
	else
		policy_ring_stirred(policy, thread, now_ns);
}
