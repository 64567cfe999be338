// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/sinks/track_log.h"

#include <pthread.h>
#include <string.h>

#include "base/clock.h"
#include "base/u64map.h"
#include "perfdata/synth.h"

/* The kernel's maps and symbols go under this pid. */
#define KERNEL 0
#define SMALLEST_TO_COMPACT (128 * KIB)
/* The track can run this far behind the readers, and a child needs its parent's log. */
#define TRACK_LAG_NS (300 * NS_PER_MS)

struct process {
	struct buf records;
	size_t compacted_size;
	unsigned int holds;
	uint64_t used_ns, valid_from_ns;
};

struct track_log {
	pthread_mutex_t lock;
	struct u64map processes; /* by pid */
};

int track_log_new(struct track_log **out)
{
	*out = calloc(1, sizeof(**out));
	return *out ? -pthread_mutex_init(&(*out)->lock, NULL) : -ENOMEM;
}

void track_log_free(struct track_log *log)
{
	if (!log)
		return;
	u64map_for_each(entry, &log->processes)
		buf_deinit(&((struct process *)entry->value)->records);
	u64map_deinit_values(&log->processes);
	free(log);
}

static struct process *use(struct track_log *log, uint32_t pid)
{
	struct process *process = u64map_get(&log->processes, pid);

	if (!process && (process = calloc(1, sizeof(*process))) &&
	    u64map_put(&log->processes, pid, process))
		free(TAKE(process));
	if (process)
		process->used_ns = clock_now_ns();
	return process;
}

/* A FORK or an exec. */
static bool starts_afresh(const struct perf_event_header *record)
{
	return record->type == PERF_RECORD_FORK ||
	       (record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC);
}

/* Gives the child its own copy of what the parent has mapped now, and of its name. */
static void inherit(struct process *child, const struct process *parent,
		    const struct perf_record_task *birth)
{
	struct synth_trailer trailer = *synth_trailer_of(&birth->header);
	const struct perf_event_header *first = NULL;
	const char *comm = NULL;

	for_each_record(record, &parent->records) {
		first = !first || starts_afresh(record) ? record : first;
		comm = record->type == PERF_RECORD_COMM
			       ? ((const struct perf_record_comm *)record)->comm
			       : comm;
	}
	if (comm)
		synth_comm(&child->records, comm, 0, &trailer);
	for_each_record(record, &parent->records) {
		struct perf_record_mmap2 copy;

		if (record < first || record->type != PERF_RECORD_MMAP2)
			continue;
		memcpy(&copy, record, sizeof(copy));
		copy.pid = copy.tid = birth->pid;
		synth_record(&child->records, &copy, sizeof(copy),
			     ((const struct perf_record_mmap2 *)record)->path, &trailer);
	}
}

/* What a record is the latest word on, so that a later one with the same key makes it obsolete. */
static uint64_t key_of(const struct perf_event_header *record)
{
	const struct perf_record_mmap2 *map = (const void *)record;

	if (record->type == PERF_RECORD_KSYMBOL)
		return ((const struct perf_record_ksymbol *)record)->address;
	if (record->type == PERF_RECORD_MMAP2 || record->type == PERF_RECORD_MMAP)
		return map->start ^ (map->length * 0x9e3779b97f4a7c15ULL);
	return 2 * record->type + starts_afresh(record);
}

static bool is_anonymous(const struct perf_event_header *record)
{
	return record->type == PERF_RECORD_MMAP2 &&
	       !strcmp(((const struct perf_record_mmap2 *)record)->path, "//anon");
}

/*
 * For processes that map code without end: drops what was obsolete by the middle of the log.
 * Anonymous code at a place that has it already changes nothing, unless a file has been mapped in
 * between.
 */
static void compact(struct process *process)
{
	CLEANUP(u64map_deinit) struct u64map current = { 0 };
	const char *middle = process->records.data + process->records.size / 2;
	const struct perf_event_header *first = NULL, *last_file = NULL;
	struct buf kept = { 0 };

	for_each_record(record, &process->records) {
		const struct perf_event_header *earlier = u64map_get(&current, key_of(record));

		if ((const char *)record >= middle)
			break;
		if (earlier && is_anonymous(earlier) && is_anonymous(record) &&
		    earlier > last_file && earlier > first)
			continue;
		if (starts_afresh(record) || (earlier && record->type != PERF_RECORD_COMM))
			process->valid_from_ns =
				MAX(process->valid_from_ns, synth_trailer_of(record)->time_ns);
		first = starts_afresh(record) ? record : first;
		last_file = record->type == PERF_RECORD_MMAP2 && !is_anonymous(record) ? record
										       : last_file;
		kept.failed |= !!u64map_put(&current, key_of(record), record);
	}
	for_each_record(record, &process->records)
		if ((const char *)record >= middle ||
		    (record >= first && u64map_get(&current, key_of(record)) == record))
			buf_add(&kept, record, record->size);
	buf_deinit(&process->records);
	process->records = kept;
	process->compacted_size = kept.size;
}

static int add_record(struct track_log *log, const struct perf_event_header *record)
{
	const struct perf_record_task *birth = (const void *)record;
	const struct synth_trailer *trailer = synth_trailer_of(record);
	bool is_kernel = record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_KSYMBOL;
	struct process *process, *parent;

	if (record->type == PERF_RECORD_EXIT || record->type == PERF_RECORD_LOST ||
	    (!is_kernel && record->type != PERF_RECORD_MMAP2 && trailer->pid != trailer->tid))
		return 0;
	process = use(log, is_kernel ? KERNEL : trailer->pid);
	if (!process)
		return -ENOMEM;
	if (record->type == PERF_RECORD_FORK) {
		synth_task(&process->records, PERF_RECORD_FORK, PERF_RECORD_MISC_FORK_EXEC,
			   birth->ppid, birth->ppid, trailer);
		parent = u64map_get(&log->processes, birth->ppid);
		if (parent && parent != process && !(record->misc & PERF_RECORD_MISC_FORK_EXEC))
			inherit(process, parent, birth);
	} else {
		buf_add(&process->records, record, record->size);
	}
	if (process->records.size > MAX(SMALLEST_TO_COMPACT, 2 * process->compacted_size))
		compact(process);
	return process->records.failed ? -ENOMEM : 0;
}

int track_log_add(struct track_log *log, const struct buf *records)
{
	int ret = 0;

	pthread_mutex_lock(&log->lock);
	for_each_record(record, records)
		ret = ret ?: add_record(log, record);
	pthread_mutex_unlock(&log->lock);
	return ret;
}

static int change_holds(struct track_log *log, uint32_t pid, int change)
{
	struct process *process;

	pthread_mutex_lock(&log->lock);
	process = use(log, pid);
	if (process)
		process->holds += change;
	pthread_mutex_unlock(&log->lock);
	return process ? 0 : -ENOMEM;
}

int track_log_hold(struct track_log *log, uint32_t pid)
{
	return change_holds(log, pid, 1);
}

void track_log_release(struct track_log *log, uint32_t pid)
{
	change_holds(log, pid, -1);
}

void track_log_prune(struct track_log *log, uint64_t settled_ns)
{
	VEC(uint32_t) unused = { 0 };

	pthread_mutex_lock(&log->lock);
	u64map_for_each(entry, &log->processes) {
		const struct process *process = entry->value;

		if (entry->key != KERNEL && !process->holds &&
		    process->used_ns + TRACK_LAG_NS < settled_ns && vec_push(&unused, entry->key))
			break;
	}
	vec_for_each(pid, &unused) {
		struct process *process = u64map_remove(&log->processes, *pid);

		buf_deinit(&process->records);
		free(process);
	}
	pthread_mutex_unlock(&log->lock);
	vec_deinit(&unused);
}

void track_log_dump(struct track_log *log, struct buf *out)
{
	pthread_mutex_lock(&log->lock);
	u64map_for_each(entry, &log->processes) {
		const struct process *process = entry->value;

		buf_add(out, process->records.data, process->records.size);
	}
	pthread_mutex_unlock(&log->lock);
}

size_t track_log_size(struct track_log *log, uint32_t pid)
{
	const struct process *process;
	size_t size;

	pthread_mutex_lock(&log->lock);
	process = u64map_get(&log->processes, pid);
	size = process ? process->records.capacity : 0;
	pthread_mutex_unlock(&log->lock);
	return size;
}

uint64_t track_log_valid_from(struct track_log *log, uint32_t pid)
{
	const struct process *process;
	uint64_t time_ns;

	pthread_mutex_lock(&log->lock);
	process = u64map_get(&log->processes, pid);
	time_ns = process ? process->valid_from_ns : 0;
	pthread_mutex_unlock(&log->lock);
	return time_ns;
}

void track_log_introduce(const struct thread_row *row, struct buf *out)
{
	struct synth_trailer trailer = { row->pid, row->tid, row->start_ns, .id = 1 };

	if (row->tid != row->pid) {
		synth_task(out, PERF_RECORD_FORK, PERF_RECORD_MISC_FORK_EXEC, row->pid, row->pid,
			   &trailer);
		synth_comm(out, row->comm, 0, &trailer);
	}
	trailer.time_ns = row->end_ns;
	if (row->flags & THREAD_ROW_EXITED)
		synth_task(out, PERF_RECORD_EXIT, 0, row->ppid, row->ppid, &trailer);
}
