// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/assets/jit_maps.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/io.h"
#include "perfdata/layout.h"
#include "record/disk/output_dir.h"
#include "record/disk/record_file.h"
#include "symbols/jit_map.h"
#include "sys/task_state.h"
#include "sys/untrusted_path.h"

#define READ_LIMIT (256 * MIB) /* of one process's map */
#define TOTAL_LIMIT GIB
#define CHUNK_SIZE (256 * KIB)
/* /proc gives the birth of a process only roughly. */
#define BIRTH_SLACK_NS (2 * NS_PER_SEC)

struct source {
	uint32_t pid, inner_pid;
	/* Holding the namespace keeps a private /tmp mounted after the process has gone. */
	int root_fd, namespace_fd, map_fd;
	uid_t owner, parents_owner; /* the second only if it was gone before it could be asked */
	bool was_gone;
	uint64_t born_wall_ns, died_wall_ns; /* 0 if unknown */
	const char *refusal;		     /* why the file at its path is not used */
	ino_t inode;
	uint64_t offset, bytes_read; /* of lines that have their newline */
	size_t open_line_size;	     /* of the line after those, if it has been copied */
	bool has_bad_lines;
	char before_offset[32]; /* tells an appended file from a rewritten one */
	struct record_file copy;
};

static void source_free(struct source *source)
{
	close_at(&source->root_fd);
	close_at(&source->namespace_fd);
	close_at(&source->map_fd);
	free(source);
}

void jit_maps_deinit(struct jit_maps *maps)
{
	u64map_for_each(entry, &maps->sources)
		source_free(entry->value);
	u64map_deinit(&maps->sources);
}

bool jit_map_is_own(const struct stat *status, uid_t owner, uint64_t birth_wall_ns)
{
	return (!status->st_uid || status->st_uid == owner) &&
	       clock_timespec_ns(status->st_mtim) + BIRTH_SLACK_NS >= birth_wall_ns;
}

/* The clocks are read in this order so that a delay between them cannot make a death too early. */
static uint64_t wall_time_of(uint64_t time_ns)
{
	uint64_t age_ns = clock_now_ns() - time_ns;

	return time_ns ? clock_read_ns(CLOCK_REALTIME) - age_ns : 0;
}

/* Both give 0 for a task that is gone. */
static uint64_t birth_wall_ns(uint32_t pid)
{
	struct task_state state;

	return task_state_read(pid, &state) ? 0 : state.birth_wall_ns;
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

void jit_maps_add(struct jit_maps *maps, const struct jit_process *process, uint32_t tid)
{
	struct source *source;

	if (maps->own_dir_fd < 0 || u64map_get(&maps->sources, process->pid))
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
		.pid = process->pid,
		.inner_pid = process->inner_pid,
		.root_fd = -1,
		.namespace_fd = -1,
		.map_fd = -1,
		.owner = owner_of(tid) ?: process->owner,
		.born_wall_ns = wall_time_of(process->birth_ns) ?: birth_wall_ns(process->pid),
		.copy = RECORD_FILE_INIT,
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
}

/* Why the file may be another process's; NULL if nothing says so. */
static const char *judge(struct source *source, const struct stat *status)
{
	uint64_t changed_ns = clock_timespec_ns(status->st_mtim);

	/* It may have changed its user since. */
	if (status->st_uid && status->st_uid != source->owner && !source->was_gone)
		source->owner = owner_of(source->pid) ?: source->owner;
	if (status->st_uid && status->st_uid != source->owner &&
	    status->st_uid != source->parents_owner)
		return "its owner is not root, nor a user that the process was seen to run as";
	if (!jit_map_is_own(status, status->st_uid, source->born_wall_ns))
		return "it is older than the process";
	/* PID namespaces that share a /tmp use the same names one after another. */
	if (source->died_wall_ns && changed_ns > source->died_wall_ns)
		return "it was written after the process had ended";
	return NULL;
}

/* Returns whether there is a file to read. The one that is open stays in use if its name is gone.
 */
static bool find_map(struct source *source)
{
	AUTO_CLOSE int fd = -1;
	struct stat status;
	char path[48];

	snprintf(path, sizeof(path), "/tmp/perf-%u.map", source->inner_pid);
	fd = untrusted_open(source->root_fd, path);
	if (fd == -EACCES)
		source->refusal = "it may not be read";
	if (fd < 0 || fstat(fd, &status))
		return source->map_fd >= 0;
	source->refusal = judge(source, &status);
	if (source->map_fd >= 0 && status.st_ino == source->inode)
		return !source->refusal;
	if (source->refusal)
		return source->map_fd >= 0;
	close_at(&source->map_fd);
	source->map_fd = take_fd(&fd);
	source->inode = status.st_ino;
	source->offset = source->open_line_size = 0;
	return true;
}

static int append(struct jit_maps *maps, struct source *source, const struct buf *lines)
{
	AUTO_CLOSE int dir_fd = output_make_dir(maps->own_dir_fd, RECORDING_JIT_DIR);
	char name[THREAD_FILE_NAME_SIZE];
	int ret = dir_fd;

	snprintf(name, sizeof(name), "perf-%u.map", source->pid);
	/* A pid that is used again finds its name taken, and the first process keeps the names. */
	if (ret >= 0)
		ret = source->copy.name[0] ? record_file_reopen(&source->copy, dir_fd)
					   : record_file_create(&source->copy, dir_fd, name);
	ret = ret ?: record_file_append(&source->copy, lines->data, lines->size);
	maps->size += ret ? 0 : lines->size;
	return record_file_close(&source->copy) ?: ret;
}

/* Only entries are copied, since the file may be a link to one that is none of the target's. */
static bool take_line(const char *line, size_t length, struct buf *out)
{
	struct jit_entry entry;

	if (!jit_map_parse_line(line, length, &entry))
		return false;
	buf_printf(out, "%" PRIx64 " %" PRIx64 " %.*s\n", entry.start, entry.size,
		   (int)entry.name_length, entry.name);
	return true;
}

/* Returns the bytes of the lines that have their newline. */
static size_t take_lines(struct source *source, const char *text, size_t size, struct buf *out)
{
	const char *line = text, *end;

	for (; (end = memchr(line, '\n', text + size - line)); line = end + 1)
		if (!take_line(line, end - line, out) &&
		    strspn(line, " \t\r") < (size_t)(end - line))
			source->has_bad_lines = true;
	return line - text;
}

static void rewind_if_rewritten(struct source *source)
{
	char seen[sizeof(source->before_offset)];
	ssize_t size = MIN(source->offset, sizeof(seen));

	if (io_pread_all(source->map_fd, seen, size, source->offset - size) != size ||
	    memcmp(seen, source->before_offset, size))
		source->offset = source->open_line_size = 0;
}

/* Copies the entries in the `size` bytes that were read from source->offset on. */
static int copy_chunk(struct jit_maps *maps, struct source *source, const char *chunk, size_t size)
{
	AUTO_BUF lines = { 0 };
	size_t taken = take_lines(source, chunk, size, &lines), tail;
	size_t open_line_size = 0;
	int ret;

	if (size == CHUNK_SIZE) {
		taken = taken ?: size;
	} else if (jit_map_ends_whole(source->offset + size)) {
		/* If more of this line comes, it is copied again, and the last name wins. */
		open_line_size = size - taken;
		if (taken || open_line_size != source->open_line_size)
			take_line(chunk + taken, open_line_size, &lines);
	}
	ret = lines.failed ? -ENOMEM : lines.size ? append(maps, source, &lines) : 0;
	if (ret)
		return ret;
	source->open_line_size = open_line_size;
	source->offset += taken;
	source->bytes_read += taken;
	tail = MIN(source->offset, sizeof(source->before_offset));
	io_pread_all(source->map_fd, source->before_offset, tail, source->offset - tail);
	return 0;
}

static void update(struct jit_maps *maps, struct source *source)
{
	AUTO_FREE char *chunk = NULL;
	ssize_t got = CHUNK_SIZE;
	int ret = 0;

	if (source->root_fd < 0 || !find_map(source) || !(chunk = malloc(CHUNK_SIZE)))
		return;
	rewind_if_rewritten(source);
	while (!ret && got == CHUNK_SIZE) {
		if (source->bytes_read >= READ_LIMIT || maps->size >= TOTAL_LIMIT) {
			ret = -EFBIG;
			break;
		}
		got = io_pread_all(source->map_fd, chunk, CHUNK_SIZE, source->offset);
		ret = got < 0 ? got : copy_chunk(maps, source, chunk, got);
	}
	if (ret)
		notes_add(maps->notes, "the JIT map of process %u is kept only in part: %s",
			  source->pid, strerrordesc_np(-ret));
}

static void update_for_good(struct jit_maps *maps, struct source *source)
{
	update(maps, source);
	if (source->refusal)
		notes_add(maps->notes, "/tmp/perf-%u.map %s the JIT map of process %u: %s",
			  source->inner_pid,
			  source->map_fd < 0 ? "was not taken as" : "no longer counts as",
			  source->pid, source->refusal);
	if (source->has_bad_lines)
		notes_add(
			maps->notes,
			"the JIT map of process %u has lines that are not `START SIZE name` in hex; they are left out",
			source->pid);
}

void jit_maps_remove(struct jit_maps *maps, uint32_t pid, uint64_t death_ns)
{
	struct source *source = u64map_remove(&maps->sources, pid);

	if (!source)
		return;
	source->died_wall_ns = wall_time_of(death_ns);
	update_for_good(maps, source);
	source_free(source);
}

void jit_maps_update(struct jit_maps *maps)
{
	u64map_for_each(entry, &maps->sources) {
		struct source *source = entry->value;

		/* Its file cannot be judged before the time of its death is known. */
		if (!source->was_gone)
			update(maps, source);
	}
}

void jit_maps_finish(struct jit_maps *maps)
{
	u64map_for_each(entry, &maps->sources)
		update_for_good(maps, entry->value);
}
