// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/assets/jit_maps.h"

#include <ctype.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/io.h"
#include "perfdata/layout.h"
#include "record/disk/output_dir.h"
#include "record/disk/record_file.h"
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
	uid_t owner;
	uint64_t born_wall_ns;
	ino_t inode;
	uint64_t offset, bytes_read;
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

void jit_maps_add(struct jit_maps *maps, uint32_t pid, uint32_t tid, uint32_t inner_pid)
{
	struct source *source;
	char path[48];

	if (maps->own_dir_fd < 0 || u64map_get(&maps->sources, pid))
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
	snprintf(path, sizeof(path), "/proc/%u/ns/mnt", tid);
	*source = (struct source){ .pid = pid,
				   .inner_pid = inner_pid,
				   .root_fd = untrusted_open_root(tid),
				   .namespace_fd = open(path, O_RDONLY | O_CLOEXEC),
				   .map_fd = -1,
				   .owner = owner_of(tid),
				   .born_wall_ns = birth_wall_ns(pid),
				   .copy = RECORD_FILE_INIT };
	if (source->root_fd < 0 || u64map_put(&maps->sources, pid, source))
		source_free(source);
}

static bool is_its_own(struct source *source, const struct stat *status)
{
	/* It may have changed its user since. */
	if (status->st_uid && status->st_uid != source->owner)
		source->owner = owner_of(source->pid) ?: source->owner;
	return jit_map_is_own(status, source->owner, source->born_wall_ns);
}

/* The file that is open stays in use if its name is gone. */
static void find_map(struct source *source)
{
	AUTO_CLOSE int fd = -1;
	struct stat status;
	char path[48];

	snprintf(path, sizeof(path), "/tmp/perf-%u.map", source->inner_pid);
	fd = untrusted_open(source->root_fd, path);
	if (fd < 0 || fstat(fd, &status) ||
	    (source->map_fd >= 0 && status.st_ino == source->inode) || !is_its_own(source, &status))
		return;
	close_at(&source->map_fd);
	source->map_fd = take_fd(&fd);
	source->inode = status.st_ino;
	source->offset = 0;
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

/* Keeps only what looks like "START SIZE name". Returns the bytes of whole lines. */
static size_t take_lines(const char *text, size_t size, struct buf *out)
{
	const char *line = text, *end;

	for (; (end = memchr(line, '\n', text + size - line)); line = end + 1)
		if (isxdigit((unsigned char)*line) && memchr(line, ' ', end - line) &&
		    !memchr(line, '\0', end - line))
			buf_add(out, line, end + 1 - line);
	return line - text;
}

static void rewind_if_rewritten(struct source *source)
{
	char seen[sizeof(source->before_offset)];
	ssize_t size = MIN(source->offset, sizeof(seen));

	if (io_pread_all(source->map_fd, seen, size, source->offset - size) != size ||
	    memcmp(seen, source->before_offset, size))
		source->offset = 0;
}

static void update(struct jit_maps *maps, struct source *source)
{
	AUTO_FREE char *chunk = NULL;
	ssize_t got = CHUNK_SIZE;
	int ret = 0;

	find_map(source);
	if (source->map_fd < 0 || !(chunk = malloc(CHUNK_SIZE)))
		return;
	rewind_if_rewritten(source);
	while (!ret && got == CHUNK_SIZE) {
		AUTO_BUF lines = { 0 };
		size_t taken, tail;

		if (source->bytes_read >= READ_LIMIT || maps->size >= TOTAL_LIMIT) {
			ret = -EFBIG;
			break;
		}
		got = io_pread_all(source->map_fd, chunk, CHUNK_SIZE, source->offset);
		taken = got > 0 ? take_lines(chunk, got, &lines) : 0;
		if (!taken && got == CHUNK_SIZE)
			taken = got;
		source->offset += taken;
		source->bytes_read += taken;
		tail = MIN(source->offset, sizeof(source->before_offset));
		io_pread_all(source->map_fd, source->before_offset, tail, source->offset - tail);
		ret = lines.size ? append(maps, source, &lines) : 0;
	}
	if (ret)
		notes_add(maps->notes, "the JIT map of process %u is kept only in part: %s",
			  source->pid, strerrordesc_np(-ret));
}

void jit_maps_remove(struct jit_maps *maps, uint32_t pid)
{
	struct source *source = u64map_remove(&maps->sources, pid);

	if (!source)
		return;
	update(maps, source);
	source_free(source);
}

void jit_maps_update(struct jit_maps *maps)
{
	u64map_for_each(entry, &maps->sources)
		update(maps, entry->value);
}
