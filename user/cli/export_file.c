// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/export_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "perfdata/layout.h"
#include "record/disk/output_path.h"

#define OWN_FDS "/proc/self/fd"

/* A file without a name is gone even after a kill, but not every file system has them. */
static int open_temporary(struct export_file *file, mode_t mode)
{
	char *name;

	if (asprintf(&name, ".hytrace-%d-%" PRIx64, getpid(), clock_now_ns()) < 0)
		return -ENOMEM;
	file->temporary = name;
	if (!access(OWN_FDS, X_OK))
		file->fd = openat(file->dir_fd, ".", O_WRONLY | O_TMPFILE | O_CLOEXEC, mode);
	if (file->fd >= 0)
		return 0;
	file->fd = openat(file->dir_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	file->is_named = file->fd >= 0;
	return file->is_named ? 0 : -errno;
}

static int open_in_place(struct export_file *file, mode_t mode)
{
	free(TAKE(file->temporary));
	file->fd = output_path_open(file->dir_fd, file->name,
				    O_WRONLY | O_CREAT | O_TRUNC | O_NOCTTY, mode);
	return MIN(file->fd, 0);
}

static int open_replacement(struct export_file *file, const struct stat *old, mode_t mode)
{
	int ret;

	if (!S_ISREG(old->st_mode) || old->st_uid != geteuid() ||
	    faccessat(file->dir_fd, file->name, W_OK, 0))
		return open_in_place(file, mode);
	ret = open_temporary(file, 0600);
	if (ret == -EACCES || ret == -EROFS)
		return open_in_place(file, mode);
	if (!ret && fchmod(file->fd, old->st_mode & 0777))
		log_debug("%s does not keep its mode: %s", file->path, strerror(errno));
	return ret;
}

static int open_in_parent(struct export_file *file, mode_t mode)
{
	struct stat old;

	if (!*file->name)
		return *file->path ? -EISDIR : -ENOENT;
	file->dir_fd = output_path_open_parent(file->path);
	if (file->dir_fd < 0)
		return file->dir_fd;
	if (!fstatat(file->dir_fd, file->name, &old, AT_SYMLINK_NOFOLLOW))
		return open_replacement(file, &old, mode);
	return errno == ENOENT ? open_temporary(file, mode) : -errno;
}

int export_file_open(struct export_file *file, const char *path, mode_t mode, struct error *err)
{
	int ret;

	*file = EXPORT_FILE_INIT;
	file->path = path;
	file->name = basename(path);
	ret = open_in_parent(file, mode);
	return ret ? output_path_explain(ret, "write to", path, err) : 0;
}

static bool is_same_file(const char *path, const struct stat *other)
{
	struct stat status;

	return !stat(path, &status) && status.st_dev == other->st_dev &&
	       status.st_ino == other->st_ino;
}

/* A new data.* beside a recording's own would be read as records. */
static bool would_join(const char *path, const struct recording *recording)
{
	const char *name = basename(path);
	AUTO_FREE char *dir = strndup(path, name - path);
	struct stat status;

	return dir && text_starts_with(name, RECORDING_DATA_PREFIX) && recording->dir_fd >= 0 &&
	       !fstat(recording->dir_fd, &status) && is_same_file(*dir ? dir : ".", &status);
}

int export_file_open_apart(struct export_file *file, const char *path, mode_t mode,
			   const struct recording *recording, struct error *err)
{
	bool is_input = would_join(path, recording);
	struct stat status;
	int ret;

	if (!stat(path, &status)) {
		is_input = is_input ||
			   (recording->input->unpacked && is_same_file(recording->path, &status));
		vec_for_each(part, &recording->files)
			is_input = is_input || is_same_file(part->path, &status);
	}
	if (!is_input)
		return export_file_open(file, path, mode, err);
	ret = error_set(err, -EEXIST, "cannot write to %s: it is the recording that is being read",
			path);
	error_hint(err, "give -o another name");
	return ret;
}

void export_file_deinit(struct export_file *file)
{
	if (file->is_named)
		unlinkat(file->dir_fd, file->temporary, 0);
	if (file->fd >= 0 && !file->temporary && ftruncate(file->fd, 0) && errno != EINVAL)
		log_warn("%s is incomplete, and cannot be emptied: %s", file->path,
			 strerror(errno));
	close_at(&file->fd);
	close_at(&file->dir_fd);
	free(TAKE(file->temporary));
}

int export_file_commit(struct export_file *file)
{
	char self[64];

	if (file->temporary && !file->is_named) {
		snprintf(self, sizeof(self), OWN_FDS "/%d", file->fd);
		if (linkat(AT_FDCWD, self, file->dir_fd, file->temporary, AT_SYMLINK_FOLLOW))
			return -errno;
		file->is_named = true;
	}
	if (close(take_fd(&file->fd)) ||
	    (file->temporary && renameat(file->dir_fd, file->temporary, file->dir_fd, file->name)))
		return -errno;
	file->is_named = false;
	return 0;
}
