// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/assets/jit_maps.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/hash.h"
#include "perfdata/layout.h"
#include "record/assets/jit_file.h"
#include "record/assets/mapped_file.h"
#include "record/disk/output_dir.h"
#include "record/disk/record_file.h"
#include "sys/task_state.h"
#include "sys/untrusted_path.h"

#define SOURCE_LIMIT (256 * MIB) /* of what is kept for one process */
#define TOTAL_LIMIT GIB
#define MAX_LEFTOVERS 4096
/* Lines are timed by looking for them, so this bounds how long a reused address has no name. */
#define LOOK_EVERY_NS (20 * NS_PER_MS)
#define LOOK_COST_NS (200 * NS_PER_US) /* with many processes, looks are this far apart */
#define SEARCH_EVERY_NS (500 * NS_PER_MS)

struct source {
	const struct jit_process *process;
	uint32_t pid, inner_pid;
	/* Holding the namespace keeps a private /tmp mounted after the process has gone. */
	int root_fd, namespace_fd;
	uid_t owner, parents_owner; /* the second only if it was gone before it could be asked */
	bool was_gone, has_mapped_dump;
	uint64_t birth_ns, born_wall_ns, died_wall_ns; /* 0 if unknown */
	uint64_t added_ns, search_ns;		       /* the second is when a search is due */
	const char *refusal; /* why the file at its map's path is not used */
	uint64_t map_key;
	struct jit_file map, dump;
	uint64_t kept_size;
};

/* The recording's map for one pid. */
struct copy {
	struct record_file file;
	uint64_t free_from_ns; /* until then, the pid was an earlier process's */
};

static void source_free(struct source *source)
{
	close_at(&source->root_fd);
	close_at(&source->namespace_fd);
	jit_file_deinit(&source->map);
	jit_file_deinit(&source->dump);
	free(source);
}

void jit_maps_deinit(struct jit_maps *maps)
{
	u64map_for_each(entry, &maps->sources)
		source_free(entry->value);
	u64map_deinit(&maps->sources);
	u64map_deinit_values(&maps->copies);
	u64map_deinit_values(&maps->leftovers);
}

/* The clocks are read in this order so that a delay between them cannot make a death too early. */
static uint64_t wall_time_of(uint64_t time_ns)
{
	uint64_t age_ns = clock_now_ns() - time_ns;

	return time_ns ? clock_read_ns(CLOCK_REALTIME) - age_ns : 0;
}

/* Both give 0 for a task that is gone. Since an old one's birth, the clock may have been set. */
static uint64_t birth_wall_ns(uint32_t pid)
{
	struct task_state state;

	if (task_state_read(pid, &state))
		return 0;
	return state.birth_wall_ns - MIN((clock_now_ns() - state.birth_ns) / 1000, 2 * NS_PER_SEC);
}

static uid_t owner_of(uint32_t tid)
{
	struct task_state state;

	return task_state_read_all(tid, &state) ? 0 : state.owner;
}

static bool enter_through_task(struct source *source, uint32_t tid)
{
	char path[48];

	source->root_fd = untrusted_open_root(tid);
	snprintf(path, sizeof(path), "/proc/%u/ns/mnt", tid);
	if (source->root_fd >= 0)
		source->namespace_fd = open(path, O_RDONLY | O_CLOEXEC);
	return source->root_fd >= 0;
}

/* Finds the root of a process that has gone, by the mount namespace that it was last seen in. */
static bool enter_without_it(const struct jit_maps *maps, struct source *source,
			     const struct jit_process *process)
{
	if (task_foreign_mounts(process->parent) == process->foreign_mounts &&
	    enter_through_task(source, process->parent))
		return true;
	if (!process->foreign_mounts)
		return enter_through_task(source, getpid());
	vec_for_each(held, &maps->roots->held) {
		if (held->inode != process->foreign_mounts)
			continue;
		source->namespace_fd = fcntl(held->fd, F_DUPFD_CLOEXEC, 0);
		source->root_fd = roots_open(held->fd);
	}
	return source->root_fd >= 0;
}

/* By name, since programs that only embed Node do not take its options. */
bool jit_is_node(const char *path)
{
	const char *name = basename(path);

	return !strcmp(name, "node") || !strcmp(name, "nodejs");
}

void jit_maps_add(struct jit_maps *maps, const struct jit_process *process, uint32_t tid)
{
	struct source *source;

	if ((maps->own_dir_fd < 0 && !maps->news) || u64map_get(&maps->sources, process->pid))
		return;
	if (maps->sources.count >= maps->max_sources) {
		notes_add(
			maps->notes,
			"more than %u processes generate code at once; not all their JIT maps are kept",
			maps->max_sources);
		return;
	}
	source = malloc(sizeof(*source));
	if (!source)
		return;
	*source = (struct source){
		.process = process,
		.pid = process->pid,
		.inner_pid = process->inner_pid,
		.root_fd = -1,
		.namespace_fd = -1,
		.owner = owner_of(tid) ?: process->owner,
		.born_wall_ns = wall_time_of(process->birth_ns) ?: birth_wall_ns(process->pid),
		.birth_ns = process->birth_ns,
		.added_ns = clock_now_ns(),
		.map = { .fd = -1, .looked_ns = process->birth_ns },
		.dump.fd = -1,
	};
	if (!enter_through_task(source, tid) && !enter_through_task(source, process->pid)) {
		source->was_gone = source->root_fd != -EACCES;
		source->parents_owner = source->was_gone ? owner_of(process->parent) : 0;
		if (!enter_without_it(maps, source, process))
			notes_add(
				maps->notes,
				"the /tmp of process %u was out of reach, so any JIT map that it wrote is not kept",
				process->pid);
	}
	if (u64map_put(&maps->sources, process->pid, source))
		source_free(source);
	maps->due_ns = 0;
}

/* PID namespaces that share a directory use the same names one after another. */
static bool is_written_later(const struct source *source, const struct stat *status)
{
	return source->died_wall_ns && clock_timespec_ns(status->st_mtim) > source->died_wall_ns;
}

static bool is_written_earlier(const struct source *source, const struct stat *status)
{
	return jit_file_written_by_wall_ns(status) < source->born_wall_ns;
}

/* Why the file may be another process's; NULL if nothing says so. */
static const char *judge(struct source *source, const struct stat *status)
{
	/* It may have changed its user since. */
	if (status->st_uid && status->st_uid != source->owner && !source->was_gone)
		source->owner = owner_of(source->pid) ?: source->owner;
	if (status->st_uid && status->st_uid != source->owner &&
	    status->st_uid != source->parents_owner)
		return "its owner is not root, nor a user that the process was seen to run as";
	if (is_written_earlier(source, status))
		return "it is older than the process";
	if (is_written_later(source, status))
		return "it was written after the process had ended";
	return NULL;
}

/* Some runtimes append to the map that they find, and its earlier lines are not theirs. */
static void remember_leftover(struct jit_maps *maps, uint64_t key, const struct jit_place *end)
{
	struct jit_place *copy = malloc(sizeof(*copy));

	if (maps->leftovers.count >= MAX_LEFTOVERS)
		u64map_deinit_values(&maps->leftovers);
	free(u64map_remove(&maps->leftovers, key));
	if (copy)
		*copy = *end;
	if (copy && u64map_put(&maps->leftovers, key, copy))
		free(copy);
}

/* The one that is open stays in use if its name is gone. Returns whether there is one to read. */
static bool find_map(struct jit_maps *maps, struct source *source)
{
	const struct jit_place *leftover;
	bool is_open = source->map.fd >= 0;
	AUTO_CLOSE int fd = -1;
	struct stat status;
	char path[48];
	uint64_t key;

	snprintf(path, sizeof(path), "/tmp/perf-%u.map", source->inner_pid);
	fd = untrusted_open(source->root_fd, path);
	if (fd == -EACCES)
		source->refusal = "it may not be read";
	if (fd < 0 || fstat(fd, &status))
		return is_open;
	key = hash_mix(hash_mix(source->inner_pid, status.st_dev), status.st_ino);
	source->refusal = judge(source, &status);
	if (is_open && key == source->map_key)
		return !source->refusal;
	if (is_written_earlier(source, &status)) {
		struct jit_place end = jit_file_end(fd, &status);

		remember_leftover(maps, key, &end);
	}
	leftover = u64map_get(&maps->leftovers, key);
	if (!source->refusal && leftover && jit_file_ends_at(&status, leftover))
		source->refusal = "it is older than the process";
	if (source->refusal)
		return is_open;
	source->map_key = key;
	jit_file_set_map(&source->map, take_fd(&fd), &status, leftover);
	return true;
}

static int write_copy(struct jit_maps *maps, uint32_t pid, struct record_file *file,
		      const struct buf *lines)
{
	AUTO_CLOSE int dir_fd = output_make_dir(maps->own_dir_fd, RECORDING_JIT_DIR);
	char name[THREAD_FILE_NAME_SIZE];
	int ret = dir_fd;

	snprintf(name, sizeof(name), "perf-%u.map", pid);
	if (ret >= 0)
		ret = file->name[0] ? record_file_reopen(file, dir_fd)
				    : record_file_create(file, dir_fd, name);
	ret = ret ?: record_file_append(file, lines->data, lines->size);
	return record_file_close(file) ?: ret;
}

static int append(struct jit_maps *maps, struct source *source, const struct buf *lines,
		  uint64_t ended_ns)
{
	struct jit_news news = { source->pid, lines->size, ended_ns };
	struct copy *copy = u64map_get(&maps->copies, source->pid);
	int ret = lines->failed ? -ENOMEM : 0;

	if (ended_ns)
		copy->free_from_ns = ended_ns + 1;
	if (!ret && maps->news) {
		buf_add(maps->news, &news, sizeof(news));
		buf_add(maps->news, lines->data, lines->size);
	}
	if (!ret && maps->own_dir_fd >= 0)
		ret = write_copy(maps, source->pid, &copy->file, lines);
	source->kept_size += lines->size;
	maps->size += lines->size;
	return ret;
}

static int begin_copy(struct jit_maps *maps, struct source *source)
{
	struct copy *copy = u64map_get(&maps->copies, source->pid);
	AUTO_BUF mark = { 0 };

	if (!copy) {
		copy = malloc(sizeof(*copy));
		if (!copy || u64map_put(&maps->copies, source->pid, copy)) {
			free(copy);
			return -ENOMEM;
		}
		*copy = (struct copy){ .file = RECORD_FILE_INIT };
	}
	jit_map_add_birth(&mark, MAX(source->birth_ns, copy->free_from_ns));
	return append(maps, source, &mark, 0);
}

static void copy_new_entries(struct jit_maps *maps, struct source *source, struct jit_file *file,
			     bool is_thorough)
{
	int ret = 0;

	for (bool has_more = jit_file_look(file, is_thorough); has_more && !ret;) {
		AUTO_BUF lines = { 0 };

		if (source->kept_size >= SOURCE_LIMIT || maps->size >= TOTAL_LIMIT)
			ret = -EFBIG;
		ret = ret ?: jit_file_read(file, &lines, &has_more);
		if (!ret && (lines.size || lines.failed))
			ret = (source->kept_size ? 0 : begin_copy(maps, source))
				      ?: append(maps, source, &lines, 0);
	}
	if (!ret)
		return;
	file->has_failed = true;
	notes_add(maps->notes, "the %s of process %u is kept only in part: %s",
		  file->is_dump ? "jitdump" : "JIT map", source->pid,
		  ret == -EBADMSG ? "it is damaged, or was written anew by another process"
				  : strerrordesc_np(-ret));
}

void jit_maps_add_dump(struct jit_maps *maps, const struct jit_process *process,
		       const struct perf_record_mmap2 *record)
{
	struct mapped_file file;
	struct source *source;

	/* A forked child still has its parent's mapped. */
	if (jit_dump_pid(record->path) != process->inner_pid)
		return;
	jit_maps_add(maps, process, record->tid);
	source = u64map_get(&maps->sources, process->pid);
	if (!source)
		return;
	source->has_mapped_dump = true;
	if (mapped_file_open(record, process->parent, maps->roots, &file)) {
		notes_add(maps->notes,
			  "the jitdump of process %u was out of reach, so it is not kept",
			  process->pid);
		return;
	}
	jit_file_set_dump(&source->dump, file.fd, process->pid, process->birth_ns);
	maps->due_ns = 0;
}

/* Node opens its map or dump before it generates any code. */
static void advise_on_node(struct jit_maps *maps, const struct source *source)
{
	if (!source->process->is_node || source->has_mapped_dump || source->refusal ||
	    maps->has_advised)
		return;
	maps->has_advised = true;
	notes_add(
		maps->notes,
		"process %u is Node, which names its JavaScript functions only if asked; start it with `NODE_OPTIONS='--perf-basic-prof --interpreted-frames-native-stack'`",
		source->pid);
}

/* A map is most likely to appear soon, so searches get rarer as the process gets older. */
static void update(struct jit_maps *maps, struct source *source, bool is_thorough)
{
	bool has_map = source->map.fd >= 0 && !source->refusal;
	uint64_t now_ns = clock_now_ns();
	struct stat status;

	if (source->root_fd >= 0 && (is_thorough || now_ns >= source->search_ns)) {
		has_map = find_map(maps, source);
		if (!has_map) {
			source->map.looked_ns = now_ns;
			advise_on_node(maps, source);
		}
		source->search_ns =
			now_ns + (has_map ? SEARCH_EVERY_NS
					  : MIN((now_ns - source->added_ns) / 4, SEARCH_EVERY_NS));
	}
	if (has_map)
		copy_new_entries(maps, source, &source->map, is_thorough);
	if (source->dump.fd < 0)
		return;
	if (source->died_wall_ns && !fstat(source->dump.fd, &status) &&
	    is_written_later(source, &status))
		notes_add(
			maps->notes,
			"the jitdump of process %u was written after the process had ended, so its last names are not kept",
			source->pid);
	else
		copy_new_entries(maps, source, &source->dump, is_thorough);
}

static void update_for_good(struct jit_maps *maps, struct source *source)
{
	update(maps, source, true);
	if (source->refusal)
		notes_add(maps->notes, "/tmp/perf-%u.map %s the JIT map of process %u: %s",
			  source->inner_pid,
			  source->map.fd < 0 ? "was not taken as" : "no longer counts as",
			  source->pid, source->refusal);
	if (source->map.has_bad_lines)
		notes_add(
			maps->notes,
			"the JIT map of process %u has lines that are not `START SIZE name` in hex; they are left out",
			source->pid);
}

void jit_maps_remove(struct jit_maps *maps, uint32_t pid, uint64_t time_ns, bool has_died)
{
	struct source *source = u64map_remove(&maps->sources, pid);
	AUTO_BUF mark = { 0 };

	if (!source)
		return;
	source->died_wall_ns = has_died ? wall_time_of(time_ns) : 0;
	update_for_good(maps, source);
	if (has_died && source->map.fd >= 0)
		remember_leftover(maps, source->map_key, &source->map.place);
	jit_map_add_end(&mark, time_ns);
	if (source->kept_size && append(maps, source, &mark, time_ns))
		notes_add(maps->notes, "cannot mark the end of process %u in its JIT map", pid);
	source_free(source);
}

static bool is_gone(uint32_t pid)
{
	return getpgid(pid) < 0 && errno == ESRCH;
}

uint64_t jit_maps_update(struct jit_maps *maps, bool is_thorough)
{
	uint64_t now_ns = clock_now_ns();
	uint64_t soonest_ns = now_ns + MAX(LOOK_EVERY_NS, maps->sources.count * LOOK_COST_NS);

	if (!is_thorough && now_ns < maps->due_ns)
		return maps->due_ns;
	maps->due_ns = INT64_MAX;
	u64map_for_each(entry, &maps->sources) {
		struct source *source = entry->value;

		/* Its files cannot be judged before the time of its death is known. */
		source->was_gone = source->was_gone || is_gone(source->pid);
		if (source->was_gone)
			continue;
		update(maps, source, is_thorough);
		if (source->map.fd >= 0 || source->dump.fd >= 0)
			maps->due_ns = soonest_ns;
		else if (source->root_fd >= 0)
			maps->due_ns = MIN(maps->due_ns, MAX(source->search_ns, soonest_ns));
	}
	return maps->due_ns;
}

void jit_maps_finish(struct jit_maps *maps)
{
	u64map_for_each(entry, &maps->sources)
		update_for_good(maps, entry->value);
}
