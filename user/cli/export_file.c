// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/export_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/log.h"
#include "record/output_dir.h"

#define OWN_FDS "/proc/self/fd"

/* A file without a name is gone even after a kill, but not every file system has them. */
static int open_temporary(struct export_file *file, mode_t mode)
{
	AUTO_FREE char *copy = strdup(file->path);
	const char *dir = copy ? dirname(copy) : NULL;
	char *name;

	if (!dir || asprintf(&name, "%s/.hytrace-%d-%" PRIx64, dir, getpid(), clock_now_ns()) < 0)
		return -ENOMEM;
	file->temporary = name;
	if (!access(OWN_FDS, X_OK))
		file->fd = open(dir, O_WRONLY | O_TMPFILE | O_CLOEXEC, mode);
	if (file->fd >= 0)
		return 0;
	file->fd = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	file->is_named = file->fd >= 0;
	return file->is_named ? 0 : -errno;
}

static int open_in_place(struct export_file *file, mode_t mode, struct error *err)
{
	free(TAKE(file->temporary));
	file->fd = output_open_in_place(file->path, mode, err);
	return file->fd < 0 ? file->fd : 0;
}

static int open_replacement(struct export_file *file, const struct stat *old, mode_t mode,
			    struct error *err)
{
	int ret;

	if (!S_ISREG(old->st_mode) || old->st_uid != geteuid() || access(file->path, W_OK))
		return open_in_place(file, mode, err);
	ret = open_temporary(file, 0600);
	if (ret == -EACCES || ret == -EROFS)
		return open_in_place(file, mode, err);
	if (!ret && fchmod(file->fd, old->st_mode & 0777))
		log_debug("%s does not keep its mode: %s", file->path, strerror(errno));
	return ret ? error_sys(err, ret, "cannot write to %s", file->path) : 0;
}

int export_file_open(struct export_file *file, const char *path, mode_t mode, struct error *err)
{
	struct stat old;
	int ret;

	*file = (struct export_file){ .fd = -1, .path = path };
	if (!lstat(path, &old))
		return open_replacement(file, &old, mode, err);
	ret = errno == ENOENT && *path ? open_temporary(file, mode) : -errno;
	return ret ? error_sys(err, ret, "cannot write to %s", path) : 0;
}

void export_file_deinit(struct export_file *file)
{
	if (file->is_named)
		unlink(file->temporary);
	if (file->fd >= 0 && !file->temporary && ftruncate(file->fd, 0) && errno != EINVAL)
		log_warn("%s is incomplete, and cannot be emptied: %s", file->path,
			 strerror(errno));
	close_at(&file->fd);
	free(TAKE(file->temporary));
}

int export_file_commit(struct export_file *file)
{
	char self[64];

	if (file->temporary && !file->is_named) {
		snprintf(self, sizeof(self), OWN_FDS "/%d", file->fd);
		if (linkat(AT_FDCWD, self, AT_FDCWD, file->temporary, AT_SYMLINK_FOLLOW))
			return -errno;
		file->is_named = true;
	}
	if (close(take_fd(&file->fd)) || (file->temporary && rename(file->temporary, file->path)))
		return -errno;
	file->is_named = false;
	return 0;
}
