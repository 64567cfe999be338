// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/assets/live_files.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/cursor.h"
#include "base/text.h"
#include "perfdata/layout.h"
#include "record/assets/jit_maps.h"
#include "sys/untrusted_path.h"

#define HOLD_NS (10 * NS_PER_SEC)

struct live_jit_map {
	struct buf text;
	uint64_t ended_ns;
};

/*
 * Without a build id, the file must be the mapped inode and unchanged since. Overlayfs and btrfs
 * report two devices, so the device counts only for a file that was not reached through its user.
 */
static bool is_the_file(int fd, const struct locate_target *target, bool through_its_user)
{
	const struct locate_origin *origin = &target->origin;
	uint64_t mapped_wall_ns = clock_read_ns(CLOCK_REALTIME) - clock_now_ns() + origin->time_ns;
	struct build_id id;
	struct stat status;

	if (target->id.size)
		return !build_id_read_fd(fd, &id) && build_id_equal(&id, &target->id);
	return !fstat(fd, &status) && status.st_ino == target->inode &&
	       (through_its_user || status.st_dev == origin->device) &&
	       (!origin->time_ns || !status.st_nlink ||
		clock_timespec_ns(status.st_ctim) <= mapped_wall_ns);
}

static int open_in_root_of(uint32_t pid, const char *path)
{
	AUTO_CLOSE int root_fd = untrusted_open_root(pid);

	return root_fd < 0 ? root_fd : untrusted_open(root_fd, path);
}

/* Takes fd, which may be an error. */
static bool take_if_same(int fd, const struct locate_target *target, bool through_its_user,
			 int *out)
{
	AUTO_CLOSE int candidate = fd;

	if (fd < 0 || !is_the_file(fd, target, through_its_user))
		return false;
	*out = take_fd(&candidate);
	return true;
}

static bool find_through(uint32_t pid, const struct locate_target *target, int *out)
{
	char mapping[96], program[32];

	snprintf(mapping, sizeof(mapping), "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, pid,
		 target->origin.start, target->origin.end);
	snprintf(program, sizeof(program), "/proc/%u/exe", pid);
	return take_if_same(untrusted_open_link(mapping), target, true, out) ||
	       take_if_same(open_in_root_of(pid, target->path), target, pid == target->origin.pid,
			    out) ||
	       take_if_same(untrusted_open_link(program), target, false, out);
}

/* The start of its path depends on whose root it is seen from. */
static bool is_named_as(int fd, const char *path)
{
	char link[32], name[PATH_MAX] = "";

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	return readlink(link, name, sizeof(name) - 1) > 0 && text_ends_with(name, path);
}

static int open_binary(const struct locate_live *locate, const struct locate_target *target)
{
	const struct live_files *files = container_of(locate, const struct live_files, locate);
	int fd;

	if (find_through(files->pid, target, &fd) ||
	    (target->origin.pid != files->pid && find_through(target->origin.pid, target, &fd)) ||
	    take_if_same(open_in_root_of(files->ppid, target->path), target, false, &fd) ||
	    take_if_same(open_in_root_of(getpid(), target->path), target, false, &fd))
		return fd;
	for (size_t i = files->held_count; i--;)
		if (is_the_file(files->held[i].fd, target,
				!target->id.size && is_named_as(files->held[i].fd, target->path)))
			return fcntl(files->held[i].fd, F_DUPFD_CLOEXEC, 0);
	return -ENOENT;
}

static void let_go(struct live_files *files, size_t index)
{
	struct held_file *held = &files->held[index];

	close(held->fd);
	memmove(held, held + 1, (--files->held_count - index) * sizeof(*held));
}

void live_files_hold(struct live_files *files, int fd)
{
	struct stat status = { 0 };

	fstat(fd, &status);
	for (size_t i = files->held_count; i--;)
		if (files->held[i].inode == status.st_ino && files->held[i].device == status.st_dev)
			let_go(files, i);
	if (files->held_count == LIVE_FILES_HELD)
		let_go(files, 0);
	files->held[files->held_count++] =
		(struct held_file){ fd, status.st_dev, status.st_ino, clock_now_ns() };
}

static const struct buf *jit_map(const struct locate_live *locate, uint32_t pid)
{
	const struct live_files *files = container_of(locate, const struct live_files, locate);
	const struct live_jit_map *map = u64map_get(&files->jit_maps, pid);

	return map ? &map->text : NULL;
}

void live_files_init(struct live_files *files, const struct output_dir *dir)
{
	*files = (struct live_files){
		.locate = { dir ? files->kept_dir : NULL, open_binary, jit_map },
	};
	/* By descriptor, since the directory changes its name. */
	if (dir)
		snprintf(files->kept_dir, sizeof(files->kept_dir),
			 "/proc/self/fd/%d/" RECORDING_BUILDID_DIR, dir->fd);
}

void live_files_deinit(struct live_files *files)
{
	u64map_for_each(entry, &files->jit_maps)
		buf_deinit(&((struct live_jit_map *)entry->value)->text);
	u64map_deinit_values(&files->jit_maps);
	while (files->held_count)
		let_go(files, files->held_count - 1);
}

int live_files_add_jit_news(struct live_files *files, const struct buf *news)
{
	for (struct cursor in = cursor_over(news->data, news->size); cursor_left(&in);) {
		struct live_jit_map *map;
		struct jit_news item;

		cursor_copy(&in, &item, sizeof(item));
		map = u64map_get(&files->jit_maps, item.pid) ?: calloc(1, sizeof(*map));
		if (!map || (!map->text.data && u64map_put(&files->jit_maps, item.pid, map))) {
			free(map);
			return -ENOMEM;
		}
		map->ended_ns = item.ended_ns;
		buf_add(&map->text, cursor_bytes(&in, item.size), item.size);
		if (map->text.failed)
			return -ENOMEM;
	}
	return 0;
}

void live_files_forget(struct live_files *files, uint64_t before_ns)
{
	VEC(uint32_t) pids = { 0 };

	while (files->held_count && files->held->since_ns + HOLD_NS < before_ns)
		let_go(files, 0);
	u64map_for_each(entry, &files->jit_maps) {
		const struct live_jit_map *map = entry->value;

		if (map->ended_ns && map->ended_ns < before_ns && vec_push(&pids, entry->key))
			break;
	}
	vec_for_each(pid, &pids) {
		struct live_jit_map *map = u64map_remove(&files->jit_maps, *pid);

		buf_deinit(&map->text);
		free(map);
	}
	vec_deinit(&pids);
}
