// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/plain/family_scan.h"

#include "base/clock.h"

#define MOST_PASSES 200
#define LONGEST_SEARCH_NS (500 * NS_PER_MS)
#define SCAN_EVERY_NS (200 * NS_PER_MS)
#define REST_PER_SCAN 10
/* How long an exit record may come after its thread's ring has hung up. */
#define EXIT_GRACE_NS (50 * NS_PER_MS)

/* Returns whether there was a thread that nothing had told of, even if it has gone again. */
static bool consider(struct family *family, pid_t tid, bool is_whole)
{
	int ret;

	if (plain_threads_find(family->threads, tid))
		return false;
	family_drain(family);
	if (plain_threads_find(family->threads, tid))
		return false;
	ret = family_adopt(family, tid, is_whole, clock_now_ns());
	return !ret || ret == -ESRCH;
}

static bool consider_process(struct family *family, pid_t pid)
{
	CLEANUP(task_list_deinit) struct task_list threads = { 0 };
	bool found = false;

	/* One that has come and gone unseen may have left children. */
	if (task_list_read(pid, &threads) || !threads.ids.count)
		return true;
	vec_for_each(tid, &threads.ids)
		found |= consider(family, *tid, true);
	return found;
}

static bool is_known(const struct family *family, pid_t pid)
{
	return pid == getpid() || u64map_get(&family->processes, pid);
}

static bool consider_children(struct family *family, pid_t tid)
{
	CLEANUP(task_list_deinit) struct task_list children = { 0 };
	bool found = false;

	task_list_read_children(tid, &children);
	/* The youngest first: they are the ones that hand on to others. */
	for (size_t i = children.ids.count; i--;)
		found |= !is_known(family, children.ids.items[i]) &&
			 consider_process(family, children.ids.items[i]);
	return found;
}

/* For a kernel that lists no children. It cannot tell which thread is the parent. */
static bool consider_every_process(struct family *family)
{
	CLEANUP(task_list_deinit) struct task_list all = { 0 };
	bool found = false;

	task_list_read(0, &all);
	vec_for_each(pid, &all.ids) {
		const struct family_process *parent;
		struct task_state state;

		if (is_known(family, *pid) || task_state_read(*pid, &state))
			continue;
		parent = u64map_get(&family->processes, state.ppid);
		found |= parent && parent->is_whole && consider_process(family, *pid);
	}
	return found;
}

/* The tables change while they are looked at, so their keys are copied first. */
static void list_keys(struct family *family, const struct u64map *map, struct task_list *out)
{
	u64map_for_each(entry, map)
		plain_threads_check(family->threads, vec_push(&out->ids, entry->key));
}

/* Returns whether another search could find more. */
static bool search_once(struct family *family)
{
	CLEANUP(task_list_deinit) struct task_list pids = { 0 };
	CLEANUP(task_list_deinit) struct task_list tids = { 0 };
	bool follows_forks = family->opts->target->follow_forks, found = false;

	family->has_new_strays = false;
	list_keys(family, &family->processes, &pids);
	vec_for_each(pid, &pids.ids) {
		const struct family_process *process = u64map_get(&family->processes, *pid);

		found |= process && process->is_whole && consider_process(family, *pid);
	}
	if (follows_forks && access("/proc/thread-self/children", R_OK))
		found |= consider_every_process(family);
	else if (follows_forks)
		list_keys(family, &family->threads->by_tid, &tids);
	vec_for_each(tid, &tids.ids)
		found |= consider_children(family, *tid);
	return found || family->has_new_strays;
}

int family_attach(struct family *family, struct error *err)
{
	const struct target *target = family->opts->target;
	uint64_t deadline_ns = clock_now_ns() + LONGEST_SEARCH_NS;
	bool found = true;

	if (target->launched) {
		int ret = family_await_exec(family, target->launched);

		return ret ? error_sys(err, ret, "cannot trace %s", target->command[0]) : 0;
	}
	family->may_have_strays = true;
	vec_for_each(pid, &target->pids)
		for (unsigned int pass = 0; pass < MOST_PASSES && !is_known(family, *pid); pass++)
			consider_process(family, *pid);
	vec_for_each(tid, &target->tids)
		consider(family, *tid, false);
	/* A listing is no snapshot, so it is repeated until it finds nobody new. */
	for (unsigned int pass = 0;
	     found && pass < MOST_PASSES && (pass < 2 || clock_now_ns() < deadline_ns); pass++)
		found = search_once(family);
	family->may_have_strays = found;
	if (!family->threads->stats.threads)
		return error_set(err, -ESRCH, "cannot trace the target: it has already exited");
	return 0;
}

/* A thread with a ring that has not hung up is alive. */
static void check_thread(struct family *family, pid_t tid)
{
	struct plain_thread *thread = plain_threads_find(family->threads, tid);
	struct task_state state;
	uint64_t serial, end_ns;
	bool is_gone;

	if (!thread || (thread->ring && !thread->hung_up_ns))
		return;
	serial = thread->base.stream.row.serial;
	is_gone = task_state_read(tid, &state) || state.is_zombie ||
		  state.birth_ns > thread->base.stream.row.start_ns + NS_PER_SEC;
	if (!is_gone && (!thread->hung_up_ns || state.is_exiting))
		return;
	end_ns = family_drain(family);
	thread = plain_threads_find(family->threads, tid);
	if (!thread || thread->base.stream.row.serial != serial)
		return;
	family_remove(family, thread, is_gone, thread->hung_up_ns ?: end_ns);
	if (is_gone)
		return;
	/* It has run a setuid program, or a thread that did has taken its tid. */
	family->may_have_strays = true;
	family_adopt(family, tid, true, end_ns);
}

/* Where an exec was missed, the old program's maps would give wrong names. */
static void check_program(struct family *family, pid_t pid)
{
	struct family_process *process;
	struct hy_track_notice *program;
	struct plain_thread *leader;
	struct task_state state;
	bool has_execed;

	if (task_state_read(pid, &state) || !state.stack_start)
		return;
	process = u64map_get(&family->processes, pid);
	if (!process)
		return;
	program = &process->program;
	has_execed = program->stack_start ? program->stack_start != state.stack_start
					  : strcmp(program->comm, state.comm) != 0;
	program->head.kind = HY_NOTICE_NEW_PROGRAM;
	program->ids.tid = pid;
	program->time_ns = clock_now_ns();
	program->stack_start = state.stack_start;
	memcpy(program->comm, state.comm, sizeof(program->comm));
	if (!has_execed) {
		roster_describe(family->roster, program);
		return;
	}
	roster_take_notice(family->roster, program);
	leader = plain_threads_find(family->threads, pid);
	if (leader)
		memcpy(leader->base.stream.row.comm, state.comm, sizeof(state.comm));
}

void family_repair(struct family *family)
{
	CLEANUP(task_list_deinit) struct task_list pids = { 0 };
	CLEANUP(task_list_deinit) struct task_list tids = { 0 };
	uint64_t start_ns = clock_now_ns(), lost = family->band.lost, end_ns;
	bool lacks_records =
		family->is_blind || family->band.was_full || lost != family->lost_at_scan;

	if (start_ns < family->next_scan_ns ||
	    (!lacks_records && !family->may_have_strays &&
	     family->threads->first_hang_up_ns > start_ns - EXIT_GRACE_NS))
		return;
	/* Before any process is given up: its last known thread may have left others. */
	if (!search_once(family) && !family->is_blind)
		family->may_have_strays = false;
	list_keys(family, &family->threads->by_tid, &tids);
	vec_for_each(tid, &tids.ids)
		check_thread(family, *tid);
	if (lacks_records && start_ns >= family->next_repair_ns) {
		family->band.was_full = false;
		family->lost_at_scan = lost;
		family->next_repair_ns = start_ns + NS_PER_SEC;
		family_drain(family);
		list_keys(family, &family->processes, &pids);
		vec_for_each(pid, &pids.ids)
			check_program(family, *pid);
	}
	end_ns = clock_now_ns();
	family->next_scan_ns = end_ns + MAX(SCAN_EVERY_NS, REST_PER_SCAN * (end_ns - start_ns));
}
