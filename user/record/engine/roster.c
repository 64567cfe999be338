// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/engine/roster.h"

#include <string.h>
#include <sys/mman.h>

#include "base/u64map.h"
#include "perfdata/argv.h"

struct process {
	unsigned int threads;
	bool has_execed, has_argv;	/* since the last NEW_PROGRAM */
	struct hy_track_notice program; /* the latest notice of what it runs */
};

struct roster {
	struct sink *sink;
	struct keeper *keeper;
	struct notes *notes;
	bool is_attaching, traces_syscalls, expects_argv;
	struct u64map processes; /* by pid */
	struct u64map serials;	 /* by tid */
	struct buf out;
	struct buf jobs; /* for the keeper */
};

int roster_new(const struct engine_host *host, struct roster **out)
{
	*out = calloc(1, sizeof(**out));
	if (!*out)
		return -ENOMEM;
	**out = (struct roster){ .sink = host->opts.sink,
				 .keeper = host->keeper,
				 .notes = host->opts.notes,
				 .expects_argv =
					 !host->opts.fallback && !host->opts.options->skips_argv };
	vec_for_each(event, &host->opts.events->events)
		(*out)->traces_syscalls |= !!(event->bpf.flags & HY_EVENT_SYSCALL);
	return 0;
}

void roster_free(struct roster *roster)
{
	if (!roster)
		return;
	u64map_deinit_values(&roster->processes);
	u64map_deinit(&roster->serials);
	buf_deinit(&roster->out);
	buf_deinit(&roster->jobs);
	free(roster);
}

uint64_t roster_wanted_types(bool notices_were_lost)
{
	return 1 << PERF_RECORD_MMAP2 | 1 << PERF_RECORD_COMM | 1 << PERF_RECORD_KSYMBOL |
	       (notices_were_lost ? 1 << PERF_RECORD_FORK : 0);
}

void roster_set_attaching(struct roster *roster, bool is_attaching)
{
	roster->is_attaching = is_attaching;
}

/* Only a 32-bit program has its stack, or its vDSO, in the first 4 GiB. */
static void check_width(struct roster *roster, uint64_t high_address)
{
	if (roster->traces_syscalls && high_address && high_address <= UINT32_MAX)
		notes_add(
			roster->notes,
			"the target runs a 32-bit program, for whose calls the kernel has no syscalls:* events; -e 'raw_syscalls:*' records them, by their 32-bit numbers");
}

static struct synth_trailer trailer_of(const struct hy_track_notice *notice)
{
	return (struct synth_trailer){ notice->ids.pid, notice->ids.tid, notice->time_ns, .id = 1 };
}

static void describe(struct roster *roster, const struct hy_track_notice *notice, uint64_t time_ns)
{
	struct hy_track_notice stamped = *notice;

	stamped.time_ns = time_ns;
	if (notice->stack_start)
		keeper_add_news(&roster->jobs, KEEPER_DESCRIBE, &stamped);
}

/* For a thread whose birth was not seen, or tells nothing of its maps. */
static void introduce(struct roster *roster, const struct hy_track_notice *notice, bool is_first)
{
	struct synth_trailer trailer = trailer_of(notice), leader;
	const struct hy_ids *ids = &notice->ids;
	char comm[sizeof(notice->comm) + 1] = { 0 };

	memcpy(comm, notice->comm, sizeof(notice->comm));
	if (notice->flags & HY_THREAD_PREEXISTING && roster->is_attaching)
		trailer.time_ns = 0;
	leader = trailer;
	leader.tid = ids->pid;
	/* This flag keeps a reader from copying the parent's maps. */
	if (is_first)
		synth_task(&roster->out, PERF_RECORD_FORK, PERF_RECORD_MISC_FORK_EXEC, ids->ppid,
			   ids->ppid, &leader);
	if (ids->tid != ids->pid)
		synth_task(&roster->out, PERF_RECORD_FORK, PERF_RECORD_MISC_FORK_EXEC, ids->pid,
			   ids->pid, &trailer);
	synth_comm(&roster->out, comm, 0, &trailer);
	if (is_first && notice->flags & HY_THREAD_NO_HERITAGE)
		describe(roster, notice, trailer.time_ns ? trailer.time_ns + 1 : 0);
}

static void join(struct roster *roster, const struct hy_track_notice *notice)
{
	struct process *process = u64map_get(&roster->processes, notice->ids.pid);
	struct synth_trailer trailer = trailer_of(notice);
	void *serial = (void *)notice->head.serial;
	bool is_first = !process;

	if (u64map_get(&roster->serials, notice->ids.tid) == serial)
		return;
	if (is_first)
		process = calloc(1, sizeof(*process));
	if (!process || u64map_put(&roster->processes, notice->ids.pid, process) ||
	    u64map_put(&roster->serials, notice->ids.tid, serial)) {
		roster->out.failed = true;
		return;
	}
	process->threads++;
	if (is_first) {
		process->program = *notice;
		keeper_add_news(&roster->jobs, KEEPER_PROCESS, notice);
	}
	if (notice->flags & HY_THREAD_SUCCESSOR)
		process->threads--; /* its predecessor's LEAVE left the count alone */
	else if (notice->flags & HY_THREAD_NO_HERITAGE || !notice->ids.creator_tid)
		introduce(roster, notice, is_first);
	else
		synth_task(&roster->out, PERF_RECORD_FORK, 0, notice->creator_pid,
			   notice->ids.creator_tid, &trailer);
}

static void leave(struct roster *roster, const struct hy_track_notice *notice)
{
	struct process *process = u64map_get(&roster->processes, notice->ids.pid);
	struct synth_trailer trailer = trailer_of(notice);

	if (u64map_get(&roster->serials, notice->ids.tid) == (void *)notice->head.serial)
		u64map_remove(&roster->serials, notice->ids.tid);
	if (process && !(notice->flags & HY_THREAD_RENUMBERED) && !--process->threads) {
		free(u64map_remove(&roster->processes, notice->ids.pid));
		keeper_add_news(&roster->jobs, KEEPER_GONE, notice);
	}
	if (notice->flags & (HY_THREAD_EXITED | HY_THREAD_RENUMBERED) &&
	    !(notice->flags & HY_THREAD_SUPERSEDED))
		synth_task(&roster->out, PERF_RECORD_EXIT, 0, notice->ids.ppid, notice->ids.ppid,
			   &trailer);
}

/* If the exec's own records were lost, the old program's maps would give wrong names. */
static void start_program(struct roster *roster, const struct hy_track_notice *notice)
{
	struct process *process = u64map_get(&roster->processes, notice->ids.pid);
	struct synth_trailer trailer = trailer_of(notice);

	keeper_add_news(&roster->jobs, KEEPER_PROCESS, notice);
	if (!process)
		return;
	if (!process->has_execed) {
		synth_comm(&roster->out, notice->comm, PERF_RECORD_MISC_COMM_EXEC, &trailer);
		describe(roster, notice, notice->time_ns + 1);
	}
	if (roster->expects_argv && !process->has_argv)
		notes_add(
			roster->notes,
			"the command lines of some brief processes may be missing: they started faster than the recorder could take them in");
	process->has_execed = process->has_argv = false;
	process->program = *notice;
}

void roster_repair(struct roster *roster, uint64_t time_ns)
{
	u64map_for_each(entry, &roster->processes)
		describe(roster, &((struct process *)entry->value)->program, time_ns);
}

void roster_describe(struct roster *roster, const struct hy_track_notice *notice)
{
	describe(roster, notice, notice->time_ns);
}

void roster_take_notice(struct roster *roster, const struct hy_track_notice *notice)
{
	check_width(roster, notice->stack_start);
	if (notice->head.kind == HY_NOTICE_JOIN)
		join(roster, notice);
	else if (notice->head.kind == HY_NOTICE_LEAVE)
		leave(roster, notice);
	else
		start_program(roster, notice);
}

void roster_take_argv(struct roster *roster, const struct hy_argv_notice *notice)
{
	struct process *process = u64map_get(&roster->processes, notice->ids.pid);
	struct synth_trailer trailer = { notice->ids.pid, notice->ids.tid, notice->time_ns,
					 .id = 1 };

	/* If the exec's own record was lost, this would be taken for the last program's. */
	if (!process || !process->has_execed || !notice->size)
		return;
	process->has_argv = true;
	argv_add_record(&roster->out, ARGV_OF_EXEC, notice->bytes, notice->size, notice->is_cut,
			&trailer);
	argv_add_record(&roster->jobs, ARGV_OF_EXEC, notice->bytes, notice->size, notice->is_cut,
			&trailer);
}

/* A birth shows that an id has a new owner, in case the LEAVE of the last one was lost. */
static void forget(struct roster *roster, const struct perf_record_task *birth)
{
	u64map_remove(&roster->serials, birth->tid);
	if (birth->pid == birth->tid)
		free(u64map_remove(&roster->processes, birth->pid));
}

static bool belongs(struct roster *roster, const struct perf_event_header *record)
{
	const struct perf_record_comm *ids = (const void *)record;
	const struct perf_record_mmap2 *map = (const void *)record;

	/* Of data maps, only a file's constants are of use: perf looks for unwind tables there. */
	if (record->type == PERF_RECORD_MMAP2 && record->misc & PERF_RECORD_MISC_MMAP_DATA &&
	    (map->prot != PROT_READ || !mapped_file_is_file(map)))
		return false;
	switch (record->type) {
	case PERF_RECORD_KSYMBOL:
	case PERF_RECORD_LOST:
		return true;
	case PERF_RECORD_FORK:
		forget(roster, (const void *)record);
		return false;
	case PERF_RECORD_COMM:
		if (!(record->misc & PERF_RECORD_MISC_COMM_EXEC))
			return u64map_get(&roster->serials, ids->tid);
		/* fallthrough */
	default:
		return u64map_get(&roster->processes, ids->pid);
	}
}

void roster_take_record(struct roster *roster, struct perf_event_header *record)
{
	struct synth_trailer *trailer = synth_trailer_of(record);
	struct perf_record_mmap2 *map = (void *)record;

	if (!belongs(roster, record))
		return;
	trailer->id = 1;
	if (record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC) {
		struct process *process =
			u64map_get(&roster->processes, ((struct perf_record_comm *)record)->pid);

		process->has_execed = true;
	}
	/* Whoever loaded that code may be a stranger. */
	if (record->type == PERF_RECORD_KSYMBOL)
		trailer->pid = trailer->tid = 0;
	if (record->type != PERF_RECORD_MMAP2) {
		buf_add(&roster->out, record, record->size);
		return;
	}
	if (!strcmp(map->path, "[vdso]"))
		check_width(roster, map->start);
	keeper_add_mapping(roster->keeper, &roster->jobs, map, &roster->out);
}

int roster_flush(struct roster *roster)
{
	int ret = roster->out.failed ? -ENOMEM : 0;

	if (!ret && roster->out.size)
		ret = roster->sink->ops->write_track(roster->sink, &roster->out);
	roster->out.size = 0;
	return ret ?: keeper_submit(roster->keeper, &roster->jobs);
}
