// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/bpf/policy.h"

#include "base/clock.h"

#define YOUTH_NS (10 * NS_PER_MS)
#define YOUTH_PERIODS 20
#define REST_NS NS_PER_SEC
/* A ring's events are taken off the CPU and put back at every switch. */
#define MANY_SWITCHES_PER_SEC 2000
#define FEW_SWITCHES_PER_SEC 500
/*
 * While threads come and go the per-CPU timers have to run, and a thread's own would double its
 * interrupts. So in such churn a thread must live a second longer to get one.
 */
#define CHURN_DEATHS 8
#define GROWTH 8
#define LONG_STALL_NS (100 * NS_PER_MS)
/* A first ring holds what the thread gave the bridge in this long. */
#define RING_HOLDS_NS (20 * NS_PER_MS)
/* How soon a ring that is leaving, or being opened, is looked at again. */
#define LEAVING_POLL_NS NS_PER_MS
#define OPENING_POLL_NS (10 * NS_PER_MS)

int policy_init(struct policy *policy, struct shared *shared, unsigned int reader, int epoll_fd,
		policy_drain *drain)
{
	*policy = (struct policy){ .shared = shared, .drain = drain };
	for (int i = 0; i < QUEUE_COUNT; i++)
		TAILQ_INIT(&policy->queues[i]);
	policy->youth_ns = YOUTH_NS;
	vec_for_each(event, &policy->shared->opts->events->events)
		policy->youth_ns = MAX(policy->youth_ns, YOUTH_PERIODS * event_period_ns(event));
	policy->last_birth_ns = clock_now_ns();
	policy->timers_running = true;
	sources_hold_timers(policy->shared->sources);
	return policy->shared->ring_mode == RINGS_NEVER
		       ? 0
		       : opener_new(shared, reader, epoll_fd, &policy->opener);
}

void policy_deinit(struct policy *policy)
{
	opener_free(TAKE(policy->opener));
}

static bool is_paused(const struct policy *policy)
{
	return SHARED_LOAD(policy->shared->programs->control->paused_ns);
}

static bool overwrites(const struct policy *policy)
{
	return policy->shared->programs->config.rings_overwrite;
}

static void dequeue(struct bpf_thread *thread)
{
	if (thread->queue)
		TAILQ_REMOVE(thread->queue, thread, queued);
	thread->queue = NULL;
}

static void enqueue(struct policy *policy, struct bpf_thread *thread, enum policy_queue queue)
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

static void wait_in(struct policy *policy, struct bpf_thread *thread, enum policy_queue queue,
		    uint64_t now_ns)
{
	enqueue(policy, thread, queue);
	thread->due_ns = now_ns + wait_ns(policy, queue);
	thread->bridged_bytes = 0;
	thread->switches_before = thread->switches;
}

static void set_timers(struct policy *policy, bool running)
{
	if (running == policy->timers_running)
		return;
	policy->timers_running = running;
	if (running)
		sources_hold_timers(policy->shared->sources);
	else
		sources_release_timers(policy->shared->sources);
}

void policy_started(struct policy *policy, struct bpf_thread *thread, uint64_t now_ns)
{
	const struct thread_row *row = &thread->base.stream.row;

	/* A ring that can overwrite is as large as it may be from the start, and stays so. */
	if (overwrites(policy))
		thread->ring_size = SIZE_MAX;
	if (policy->shared->programs->config.clock_event && !is_paused(policy) &&
	    SHARED_LOAD(policy->shared->programs->control->cpu_timers_off) &&
	    now_ns > row->start_ns + MAX(LONG_STALL_NS, policy->youth_ns) &&
	    !(row->flags & THREAD_ROW_PREEXISTING))
		notes_add(
			policy->shared->opts->notes,
			"hytrace was kept from running, and threads that started meanwhile lack timer samples for that time; --rings never keeps the timers on");
	policy->threads++;
	policy->last_birth_ns = now_ns;
	set_timers(policy, true);
	if (policy->shared->ring_mode == RINGS_NEVER)
		return;
	if (policy->shared->ring_mode == RINGS_ALWAYS || row->flags & THREAD_ROW_PREEXISTING)
		wait_in(policy, thread, QUEUE_READY, now_ns);
	else
		wait_in(policy, thread, QUEUE_YOUNG, row->start_ns);
}

static void leave(struct policy *policy, struct bpf_thread *thread)
{
	if (thread->ring->withdrawn_ns)
		return;
	set_timers(policy, true);
	thread_ring_withdraw(thread->ring);
	policy->rings_in_use--;
	enqueue(policy, thread, QUEUE_LEAVING);
}

static void release_ring(struct policy *policy, struct bpf_thread *thread)
{
	leave(policy, thread);
	policy->drain(policy, thread, UINT64_MAX);
	policy->rings--;
	policy->ring_bytes -= thread->ring->size;
	policy->is_starved = false;
	opener_close(policy->opener, TAKE(thread->ring));
	dequeue(thread);
}

/*
 * The kernel has detached it, part-way through an exit or a setuid exec. It did so in the thread
 * itself, so no sample is under way.
 */
void policy_ring_hung_up(struct policy *policy, struct bpf_thread *thread, uint64_t now_ns)
{
	release_ring(policy, thread);
	wait_in(policy, thread, QUEUE_YOUNG, now_ns);
}

void policy_ring_stirred(struct policy *policy, struct bpf_thread *thread, uint64_t now_ns)
{
	if (!thread->ring || thread->queue)
		return;
	thread->due_ns = now_ns;
	enqueue(policy, thread, QUEUE_ACTIVE);
}

void policy_ring_filled(struct policy *policy, struct bpf_thread *thread, size_t fill)
{
	size_t size = thread->ring->size;

	/* One that is smaller than was asked for is all that the budget had. */
	if (fill <= size / 2 || size >= policy->shared->budget.largest ||
	    size < thread->ring_size || thread->ring->withdrawn_ns)
		return;
	thread->ring_size = size * GROWTH;
	leave(policy, thread);
}

void policy_ended(struct policy *policy, struct bpf_thread *thread, uint64_t end_ns)
{
	if (thread->ring)
		release_ring(policy, thread);
	if (thread->awaited) {
		thread->awaited->thread = NULL;
		SHARED_STORE(thread->awaited->is_unwanted, true);
	}
	dequeue(thread);
	policy->threads--;
	policy->recent_deaths =
		end_ns < policy->last_death_ns + REST_NS / 2 ? policy->recent_deaths + 1 : 1;
	policy->last_death_ns = MAX(policy->last_death_ns, end_ns);
}

/* Whether, since it was last judged, the thread has switched so often that a ring is its main cost.
 */
static void judge(struct policy *policy, struct bpf_thread *thread, uint64_t now_ns)
{
	uint64_t limit = thread->switches_often ? FEW_SWITCHES_PER_SEC : MANY_SWITCHES_PER_SEC;
	uint32_t switches = thread->switches.count - thread->switches_before.count;
	uint64_t elapsed_ns = MAX(now_ns - MIN(now_ns, thread->switches_before.time_ns), YOUTH_NS);

	thread->switches_often =
		policy->shared->ring_mode == RINGS_AUTO &&
		switches > limit * (elapsed_ns / NS_PER_US) / (NS_PER_SEC / NS_PER_US);
}

static bool waits_out_churn(const struct policy *policy, enum policy_queue queue, uint64_t now_ns)
{
	return queue == QUEUE_YOUNG && policy->shared->ring_mode == RINGS_AUTO &&
	       policy->shared->programs->config.clock_event &&
	       policy->shared->opts->events->events.count == 1 &&
	       policy->recent_deaths >= CHURN_DEATHS &&
	       now_ns < policy->last_death_ns + REST_NS / 2;
}

/* Returns when the queue's next thread is due. */
static uint64_t promote_due(struct policy *policy, enum policy_queue queue, uint64_t now_ns)
{
	struct bpf_thread *thread;

	while ((thread = TAILQ_FIRST(&policy->queues[queue])) && thread->due_ns <= now_ns) {
		uint64_t waited_ns = now_ns - thread->due_ns + wait_ns(policy, queue);

		judge(policy, thread, now_ns);
		thread->ring_size =
			MAX(thread->ring_size, thread->bridged_bytes * RING_HOLDS_NS / waited_ns);
		wait_in(policy, thread,
			thread->switches_often || waits_out_churn(policy, queue, now_ns)
				? QUEUE_RESTING
				: QUEUE_READY,
			now_ns);
	}
	return thread ? thread->due_ns : UINT64_MAX;
}

static void ask_for_ring(struct policy *policy, struct bpf_thread *thread)
{
	size_t size = ring_budget_take(&policy->shared->budget, thread->ring_size);

	thread->awaited = size ? thread_ring_new(thread, size) : NULL;
	policy->is_starved = !thread->awaited;
	if (!thread->awaited) {
		if (size)
			ring_budget_give_back(&policy->shared->budget, size);
		return;
	}
	dequeue(thread);
	policy->rings_awaited++;
	opener_open(policy->opener, thread->awaited);
}

static void take_refusal(struct policy *policy, struct bpf_thread *thread,
			 const struct thread_ring *ring, uint64_t now_ns)
{
	if (ring_budget_refused(&policy->shared->budget, ring->size, ring->error)) {
		thread->ring_size = ring->size / 2;
		wait_in(policy, thread, QUEUE_READY, now_ns);
	} else if (ring->error == -EBUSY) {
		wait_in(policy, thread, QUEUE_RESTING, now_ns);
	} else if (ring->error != -ESRCH) {
		notes_add(
			policy->shared->opts->notes,
			"some threads stay on the bridge, which records them all the same: cannot open their rings: %s",
			strerrordesc_np(-ring->error));
	}
}

void policy_take_rings(struct policy *policy, uint64_t now_ns)
{
	struct thread_ring *ring;

	while (policy->rings_awaited && (ring = opener_take(policy->opener))) {
		struct bpf_thread *thread = ring->thread;

		policy->rings_awaited--;
		if (thread)
			thread->awaited = NULL;
		if (thread && !ring->error) {
			thread->ring = ring;
			policy->rings++;
			policy->rings_in_use++;
			policy->ring_bytes += ring->size;
			wait_in(policy, thread, QUEUE_ACTIVE, now_ns);
			continue;
		}
		if (!ring->error)
			thread_ring_withdraw(ring);
		else if (thread)
			take_refusal(policy, thread, ring, now_ns);
		opener_close(policy->opener, ring);
	}
}

static void close_settled(struct policy *policy, uint64_t now_ns)
{
	struct bpf_thread *next;

	for (struct bpf_thread *thread = TAILQ_FIRST(&policy->queues[QUEUE_LEAVING]); thread;
	     thread = next) {
		next = TAILQ_NEXT(thread, queued);
		if (!thread_ring_is_settled(thread->ring, now_ns))
			continue;
		release_ring(policy, thread);
		wait_in(policy, thread, thread->switches_often ? QUEUE_RESTING : QUEUE_READY,
			now_ns);
	}
}

uint64_t policy_run(struct policy *policy, uint64_t now_ns)
{
	struct bpf_thread_queue *ready = &policy->queues[QUEUE_READY];
	uint64_t next_ns, resting_ns;

	close_settled(policy, now_ns);
	next_ns = promote_due(policy, QUEUE_YOUNG, now_ns);
	resting_ns = promote_due(policy, QUEUE_RESTING, now_ns);
	while (!TAILQ_EMPTY(ready) && !policy->is_starved && !is_paused(policy))
		ask_for_ring(policy, TAILQ_FIRST(ready));
	if (!TAILQ_EMPTY(&policy->queues[QUEUE_LEAVING]))
		return now_ns + LEAVING_POLL_NS;
	next_ns = MIN(next_ns, resting_ns);
	return policy->rings_awaited ? MIN(next_ns, now_ns + OPENING_POLL_NS) : next_ns;
}

/*
 * A ring that stays empty leaves the active queue, so that idle threads cost nothing at a tick. BPF
 * sends a STIR once the thread runs. The flag goes up one tick ahead, since the thread may have
 * been switched in just before.
 */
static void park_if_idle(struct policy *policy, struct bpf_thread *thread, bool has_run,
			 uint64_t now_ns)
{
	struct thread_ring *ring = thread->ring;

	if (has_run || now_ns < MAX(ring->news.last_sample_ns, thread->due_ns) +
					MAX(REST_NS, policy->youth_ns)) {
		if (SHARED_LOAD(ring->slot->parked))
			SHARED_STORE(ring->slot->parked, 0);
	} else if (ring->size > policy->shared->budget.smallest && !overwrites(policy)) {
		thread->ring_size = 0;
		leave(policy, thread);
	} else if (SHARED_LOAD(ring->slot->parked)) {
		dequeue(thread);
	} else {
		SHARED_STORE(ring->slot->parked, 1);
	}
}

static void review(struct policy *policy, struct bpf_thread *thread, uint64_t now_ns)
{
	uint32_t switches = SHARED_LOAD(thread->ring->slot->switches);
	bool has_run;

	/* The slot has no count until the thread is next switched in. */
	thread->switches = (struct switch_count){ switches ?: thread->switches.count, now_ns };
	has_run = thread->switches.count != thread->switches_before.count;
	judge(policy, thread, now_ns);
	thread->switches_before = thread->switches;
	if (is_paused(policy) || thread->switches_often)
		leave(policy, thread);
	else
		park_if_idle(policy, thread, has_run, now_ns);
}

void policy_tick(struct policy *policy, uint64_t now_ns)
{
	struct bpf_thread *thread, *next;

	TAILQ_FOREACH(thread, &policy->queues[QUEUE_LEAVING], queued)
		policy->drain(policy, thread, now_ns);
	for (thread = TAILQ_FIRST(&policy->queues[QUEUE_ACTIVE]); thread; thread = next) {
		next = TAILQ_NEXT(thread, queued);
		policy->drain(policy, thread, now_ns);
		if (!thread->ring->withdrawn_ns)
			review(policy, thread, now_ns);
	}
	/* Another reader may have made room. */
	policy->is_starved = false;
	set_timers(policy, !is_paused(policy) && (policy->threads > policy->rings_in_use ||
						  now_ns < policy->last_birth_ns + REST_NS));
}
