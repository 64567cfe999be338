// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/bpf/starters.h"

#include "base/clock.h"
#include "sys/task_state.h"

/* Samples lack their names meanwhile, so a process is looked at often while it is young. */
#define PAUSE_PER_AGE 64
#define LONGEST_PAUSE_NS (200 * NS_PER_MS)
#define MOST_STARTERS 1024

struct starter {
	struct runtime_process process;
	uint64_t since_ns, due_ns;
};

void starters_deinit(struct starters *starters)
{
	vec_deinit(&starters->arrivals);
	vec_deinit(&starters->waiting);
}

void starters_add(struct starters *starters, const struct runtime_process *process)
{
	struct starter starter = { .process = *process, .since_ns = clock_now_ns() };

	pthread_mutex_lock(&starters->lock);
	if (starters->arrivals.count < MOST_STARTERS)
		(void)vec_push(&starters->arrivals, starter);
	pthread_mutex_unlock(&starters->lock);
}

/* Returns whether it has to be looked at again. */
static bool visit(struct starter *starter, struct hy_runtimes *runtimes, struct notes *notes)
{
	struct runtime_process *process = &starter->process;
	uint64_t now_ns = clock_now_ns();
	struct task_state state;
	int ret;

	if (now_ns < starter->due_ns)
		return true;
	if (task_state_read(process->pid, &state) ||
	    (process->stack_start && state.stack_start != process->stack_start))
		return false;
	process->stack_start = state.stack_start;
	starter->due_ns =
		now_ns + MIN((now_ns - starter->since_ns) / PAUSE_PER_AGE, LONGEST_PAUSE_NS);
	ret = runtime_of(process->description.language)->meet(process, runtimes);
	if (ret == -EPERM)
		notes_add(
			notes,
			"cannot read the memory of process %u, so it will have no Java frames; that takes CAP_SYS_PTRACE",
			process->pid);
	if (process->note[0])
		notes_add(notes, "%s", process->note);
	return ret == -EAGAIN;
}

int starters_visit(struct starters *starters, struct hy_runtimes *runtimes, struct notes *notes)
{
	uint64_t due_ns = UINT64_MAX;
	size_t count = 0;

	pthread_mutex_lock(&starters->lock);
	vec_for_each(starter, &starters->arrivals)
		if (starters->waiting.count < MOST_STARTERS)
			(void)vec_push(&starters->waiting, *starter);
	starters->arrivals.count = 0;
	pthread_mutex_unlock(&starters->lock);
	vec_for_each(starter, &starters->waiting) {
		if (!visit(starter, runtimes, notes))
			continue;
		due_ns = MIN(due_ns, starter->due_ns);
		starters->waiting.items[count++] = *starter;
	}
	starters->waiting.count = count;
	return count ? clock_ms_until(due_ns, INT32_MAX) : -1;
}
