// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/disk/output_dir.h"

#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/caller.h"
#include "base/io.h"
#include "base/log.h"
#include "perfdata/layout.h"
#include "record/disk/output_path.h"

#define LONGEST_NAME (NAME_MAX - 32)

DEFINE_AUTO(output_dir)

/* An empty name means dir_fd itself. A file system that has no owners is no reason to stop. */
void output_hand_over(int dir_fd, const char *name)
{
	uid_t uid;
	gid_t gid;

	if (caller_used_sudo(&uid, &gid) &&
	    fchownat(dir_fd, name, uid, gid, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH))
		log_debug("cannot give '%s' to user %u", name, uid);
}

int output_create_file(int dir_fd, const char *name)
{
	int fd = openat(dir_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0600);

	if (fd < 0)
		return -errno;
	output_hand_over(fd, "");
	return fd;
}

int output_make_dir(int dir_fd, const char *name)
{
	bool is_new = !mkdirat(dir_fd, name, 0700);
	int fd = is_new || errno == EEXIST ? openat(dir_fd, name, IO_DIR_FLAGS) : -1;

	if (fd < 0)
		return -errno;
	if (is_new)
		output_hand_over(fd, "");
	return fd;
}

int output_replace_file(int dir_fd, const char *name, const void *data, size_t size)
{
	int ret = io_replace_file(dir_fd, name, data, size);

	if (!ret)
		output_hand_over(dir_fd, name);
	return ret;
}

bool output_can_spare(int dir_fd, uint64_t size)
{
	struct statvfs disk;

	return fstatvfs(dir_fd, &disk) || !disk.f_blocks ||
	       size <= disk.f_bavail * disk.f_frsize / 4;
}

/* Returns 1 for a recording that may be moved or removed, and 0 if the name is free. */
static int check_name(const struct output_dir *dir, const char *suffix, struct error *err)
{
	AUTO_CLOSE int fd = -1;
	char name[NAME_MAX + 1];
	struct stat status;
	int ret;

	snprintf(name, sizeof(name), "%s%s", dir->name, suffix);
	fd = openat(dir->parent_fd, name, IO_DIR_FLAGS);
	if (fd < 0 && errno == ENOENT)
		return 0;
	if (fd < 0 && errno != ENOTDIR && errno != ELOOP)
		return error_sys(err, -errno, "cannot replace %s%s", dir->path, suffix);
	if (fd < 0 ||
	    fstatat(fd, RECORDING_OWN_DIR "/" RECORDING_MANIFEST, &status, AT_SYMLINK_NOFOLLOW)) {
		ret = error_set(err, -EEXIST,
				"cannot record to %s: %s%s exists and is not a hytrace recording",
				dir->path, dir->path, suffix);
		error_hint(err, "move it away, or give -o a name that is free");
		return ret;
	}
	if (!flock(fd, LOCK_SH | LOCK_NB) || errno != EWOULDBLOCK)
		return 1;
	ret = error_set(err, -EBUSY, "cannot record to %s: another hytrace is writing %s%s",
			dir->path, dir->path, suffix);
	error_hint(err, "give -o another name");
	return ret;
}

/* Returns 1 if an earlier recording has to move. */
static int check_names(const struct output_dir *dir, struct error *err)
{
	int earlier = check_name(dir, "", err),
	    oldest = earlier > 0 ? check_name(dir, ".old", err) : 0;

	return oldest < 0 ? oldest : earlier;
}

static int open_parent(struct output_dir *dir, struct error *err)
{
	AUTO_FREE char *for_parent = strdup(dir->path);
	AUTO_FREE char *for_name = strdup(dir->path);

	if (!for_parent || !for_name || !(dir->name = strdup(basename(for_name))))
		return error_no_memory(err);
	if (!strcmp(dir->name, ".") || !strcmp(dir->name, "..") || !strcmp(dir->name, "/"))
		return error_set(
			err, -EINVAL,
			"cannot record to '%s': -o names a new directory, such as " RECORDING_DEFAULT_PATH,
			dir->path);
	if (strlen(dir->name) > LONGEST_NAME)
		return error_sys(err, -ENAMETOOLONG, "cannot record to %s", dir->path);
	dir->parent_fd = output_path_open_parent(dir->path);
	if (dir->parent_fd == OUTPUT_PATH_PLANTED)
		return output_path_explain(dir->parent_fd, "record to", dir->path, err);
	if (dir->parent_fd < 0)
		return error_sys(err, dir->parent_fd, "cannot record to %s: %s", dir->path,
				 dirname(for_parent));
	return 0;
}

/* Whoever can write to the parent could have put another directory there since the mkdir. */
static int check_is_fresh(int fd)
{
	AUTO_CLOSEDIR DIR *listing = io_open_dir(fd, ".");
	AUTO_CLOSE int probe = -1;
	struct stat status, ours;

	if (!listing || fstat(fd, &status))
		return -errno;
	if (io_next_entry(listing))
		return -ENOTEMPTY;
	if (status.st_uid == geteuid())
		return 0;
	/* Some file systems give all that we make another owner. */
	probe = openat(fd, ".owner", O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (probe < 0 || fstat(probe, &ours) || unlinkat(fd, ".owner", 0))
		return -errno;
	return ours.st_uid == status.st_uid ? 0 : -EPERM;
}

static int create_hidden(struct output_dir *dir)
{
	char name[NAME_MAX + 1];
	AUTO_CLOSE int fd = -1;
	uint32_t suffix;
	int ret;

	if (getentropy(&suffix, sizeof(suffix)))
		return -errno;
	snprintf(name, sizeof(name), ".%s.%08x", dir->name, suffix);
	if (mkdirat(dir->parent_fd, name, 0700))
		return -errno;
	fd = openat(dir->parent_fd, name, IO_DIR_FLAGS);
	ret = fd < 0 ? -errno : check_is_fresh(fd);
	dir->current_name = ret ? NULL : strdup(name);
	if (!dir->current_name) {
		unlinkat(dir->parent_fd, name, AT_REMOVEDIR);
		return ret ?: -ENOMEM;
	}
	dir->fd = take_fd(&fd);
	flock(dir->fd, LOCK_EX | LOCK_NB);
	dir->own_fd = output_make_dir(dir->fd, RECORDING_OWN_DIR);
	output_hand_over(dir->fd, "");
	return MIN(dir->own_fd, 0);
}

int output_dir_new(const char *path, struct output_dir **out, struct error *err)
{
	AUTO(output_dir) *dir = malloc(sizeof(*dir));
	int ret;

	if (!dir)
		return error_no_memory(err);
	*dir = (struct output_dir){ .path = strdup(path), .parent_fd = -1, .fd = -1, .own_fd = -1 };
	if (!dir->path)
		return error_no_memory(err);
	for (size_t length = strlen(path); length > 1 && path[length - 1] == '/'; length--)
		dir->path[length - 1] = '\0';
	ret = open_parent(dir, err) ?: check_names(dir, err);
	if (ret < 0)
		return ret;
	ret = create_hidden(dir);
	if (ret) {
		ret = error_sys(err, ret, "cannot create %s", dir->path);
		error_hint(err, "give -o a place that can be written");
		return ret;
	}
	*out = TAKE(dir);
	return 0;
}

void output_dir_free(struct output_dir *dir)
{
	if (!dir)
		return;
	if (dir->fd >= 0 && !dir->is_kept) {
		io_empty_dir(dir->fd);
		unlinkat(dir->parent_fd, dir->current_name, AT_REMOVEDIR);
	}
	close_at(&dir->own_fd);
	close_at(&dir->fd);
	close_at(&dir->parent_fd);
	free(dir->path);
	free(dir->name);
	free(dir->current_name);
	free(dir);
}

static int take_name(struct output_dir *dir)
{
	AUTO_FREE char *name = strdup(dir->name);

	if (!name)
		return -ENOMEM;
	/* This replaces nothing but an empty directory. */
	if (renameat(dir->parent_fd, dir->current_name, dir->parent_fd, name))
		return errno == ENOTEMPTY || errno == ENOTDIR ? -EEXIST : -errno;
	free(dir->current_name);
	dir->current_name = TAKE(name);
	dir->is_kept = true;
	return 0;
}

int output_dir_commit(struct output_dir *dir, struct error *err)
{
	int ret = check_names(dir, err);
	char old[NAME_MAX + 1];

	if (ret < 0)
		return ret;
	snprintf(old, sizeof(old), "%s.old", dir->name);
	if (ret) {
		ret = io_remove_tree(dir->parent_fd, old);
		if (ret || renameat(dir->parent_fd, dir->name, dir->parent_fd, old))
			return error_sys(err, ret ?: -errno, "cannot move %s to %s.old", dir->path,
					 dir->path);
	}
	ret = take_name(dir);
	return ret ? error_sys(err, ret, "cannot create %s", dir->path) : 0;
}

int output_dir_put_in_place(struct output_dir *dir)
{
	dir->is_kept = true;
	return strcmp(dir->current_name, dir->name) ? take_name(dir) : 0;
}

void output_dir_swap_names(struct output_dir *a, struct output_dir *b)
{
	char *name = a->name, *path = a->path;

	a->name = b->name;
	a->path = b->path;
	b->name = name;
	b->path = path;
}

int output_dir_set_path(struct output_dir *dir, const char *path)
{
	const char *slash = strrchr(path, '/');
	struct output_dir other = { .path = strdup(path),
				    .name = strdup(slash ? slash + 1 : path) };
	int ret = other.path && other.name ? 0 : -ENOMEM;

	if (!ret)
		output_dir_swap_names(dir, &other);
	free(other.path);
	free(other.name);
	return ret;
}

bool output_dir_has_strayed(const struct output_dir *dir)
{
	struct stat ours, there;

	if (fstatat(dir->parent_fd, dir->current_name, &there, AT_SYMLINK_NOFOLLOW))
		return errno == ENOENT;
	return !fstat(dir->fd, &ours) &&
	       (ours.st_ino != there.st_ino || ours.st_dev != there.st_dev);
}

bool output_dir_is_removed(const struct output_dir *dir)
{
	struct stat status;

	return !fstat(dir->fd, &status) && !status.st_nlink;
}

const char *output_dir_locate(const struct output_dir *dir, char room[PATH_MAX])
{
	char link[32];
	ssize_t length;

	if (!strcmp(dir->current_name, dir->name) && !output_dir_has_strayed(dir))
		return dir->path;
	snprintf(link, sizeof(link), "/proc/self/fd/%d", dir->fd);
	length = readlink(link, room, PATH_MAX - 1);
	if (length < 0)
		return dir->path;
	room[length] = '\0';
	return room;
}

int output_link_tree(int from_fd, int to_fd, const char *name)
{
	AUTO_CLOSEDIR DIR *from = io_open_dir(from_fd, name);
	AUTO_CLOSE int to = -1;
	struct dirent *entry;
	int ret = 0;

	if (!from && errno == ENOTDIR) {
		ret = linkat(from_fd, name, to_fd, name, 0) ? -errno : 0;
		return ret == -EEXIST || ret == -ENOENT ? 0 : ret;
	}
	if (!from)
		return errno == ENOENT ? 0 : -errno;
	to = output_make_dir(to_fd, name);
	/* Hidden files are still being written. */
	while (to >= 0 && !ret && (entry = io_next_entry(from)))
		if (entry->d_name[0] != '.' || !strcmp(entry->d_name, ".build-id"))
			ret = output_link_tree(dirfd(from), to, entry->d_name);
	return to < 0 ? to : ret;
}
