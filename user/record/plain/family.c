// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/plain/family.h"

#include "base/clock.h"
#include "sys/perf_event.h"

/* How long a fork may take from copying the parent's events to writing its record. */
#define FORK_SPAN_NS (100 * NS_PER_MS)

int family_init(struct family *family, const struct engine_host *host,
		struct plain_threads *threads, struct error *err)
{
	const struct session_opts *opts = &host->opts;
	struct side_band_opts band = { .sees_machine = opts->fallback->sees_machine,
				       .with_data_maps = event_list_copies_stacks(opts->events),
				       .is_urgent = true,
				       .least_size = opts->options->ring_size };

	family->opts = opts;
	family->threads = threads;
	if (roster_new(host, &family->roster))
		return error_no_memory(err);
	return side_band_init(&family->band, &band, err);
}

void family_deinit(struct family *family)
{
	side_band_deinit(&family->band);
	roster_free(TAKE(family->roster));
	u64map_deinit_values(&family->processes);
}

static struct thread_row *row_of(struct plain_thread *thread)
{
	return &thread->base.stream.row;
}

static struct family_process *process_of(const struct family *family, struct plain_thread *thread)
{
	return u64map_get(&family->processes, row_of(thread)->pid);
}

static void tell(struct family *family, enum hy_notice_kind kind, struct plain_thread *thread,
		 uint32_t flags, uint64_t time_ns)
{
	const struct thread_row *row = row_of(thread);
	struct hy_track_notice notice = process_of(family, thread)->program;

	notice.head = (struct hy_notice){ .kind = kind, .serial = row->serial };
	notice.ids = (struct hy_ids){ row->pid, row->tid, row->ppid, row->creator_tid };
	notice.creator_pid = row->tid == row->pid ? row->ppid : row->pid;
	notice.time_ns = time_ns;
	notice.flags = flags;
	memcpy(notice.comm, row->comm, sizeof(notice.comm));
	roster_take_notice(family->roster, &notice);
}

/* `model` stands for its process, unless that is known. */
static struct plain_thread *add(struct family *family, const struct thread_row *row,
				const struct family_process *model)
{
	struct family_process *process = u64map_get(&family->processes, row->pid);
	struct plain_thread *thread;

	if (!process) {
		process = malloc(sizeof(*process));
		if (!process || u64map_put(&family->processes, row->pid, process)) {
			free(process);
			plain_threads_check(family->threads, -ENOMEM);
			return NULL;
		}
		*process = *model;
		process->threads = 0;
		process->program.ids =
			(struct hy_ids){ .pid = row->pid, .tid = row->tid, .ppid = row->ppid };
		process->program.inner_pid = row->inner_pid;
		memcpy(process->program.comm, row->comm, sizeof(row->comm));
	}
	thread = plain_threads_add(family->threads, row);
	process->threads += !!thread;
	return thread;
}

void family_remove(struct family *family, struct plain_thread *thread, bool has_exited,
		   uint64_t time_ns)
{
	tell(family, HY_NOTICE_LEAVE, thread, has_exited ? HY_THREAD_EXITED : HY_THREAD_LEFT,
	     time_ns);
	if (!--process_of(family, thread)->threads)
		free(u64map_remove(&family->processes, row_of(thread)->pid));
	plain_threads_end(family->threads, thread, has_exited ? THREAD_ROW_EXITED : THREAD_ROW_LEFT,
			  time_ns);
}

/* Running out of descriptors is no failure: /proc is then looked at instead. */
static int follow(struct family *family, pid_t tid, bool from_exec)
{
	struct side_band *band = &family->band;
	int ret = -EMFILE;

	if (band->opts.sees_machine)
		return 0;
	if (!band->followers.count ||
	    band->followers.count + band->cpus.count <= family->most_followers)
		ret = side_band_follow(band, tid, from_exec, family->opts->target->follow_forks);
	if (from_exec || (ret != -EMFILE && ret != -ENFILE))
		return ret;
	family->is_blind = true;
	notes_add(
		family->opts->notes,
		"following every thread on every CPU would use up the descriptors (ulimit -n), so new threads and code are found late, and brief threads not even counted");
	return 0;
}

static struct plain_thread *add_existing(struct family *family, pid_t tid,
					 const struct task_state *state, bool is_whole,
					 uint64_t time_ns)
{
	struct family_process model = { .program = { .stack_start = state->stack_start },
					.is_whole = is_whole };
	struct thread_row row = { .start_ns = time_ns,
				  .pid = state->pid,
				  .tid = tid,
				  .ppid = state->ppid,
				  .inner_pid = state->inner_pid,
				  .inner_tid = state->inner_tid,
				  .flags = state->is_kernel ? THREAD_ROW_KERNEL : 0 };
	struct plain_thread *thread;

	memcpy(row.comm, state->comm, sizeof(row.comm));
	if (!u64map_get(&family->processes, state->pid))
		model.program.foreign_mounts = task_foreign_mounts(tid);
	thread = add(family, &row, &model);
	if (thread)
		thread->at_start = *state;
	return thread;
}

/* Its state is read last: if it is not exiting then, its exit is sure to be seen. */
int family_adopt(struct family *family, pid_t tid, bool is_whole, uint64_t time_ns)
{
	bool follows = family->may_have_strays && !family->band.opts.sees_machine;
	int ret = perf_event_try(tid, -1, true);
	struct plain_thread *thread;
	struct task_state state;

	if (!ret && follows)
		ret = follow(family, tid, false);
	if (task_state_read_all(tid, &state) || state.is_exiting)
		return state.is_zombie ? -EEXIST : -ESRCH;
	if (ret == -EACCES)
		notes_add(
			family->opts->notes,
			"process %d (%s) cannot be traced: it is another user's, or has gained privileges",
			state.pid, state.comm);
	if (ret)
		return ret;
	thread = add_existing(family, tid, &state, is_whole, time_ns);
	if (!thread)
		return -ENOMEM;
	row_of(thread)->flags |= THREAD_ROW_PREEXISTING;
	thread->followed_ns = follows ? clock_now_ns() : 0;
	thread->may_be_forking = follows;
	tell(family, HY_NOTICE_JOIN, thread, HY_THREAD_PREEXISTING | HY_THREAD_NO_HERITAGE,
	     time_ns);
	return 0;
}

int family_await_exec(struct family *family, pid_t pid)
{
	struct task_state state;
	int ret = follow(family, pid, true) ?: task_state_read_all(pid, &state);
	struct plain_thread *thread =
		ret ? NULL : add_existing(family, pid, &state, true, clock_now_ns());

	if (!thread)
		return ret ?: -ENOMEM;
	thread->is_dormant = true;
	return 0;
}

/*
 * A fork that was under way while its thread came to be followed passes on only some CPUs' events.
 */
static void ensure_followed(struct family *family, struct plain_thread *creator,
			    struct plain_thread *child, uint64_t time_ns)
{
	uint64_t sure_ns = creator->followed_ns + (creator->may_be_forking ? FORK_SPAN_NS : 0);

	if (time_ns > creator->followed_ns)
		creator->may_be_forking = false;
	if (time_ns > sure_ns)
		return;
	follow(family, row_of(child)->tid, false);
	child->followed_ns = clock_now_ns();
	family->may_have_strays = family->has_new_strays = true;
}

static void take_birth(struct family *family, const struct perf_record_task *birth,
		       uint64_t time_ns)
{
	struct plain_thread *thread = plain_threads_find(family->threads, birth->tid), *creator;
	bool is_process = birth->pid == birth->tid;
	struct family_process model;
	struct thread_row row;

	/* A thread that is followed twice over tells of each birth twice. */
	if (thread && time_ns < row_of(thread)->start_ns + FORK_SPAN_NS)
		return;
	if (thread)
		family_remove(family, thread, true, time_ns);
	creator = plain_threads_find(family->threads, birth->ptid);
	if (!creator || creator->is_dormant || (is_process && !family->opts->target->follow_forks))
		return;
	row = (struct thread_row){ .start_ns = time_ns,
				   .pid = birth->pid,
				   .tid = birth->tid,
				   .ppid = is_process ? birth->ppid : row_of(creator)->ppid,
				   .creator_tid = birth->ptid,
				   .inner_pid =
					   is_process ? birth->pid : row_of(creator)->inner_pid,
				   .inner_tid = birth->tid };
	if (row_of(creator)->inner_tid != birth->ptid) {
		struct task_state state;

		if (!task_state_read_all(birth->tid, &state)) {
			row.inner_pid = state.inner_pid;
			row.inner_tid = state.inner_tid;
		}
	}
	memcpy(row.comm, row_of(creator)->comm, sizeof(row.comm));
	model = *process_of(family, creator);
	model.is_whole = true;
	thread = add(family, &row, &model);
	if (!thread)
		return;
	tell(family, HY_NOTICE_JOIN, thread, 0, time_ns);
	ensure_followed(family, creator, thread, time_ns);
}

/* At a setuid exec, the kernel detaches all events and tells of an exit that has not happened. */
static void take_exit(struct family *family, const struct perf_record_task *exit, uint64_t time_ns)
{
	struct plain_thread *thread = plain_threads_find(family->threads, exit->tid);
	struct task_state state;
	bool lives_on;

	if (!thread || row_of(thread)->pid != exit->pid || time_ns < row_of(thread)->start_ns)
		return;
	lives_on = exit->tid == exit->pid && process_of(family, thread)->threads == 1 &&
		   !task_state_read(exit->tid, &state) && !state.is_exiting &&
		   state.birth_ns < time_ns;
	family_remove(family, thread, !lives_on, time_ns);
	if (!lives_on)
		return;
	family->may_have_strays = true;
	family_adopt(family, exit->tid, true, time_ns + 1);
}

/* An exec leaves one thread, and gives it the leader's tid. */
static struct plain_thread *renumber(struct family *family, uint32_t pid, uint64_t time_ns)
{
	struct plain_thread *thread = NULL;

	u64map_for_each(entry, &family->threads->by_tid)
		if (row_of(entry->value)->pid == pid && (!thread || thread->hung_up_ns))
			thread = entry->value;
	if (!thread)
		return NULL;
	tell(family, HY_NOTICE_LEAVE, thread, HY_THREAD_RENUMBERED, time_ns - 1);
	thread = plain_threads_renumber(family->threads, thread, time_ns - 1);
	if (thread)
		tell(family, HY_NOTICE_JOIN, thread, HY_THREAD_SUCCESSOR, time_ns - 1);
	return thread;
}

static void take_name(struct family *family, struct perf_record_comm *record, uint64_t time_ns)
{
	struct family_process *process = u64map_get(&family->processes, record->pid);
	struct plain_thread *thread = plain_threads_find(family->threads, record->tid);
	bool is_exec = record->header.misc & PERF_RECORD_MISC_COMM_EXEC;

	if (process && !thread && is_exec)
		thread = renumber(family, record->pid, time_ns);
	if (!process || !thread || row_of(thread)->pid != record->pid ||
	    (thread->is_dormant && !is_exec))
		return;
	snprintf(row_of(thread)->comm, sizeof(row_of(thread)->comm), "%s", record->comm);
	thread->base.row_changed = true;
	if (record->tid == record->pid)
		memcpy(process->program.comm, row_of(thread)->comm, sizeof(process->program.comm));
	if (thread->is_dormant) {
		thread->is_dormant = false;
		row_of(thread)->start_ns = time_ns - 1;
		tell(family, HY_NOTICE_JOIN, thread, 0, time_ns - 1);
	}
	roster_take_record(family->roster, &record->header);
	if (!is_exec)
		return;
	/* The new program's stack is not there yet. */
	process->program.stack_start = 0;
	process->is_whole = true;
	tell(family, HY_NOTICE_NEW_PROGRAM, thread, 0, time_ns);
}

uint64_t family_drain(struct family *family)
{
	struct side_band *band = &family->band;
	uint64_t horizon_ns = clock_now_ns();

	side_band_stage(band, horizon_ns,
			roster_wanted_types(false) | 1 << PERF_RECORD_FORK | 1 << PERF_RECORD_EXIT);
	vec_for_each(item, &band->order) {
		struct perf_event_header *record = (void *)(band->stage.data + item->offset);

		if (record->type == PERF_RECORD_FORK)
			take_birth(family, (void *)record, item->time_ns);
		else if (record->type == PERF_RECORD_EXIT)
			take_exit(family, (void *)record, item->time_ns);
		else if (record->type == PERF_RECORD_COMM)
			take_name(family, (void *)record, item->time_ns);
		else
			roster_take_record(family->roster, record);
	}
	plain_threads_check(family->threads, side_band_clear(band));
	return horizon_ns;
}

void family_flush(struct family *family)
{
	plain_threads_check(family->threads, roster_flush(family->roster));
}
