// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/aggregate/wall_idle.h"

#include "analysis/fields/wait_place.h"

/* Of an idle thread's time, all but one part in so many goes on waiting for work. */
#define BUSY_ONE_IN 100

struct pair {
	struct wall_stack *stack;
	const struct wall_thread *thread;
};

void wall_idle_deinit(struct wall_idle *idle)
{
	intern_deinit(&idle->pairs);
}

static void classify(struct wall_stack *stack, const struct trace_event *event)
{
	static const char *const futexes[] = { "futex_wait*", "__futex_wait", NULL };
	static const char *const polls[] = { "ep_poll",		"do_epoll_wait",
					     "do_sys_poll",	"do_poll*",
					     "do_select",	"core_sys_select",
					     "do_sigtimedwait", NULL };
	static const char *const locks[] = { "*rwsem_*",     "*mutex_lock*", "futex_lock_pi",
					     "locks_lock_*", "*_setlk",	     NULL };
	const struct futex_kind *kind = wait_futex_kind(event->stack, event->depth);

	stack->waits_for_lock =
		(kind && kind->is_lock) || wait_passes_through(event->stack, event->depth, locks);
	stack->is_in_futex = wait_passes_through(event->stack, event->depth, futexes);
	stack->is_in_poll = wait_passes_through(event->stack, event->depth, polls);
	stack->is_in_io = wait_passes_through(event->stack, event->depth,
					      (const char *[]){ "io_schedule*", NULL });
}

int wall_idle_meet(struct wall_idle *idle, struct wall_thread *thread, struct wall_stack *stack,
		   const struct trace_event *event)
{
	if (!stack->party.count && stack->key.state == WALL_BLOCKED)
		classify(stack, event);
	return intern_add(&idle->pairs, &(struct pair){ stack, thread }, sizeof(struct pair))
		       ? 0
		       : -ENOMEM;
}

static bool has_timed_out(const struct wait *wait)
{
	for (size_t i = 0; wait->wake && i < wait->wake->stack->depth; i++)
		if (!strcmp(wait->wake->stack->functions[i]->name, "hrtimer_wakeup"))
			return true;
	return false;
}

bool wall_idle_is_for_work(const struct wall_stack *stack, const struct wait *wait)
{
	return stack->key.state == WALL_BLOCKED && !stack->waits_for_lock && !stack->is_in_io &&
	       (stack->is_in_futex || wait->is_unended ||
		(stack->is_in_poll && has_timed_out(wait)));
}

static bool was_idle(const struct wall_thread *thread)
{
	uint64_t all_ns = wall_times_sum(thread->times);

	return thread->idle_ns && all_ns - MIN(all_ns, thread->idle_ns) <= all_ns / BUSY_ONE_IN;
}

void wall_idle_settle(const struct wall_idle *idle, struct wall *wall)
{
	size_t count = 0;

	vec_for_each(thread, &wall->threads)
		count += was_idle(*thread);
	/* If nothing has happened, what all are waiting for is the answer. */
	if (count == wall->threads.count)
		return;
	wall->idle_threads = count;
	vec_for_each(thread, &wall->threads)
		(*thread)->is_idle = was_idle(*thread);
	vec_for_each(stack, &wall->stacks)
		(*stack)->is_idle = true;
	vec_for_each(entry, &idle->pairs.entries) {
		const struct pair *pair = intern_key(&idle->pairs, *entry);

		pair->stack->is_idle &= pair->thread->is_idle;
	}
	vec_for_each(stack, &wall->stacks)
		wall->idle_stacks += (*stack)->is_idle;
}
