// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/keeper.h"

#include <stdatomic.h>
#include <string.h>

#include "base/clock.h"
#include "perfdata/synth.h"
#include "record/kernel_code.h"

#define PATIENCE_SECONDS 5

struct keeper {
	struct keeper_opts opts;
	struct build_id vdso_id;
	pthread_t handle;
	atomic_uint progress;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct keeper_jobs queue;
	uint64_t submitted, done;
	bool stop_asked, is_abandoned;
	int error;
};

void keeper_jobs_deinit(struct keeper_jobs *jobs)
{
	vec_deinit(&jobs->processes);
	buf_deinit(&jobs->mappings);
}

void keeper_jobs_describe(struct keeper_jobs *jobs, uint32_t pid, uint32_t tid,
			  uint64_t stack_start, uint64_t time_ns)
{
	if (vec_push(&jobs->processes, (struct describe_request){ pid, tid, stack_start, time_ns }))
		jobs->mappings.failed = true;
}

/* A 32-bit process has another vDSO. */
static void identify_vdso(const struct keeper *keeper, struct perf_record_mmap2 *record)
{
	if (keeper->vdso_id.size && record->start > UINT32_MAX && !strcmp(record->path, "[vdso]"))
		mapped_file_set_id(record, &keeper->vdso_id);
}

void keeper_jobs_mapped(struct keeper_jobs *jobs, struct keeper *keeper,
			struct perf_record_mmap2 *record)
{
	identify_vdso(keeper, record);
	if (mapped_file_is_file(record) && !(record->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID))
		buf_add(&jobs->mappings, record, record->header.size);
}

/* Returns whether the record has gained a build id. */
static bool identify(struct keeper *keeper, struct perf_record_mmap2 *record)
{
	struct mapped_file file;

	keeper->progress++;
	identify_vdso(keeper, record);
	if (!mapped_file_is_file(record) || mapped_file_open(record, &file))
		return false;
	close(file.fd);
	if (file.id.size)
		mapped_file_set_id(record, &file.id);
	return file.id.size;
}

#define for_each_mapping(record, buf)                                \
	for (struct perf_record_mmap2 *record = (void *)(buf)->data; \
	     record && (char *)record < (buf)->data + (buf)->size;   \
	     record = (void *)((char *)record + record->header.size))

static void write_records(struct keeper *keeper, struct buf *records)
{
	struct sink *sink = keeper->opts.sink;

	pthread_mutex_lock(&keeper->lock);
	if (records->failed)
		keeper->error = -ENOMEM;
	else if (records->size && !keeper->is_abandoned && !keeper->error)
		keeper->error = sink->ops->write_track(sink, records);
	pthread_mutex_unlock(&keeper->lock);
	records->size = 0;
}

static void work(struct keeper *keeper, struct keeper_jobs *jobs)
{
	AUTO_BUF out = { 0 };

	vec_for_each(request, &jobs->processes) {
		if (describe_process(request, &out) == -EACCES)
			notes_add(
				keeper->opts.notes,
				"cannot read the maps of process %u, so its code will have no names; that takes CAP_SYS_PTRACE",
				request->pid);
		for_each_mapping(record, &out)
			identify(keeper, record);
		write_records(keeper, &out);
	}
	/* The record is already written, so a second one, a nanosecond later, takes its place. */
	for_each_mapping(record, &jobs->mappings) {
		if (!identify(keeper, record))
			continue;
		synth_trailer_of(&record->header)->time_ns++;
		buf_add(&out, record, record->header.size);
	}
	write_records(keeper, &out);
}

static void *run(void *argument)
{
	struct keeper *keeper = argument;

	pthread_setname_np(pthread_self(), "hytrace-keeper");
	pthread_mutex_lock(&keeper->lock);
	while (!keeper->stop_asked) {
		struct keeper_jobs jobs = keeper->queue;
		uint64_t submitted = keeper->submitted;

		if (keeper->done == submitted) {
			pthread_cond_wait(&keeper->changed, &keeper->lock);
			continue;
		}
		keeper->queue = (struct keeper_jobs){ 0 };
		pthread_mutex_unlock(&keeper->lock);
		work(keeper, &jobs);
		keeper_jobs_deinit(&jobs);
		pthread_mutex_lock(&keeper->lock);
		keeper->done = submitted;
		pthread_cond_broadcast(&keeper->changed);
	}
	pthread_mutex_unlock(&keeper->lock);
	return NULL;
}

int keeper_new(const struct keeper_opts *opts, struct keeper **out, struct error *err)
{
	AUTO_FREE struct keeper *keeper = malloc(sizeof(*keeper));
	int ret;

	if (!keeper)
		return error_no_memory(err);
	*keeper = (struct keeper){ .opts = *opts,
				   .lock = PTHREAD_MUTEX_INITIALIZER,
				   .changed = PTHREAD_COND_INITIALIZER };
	kernel_code_vdso_id(&keeper->vdso_id);
	ret = -pthread_create(&keeper->handle, NULL, run, keeper);
	if (ret)
		return error_sys(err, ret, "cannot start a thread");
	*out = TAKE(keeper);
	return 0;
}

void keeper_free(struct keeper *keeper)
{
	bool is_abandoned;

	if (!keeper)
		return;
	pthread_mutex_lock(&keeper->lock);
	keeper->stop_asked = true;
	is_abandoned = keeper->is_abandoned = keeper->done != keeper->submitted;
	pthread_cond_broadcast(&keeper->changed);
	pthread_mutex_unlock(&keeper->lock);
	if (is_abandoned) {
		pthread_detach(keeper->handle);
		return;
	}
	pthread_join(keeper->handle, NULL);
	keeper_jobs_deinit(&keeper->queue);
	free(keeper);
}

int keeper_submit(struct keeper *keeper, struct keeper_jobs *jobs)
{
	struct keeper_jobs *queue = &keeper->queue;
	int ret;

	pthread_mutex_lock(&keeper->lock);
	if (jobs->processes.count || jobs->mappings.size) {
		vec_for_each(request, &jobs->processes)
			queue->mappings.failed |= !!vec_push(&queue->processes, *request);
		buf_add(&queue->mappings, jobs->mappings.data, jobs->mappings.size);
		keeper->submitted++;
		pthread_cond_broadcast(&keeper->changed);
	}
	ret = queue->mappings.failed || jobs->mappings.failed ? -ENOMEM : keeper->error;
	pthread_mutex_unlock(&keeper->lock);
	jobs->processes.count = jobs->mappings.size = 0;
	return ret;
}

bool keeper_sync(struct keeper *keeper)
{
	bool is_stuck = false;
	uint64_t wanted;

	pthread_mutex_lock(&keeper->lock);
	for (wanted = keeper->submitted; keeper->done < wanted && !is_stuck;) {
		unsigned int progress = keeper->progress;
		struct timespec deadline;

		clock_gettime(CLOCK_MONOTONIC, &deadline);
		deadline.tv_sec += PATIENCE_SECONDS;
		is_stuck = pthread_cond_clockwait(&keeper->changed, &keeper->lock, CLOCK_MONOTONIC,
						  &deadline) &&
			   keeper->progress == progress;
	}
	pthread_mutex_unlock(&keeper->lock);
	if (is_stuck)
		notes_add(
			keeper->opts.notes,
			"a file or a map of the target does not answer, so some code may have no names");
	return !is_stuck;
}
