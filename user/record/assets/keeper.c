// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/assets/keeper.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/text.h"
#include "perfdata/synth.h"
#include "record/assets/binary_cache.h"
#include "record/assets/census.h"
#include "record/assets/container_names.h"
#include "record/assets/describe.h"
#include "record/assets/jit_maps.h"
#include "record/assets/kernel_code.h"
#include "record/assets/path_alias.h"
#include "record/assets/titles.h"
#include "symbols/jit_dump.h"

#define PATIENCE_NS (5 * NS_PER_SEC)
#define REVIEW_EVERY_NS (500 * NS_PER_MS)
/* It races with processes that live for a millisecond. */
#define KEEPER_NICE (-15)

/* In the queue, among records of maps and command lines. The header's type is an enum keeper_news.
 */
struct news {
	struct perf_event_header header;
	struct hy_track_notice notice;
};

struct keeper {
	/* The thread may be left behind, so it follows these pointers only under the lock. */
	struct keeper_opts opts;
	struct notes notes; /* a relay to opts.notes */
	char *container;
	bool takes_census; /* the sink keeps maps in memory */
	bool sink_takes_files, has_recording;
	int dir_fd, own_dir_fd; /* copies of those of opts.dir; -1 to keep nothing */

	struct build_id vdso_id;
	struct path_aliases aliases;
	struct container_names containers;
	pthread_t handle;
	atomic_uint progress;

	/* The thread's own. */
	struct u64map processes; /* struct jit_process, by pid */
	struct roots roots;
	struct bundle *bundle;
	struct jit_maps jit_maps;
	struct census census;
	struct titles titles;
	struct u64map offered; /* since the last review, by mapped_file_key() */
	struct buf out, gaps, jit_news;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct buf queue;
	bool (*take_file)(void *context, int fd);
	void *take_context;
	void (*meet)(void *context, const struct runtime_process *process);
	void *meet_context;
	enum keeper_goal goal;
	uint64_t asked, done;
	bool stop_asked, is_stuck;
	int error;
};

void keeper_add_news(struct buf *jobs, enum keeper_news news, const struct hy_track_notice *notice)
{
	buf_add(jobs, &(struct news){ { news, 0, sizeof(struct news) }, *notice },
		sizeof(struct news));
}

/* A 32-bit process has another vDSO. */
static void identify_vdso(const struct keeper *keeper, struct perf_record_mmap2 *record)
{
	if (keeper->vdso_id.size && record->start > UINT32_MAX && !strcmp(record->path, "[vdso]"))
		mapped_file_set_id(record, &keeper->vdso_id);
}

/* Only perf needs the aliases, and they last. */
static void add_map(struct keeper *keeper, const struct perf_record_mmap2 *record, struct buf *out)
{
	if (keeper->has_recording)
		path_aliases_add_record(&keeper->aliases, record, out);
	else
		buf_add(out, record, record->header.size);
}

void keeper_add_mapping(struct keeper *keeper, struct buf *jobs, struct perf_record_mmap2 *record,
			struct buf *track)
{
	identify_vdso(keeper, record);
	add_map(keeper, record, track);
	if (record->path[0] == '/' && (record->prot & PROT_EXEC || keeper->takes_census))
		buf_add(jobs, record, record->header.size);
}

static void count_progress(void *keeper)
{
	((struct keeper *)keeper)->progress++;
}

void keeper_offer_files(struct keeper *keeper, bool (*take)(void *context, int fd), void *context)
{
	pthread_mutex_lock(&keeper->lock);
	__atomic_store_n(&keeper->take_file, take, __ATOMIC_RELAXED);
	keeper->take_context = context;
	pthread_mutex_unlock(&keeper->lock);
}

static void offer_file(struct keeper *keeper, const struct perf_record_mmap2 *record, pid_t parent)
{
	uint64_t key = mapped_file_key(record);
	struct mapped_file file;
	bool is_taken;

	if (!(keeper->sink_takes_files || __atomic_load_n(&keeper->take_file, __ATOMIC_RELAXED)) ||
	    u64map_get(&keeper->offered, key) ||
	    mapped_file_open(record, parent, &keeper->roots, &file))
		return;
	pthread_mutex_lock(&keeper->lock);
	if (keeper->sink_takes_files && !keeper->stop_asked)
		keeper->opts.sink->ops->offer_file(keeper->opts.sink, file.fd);
	is_taken = keeper->take_file && keeper->take_file(keeper->take_context, file.fd);
	pthread_mutex_unlock(&keeper->lock);
	if (is_taken || !__atomic_load_n(&keeper->take_file, __ATOMIC_RELAXED))
		u64map_put(&keeper->offered, key, keeper);
	if (!is_taken)
		close(file.fd);
}

void keeper_offer_processes(struct keeper *keeper,
			    void (*meet)(void *context, const struct runtime_process *process),
			    void *context)
{
	pthread_mutex_lock(&keeper->lock);
	__atomic_store_n(&keeper->meet, meet, __ATOMIC_RELAXED);
	keeper->meet_context = context;
	pthread_mutex_unlock(&keeper->lock);
}

static void offer_process(struct keeper *keeper, const struct perf_record_mmap2 *record,
			  pid_t parent)
{
	struct runtime_process process = { .pid = record->pid };
	struct mapped_file file;
	bool is_located;

	if (!__atomic_load_n(&keeper->meet, __ATOMIC_RELAXED) ||
	    !runtime_is_library(record->path) ||
	    mapped_file_open(record, parent, &keeper->roots, &file))
		return;
	is_located = runtime_locate(file.fd, record->start, record->offset, &process);
	close(file.fd);
	pthread_mutex_lock(&keeper->lock);
	if (is_located && keeper->meet)
		keeper->meet(keeper->meet_context, &process);
	pthread_mutex_unlock(&keeper->lock);
}

/* Returns whether the record has gained a build id. */
static bool take_mapping(struct keeper *keeper, struct perf_record_mmap2 *record)
{
	struct jit_process *process = u64map_get(&keeper->processes, record->pid);
	bool is_file = mapped_file_is_file(record);

	count_progress(keeper);
	if (process && jit_is_node(record->path))
		process->is_node = true;
	if (is_file && jit_dump_pid(record->path)) {
		if (process)
			jit_maps_add_dump(&keeper->jit_maps, process, record);
		return false;
	}
	if (process && record->path[0] == '/' &&
	    (!is_file || text_ends_with(record->path, " (deleted)")))
		jit_maps_add(&keeper->jit_maps, process, record->tid);
	if (is_file) {
		offer_file(keeper, record, process ? process->parent : 0);
		offer_process(keeper, record, process ? process->parent : 0);
	}
	return is_file && bundle_take(keeper->bundle, record, process ? process->parent : 0);
}

/* The record is already written, so a second one, a nanosecond later, takes its place. */
static void supersede(struct keeper *keeper, struct perf_event_header *record)
{
	synth_trailer_of(record)->time_ns++;
	add_map(keeper, (const void *)record, &keeper->out);
}

static void describe(struct keeper *keeper, const struct hy_track_notice *notice)
{
	struct describe_request request = { notice->ids.pid, notice->ids.tid, notice->stack_start,
					    notice->time_ns, keeper->opts.wants_unwind_tables };
	AUTO_BUF records = { 0 };

	if (describe_process(&request, &records) == -EACCES)
		notes_add(
			&keeper->notes,
			"cannot read the maps of process %u, so its code will have no names; that takes CAP_SYS_PTRACE",
			request.pid);
	for_each_record(record, &records) {
		identify_vdso(keeper, (void *)record);
		if (!(record->misc & PERF_RECORD_MISC_MMAP_DATA))
			take_mapping(keeper, (void *)record);
		add_map(keeper, (const void *)record, &keeper->out);
	}
}

/* Without BPF, /proc has to tell, and a process that is gone keeps the owner that it had. */
static void read_owner(const struct hy_track_notice *notice, struct jit_process *process)
{
	struct stat status;
	char path[32];

	if (!process)
		return;
	snprintf(path, sizeof(path), "/proc/%u", process->pid);
	if (notice->has_owner)
		process->owner = notice->owner;
	else if (notice->head.kind != HY_NOTICE_LEAVE && !stat(path, &status))
		process->owner = status.st_uid;
}

static struct jit_process *add_process(struct keeper *keeper, const struct hy_track_notice *notice)
{
	const struct jit_process *parent = u64map_get(&keeper->processes, notice->ids.ppid);
	bool is_birth =
		notice->head.kind == HY_NOTICE_JOIN && !(notice->flags & HY_THREAD_PREEXISTING);
	AUTO_FREE struct jit_process *process = malloc(sizeof(*process));

	if (!process || u64map_put(&keeper->processes, notice->ids.pid, process))
		return NULL;
	*process = (struct jit_process){ .pid = notice->ids.pid,
					 .owner = parent ? parent->owner : geteuid(),
					 .birth_ns = is_birth ? notice->time_ns : 0 };
	return TAKE(process);
}

static void meet(struct keeper *keeper, const struct hy_track_notice *notice)
{
	struct jit_process *process =
		u64map_get(&keeper->processes, notice->ids.pid) ?: add_process(keeper, notice);

	if (process) {
		process->parent = notice->ids.ppid;
		process->inner_pid = notice->inner_pid;
		process->foreign_mounts = notice->foreign_mounts;
		read_owner(notice, process);
	}
	if (keeper->has_recording)
		container_names_learn(&keeper->containers, notice->cgroup_id, notice->ids.tid,
				      notice->foreign_mounts &&
					      notice->inner_pid != notice->ids.pid,
				      keeper->container);
}

static void work(struct keeper *keeper, struct buf *jobs)
{
	/*
	 * First, since the maps of an exec come before its notice, and the process may be about to
	 * go.
	 */
	for_each_record(record, jobs) {
		const struct hy_track_notice *notice = &((struct news *)record)->notice;

		if (record->type < KEEPER_GONE && notice->foreign_mounts)
			roots_hold(&keeper->roots, notice->ids.tid, notice->foreign_mounts);
	}
	for_each_record(record, jobs) {
		const struct hy_track_notice *notice = &((struct news *)record)->notice;

		if (record->type == PERF_RECORD_MMAP2) {
			struct perf_record_mmap2 *map = (void *)record;

			if (keeper->takes_census)
				census_count(&keeper->census, map);
			if (map->prot & PROT_EXEC && take_mapping(keeper, map))
				supersede(keeper, record);
		} else if (record->type == PERF_RECORD_ITRACE_START) {
			titles_learn(&keeper->titles, record);
		} else if (record->type == KEEPER_GONE) {
			titles_forget(&keeper->titles, notice->ids.pid);
			read_owner(notice, u64map_get(&keeper->processes, notice->ids.pid));
			jit_maps_remove(&keeper->jit_maps, notice->ids.pid, notice->time_ns,
					notice->flags & HY_THREAD_EXITED);
			census_forget(&keeper->census, notice->ids.pid);
			free(u64map_remove(&keeper->processes, notice->ids.pid));
		} else {
			meet(keeper, notice);
			if (keeper->opts.wants_argv && !(notice->flags & HY_THREAD_KERNEL))
				titles_meet(&keeper->titles, notice,
					    record->type == KEEPER_DESCRIBE);
			if (record->type == KEEPER_DESCRIBE)
				describe(keeper, notice);
		}
	}
}

static void review(struct keeper *keeper, bool is_thorough)
{
	AUTO_BUF renamed = { 0 };

	bundle_review(keeper->bundle, is_thorough, &renamed);
	for_each_record(record, &renamed)
		supersede(keeper, record);
	u64map_deinit(&keeper->offered);
	roots_expire(&keeper->roots, clock_now_ns());
}

/* Returns when to do so again. */
static uint64_t look_for_changes(struct keeper *keeper, bool is_thorough)
{
	uint64_t jit_ns = jit_maps_update(&keeper->jit_maps, is_thorough);
	uint64_t titles_ns = titles_update(&keeper->titles, is_thorough, &keeper->out);

	return MIN(jit_ns, titles_ns);
}

static void keep_vdso(struct keeper *keeper)
{
	size_t size;
	const void *image = kernel_code_vdso(&size);

	if (keeper->dir_fd >= 0 && keeper->vdso_id.size)
		binary_cache_add_vdso(keeper->dir_fd, &keeper->vdso_id, image, size);
}

/* With the lock held. At a rotation, the borrowed descriptors come to stand for the next part. */
static void follow_dir(struct keeper *keeper)
{
	if (keeper->dir_fd >= 0 &&
	    (dup3(keeper->opts.dir->fd, keeper->dir_fd, O_CLOEXEC) < 0 ||
	     dup3(keeper->opts.dir->own_fd, keeper->own_dir_fd, O_CLOEXEC) < 0))
		keeper->error = -errno;
}

/* With the lock held. */
static void write_out(struct keeper *keeper)
{
	struct sink *sink = keeper->opts.sink;

	if (keeper->out.failed || keeper->gaps.failed || keeper->jit_news.failed)
		keeper->error = -ENOMEM;
	else if (keeper->out.size && !keeper->stop_asked && !keeper->error)
		keeper->error = sink->ops->write_track(sink, &keeper->out);
	if (keeper->gaps.size && !keeper->stop_asked && !keeper->error)
		keeper->error = sink->ops->write_gaps(sink, &keeper->gaps);
	if (keeper->jit_news.size && !keeper->stop_asked && !keeper->error)
		keeper->error = sink->ops->write_jit_news(sink, &keeper->jit_news);
	keeper->out.size = keeper->gaps.size = 0;
	buf_deinit(&keeper->jit_news);
}

static int wait_until(struct keeper *keeper, uint64_t deadline_ns)
{
	struct timespec deadline = clock_deadline(deadline_ns);

	return pthread_cond_clockwait(&keeper->changed, &keeper->lock, CLOCK_MONOTONIC, &deadline);
}

static void destroy(struct keeper *keeper)
{
	bundle_free(keeper->bundle);
	jit_maps_deinit(&keeper->jit_maps);
	roots_deinit(&keeper->roots);
	u64map_deinit_values(&keeper->processes);
	container_names_deinit(&keeper->containers);
	path_aliases_deinit(&keeper->aliases);
	u64map_deinit(&keeper->offered);
	titles_deinit(&keeper->titles);
	census_deinit(&keeper->census);
	buf_deinit(&keeper->out);
	buf_deinit(&keeper->gaps);
	buf_deinit(&keeper->jit_news);
	buf_deinit(&keeper->queue);
	close_at(&keeper->dir_fd);
	close_at(&keeper->own_dir_fd);
	free(keeper->container);
	free(keeper);
}

static void *run(void *argument)
{
	struct keeper *keeper = argument;
	uint64_t review_ns = clock_now_ns() + REVIEW_EVERY_NS;
	bool is_abandoned;

	pthread_setname_np(pthread_self(), "hytrace-keeper");
	setpriority(PRIO_PROCESS, gettid(), KEEPER_NICE);
	keep_vdso(keeper);
	pthread_mutex_lock(&keeper->lock);
	while (!keeper->stop_asked) {
		enum keeper_goal goal =
			keeper->asked > keeper->done ? keeper->goal : KEEPER_DESCRIBED;
		AUTO_BUF jobs = keeper->queue;
		uint64_t asked = keeper->asked, due_ns;
		bool has_more;

		keeper->queue = (struct buf){ 0 };
		follow_dir(keeper);
		pthread_mutex_unlock(&keeper->lock);
		work(keeper, &jobs);
		due_ns = look_for_changes(keeper, goal != KEEPER_DESCRIBED);
		census_take(&keeper->census, goal == KEEPER_CURRENT, &keeper->gaps);
		/* One copy at a time, so that new work does not wait behind all of them. */
		has_more = jobs.size || (asked == keeper->done && bundle_copy_next(keeper->bundle));
		if (goal != KEEPER_DESCRIBED || clock_now_ns() >= review_ns) {
			review(keeper, goal != KEEPER_DESCRIBED);
			review_ns = clock_now_ns() + REVIEW_EVERY_NS;
		}
		if (goal == KEEPER_FINISHED) {
			bundle_finish(keeper->bundle);
			jit_maps_finish(&keeper->jit_maps);
			review_ns = due_ns = INT64_MAX;
		}
		pthread_mutex_lock(&keeper->lock);
		write_out(keeper);
		has_more |= asked != keeper->done;
		keeper->done = asked;
		pthread_cond_broadcast(&keeper->changed);
		if (!has_more && !keeper->queue.size && keeper->asked == asked &&
		    !keeper->stop_asked)
			wait_until(keeper, MIN(review_ns, due_ns));
	}
	is_abandoned = keeper->is_stuck;
	pthread_mutex_unlock(&keeper->lock);
	if (is_abandoned)
		destroy(keeper);
	return NULL;
}

static int copy_dir(struct keeper *keeper)
{
	const struct output_dir *dir = keeper->opts.dir;

	if (!dir || keeper->opts.bundle == BUNDLE_NONE)
		return 0;
	keeper->dir_fd = fcntl(dir->fd, F_DUPFD_CLOEXEC, 0);
	keeper->own_dir_fd = fcntl(dir->own_fd, F_DUPFD_CLOEXEC, 0);
	return keeper->dir_fd < 0 || keeper->own_dir_fd < 0 ? -errno : 0;
}

static int start(struct keeper *keeper)
{
	struct bundle_opts bundle = {
		.mode = keeper->dir_fd < 0 ? BUNDLE_NONE : keeper->opts.bundle,
		.dir_fd = keeper->dir_fd,
		.open_files = keeper->opts.open_files / 2,
		.roots = &keeper->roots,
		.notes = &keeper->notes,
		.progress = count_progress,
		.context = keeper,
	};

	keeper->titles = (struct titles){ .progress = count_progress, .context = keeper };
	keeper->jit_maps = (struct jit_maps){ .own_dir_fd = keeper->own_dir_fd,
					      .max_sources = MAX(keeper->opts.open_files / 8, 1),
					      .notes = &keeper->notes,
					      .roots = &keeper->roots };
	if (keeper->opts.sink && keeper->opts.sink->ops->write_jit_news)
		keeper->jit_maps.news = &keeper->jit_news;
	return bundle_new(&bundle, &keeper->bundle)
		       ?: -pthread_create(&keeper->handle, NULL, run, keeper);
}

int keeper_new(const struct keeper_opts *opts, struct keeper **out, struct error *err)
{
	struct keeper *keeper = malloc(sizeof(*keeper));
	int ret;

	if (!keeper)
		return error_no_memory(err);
	*keeper = (struct keeper){
		.opts = *opts,
		.takes_census = opts->sink && opts->sink->ops->write_gaps,
		.sink_takes_files = !opts->dir && opts->sink && opts->sink->ops->offer_file,
		.has_recording = opts->dir,
		.container = strdup(opts->container),
		.dir_fd = -1,
		.own_dir_fd = -1,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.changed = PTHREAD_COND_INITIALIZER,
	};
	kernel_code_vdso_id(&keeper->vdso_id);
	path_aliases_init(&keeper->aliases);
	container_names_init(&keeper->containers);
	notes_init_relay(&keeper->notes, opts->notes);
	ret = keeper->container ? copy_dir(keeper) ?: start(keeper) : -ENOMEM;
	if (ret) {
		destroy(keeper);
		return error_sys(err, ret, "cannot start a thread");
	}
	*out = keeper;
	return 0;
}

void keeper_free(struct keeper *keeper)
{
	bool is_stuck;

	if (!keeper)
		return;
	pthread_mutex_lock(&keeper->lock);
	keeper->stop_asked = true;
	is_stuck = keeper->is_stuck;
	if (is_stuck) {
		notes_cut_relay(&keeper->notes);
		pthread_detach(keeper->handle);
	}
	pthread_cond_broadcast(&keeper->changed);
	pthread_mutex_unlock(&keeper->lock);
	if (is_stuck) /* it frees itself if it ever wakes */
		return;
	pthread_join(keeper->handle, NULL);
	destroy(keeper);
}

int keeper_submit(struct keeper *keeper, struct buf *jobs)
{
	int ret;

	pthread_mutex_lock(&keeper->lock);
	/* Or a keeper that is stuck would have its queue grow without end. */
	if (jobs->size && keeper->queue.size < 64 * MIB) {
		buf_add(&keeper->queue, jobs->data, jobs->size);
		pthread_cond_broadcast(&keeper->changed);
	}
	ret = keeper->queue.failed || jobs->failed ? -ENOMEM : keeper->error;
	pthread_mutex_unlock(&keeper->lock);
	jobs->size = 0;
	return ret;
}

void keeper_sync(struct keeper *keeper, enum keeper_goal goal)
{
	bool is_stuck = false;

	pthread_mutex_lock(&keeper->lock);
	keeper->goal = goal;
	keeper->asked++;
	pthread_cond_broadcast(&keeper->changed);
	while (keeper->done < keeper->asked && !is_stuck) {
		unsigned int progress = keeper->progress;

		is_stuck = wait_until(keeper, clock_now_ns() + PATIENCE_NS) &&
			   keeper->progress == progress;
	}
	keeper->is_stuck = is_stuck;
	pthread_mutex_unlock(&keeper->lock);
	if (is_stuck)
		notes_add(
			keeper->opts.notes,
			"a file or a map of the target does not answer, so some code may have no names");
}

int keeper_copy_containers(struct keeper *keeper, struct manifest *manifest)
{
	return container_names_copy_to(&keeper->containers, manifest);
}
