// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/disk/record_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/io.h"
#include "base/log.h"
#include "record/disk/output_dir.h"

int record_file_create(struct record_file *file, int dir_fd, const char *name)
{
	AUTO_CLOSE int fd = output_create_file(dir_fd, name);
	struct stat status;

	if (fd < 0)
		return fd;
	if (fstat(fd, &status))
		return -errno;
	*file = (struct record_file){ .fd = take_fd(&fd), .inode = status.st_ino };
	snprintf(file->name, sizeof(file->name), "%s", name);
	return 0;
}

int record_file_open(const struct record_file *file, int dir_fd, int flags)
{
	AUTO_CLOSE int fd = openat(dir_fd, file->name, flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	struct stat status;

	if (fd < 0 || fstat(fd, &status))
		return -errno;
	return status.st_ino == file->inode ? take_fd(&fd) : -ESTALE;
}

int record_file_reopen(struct record_file *file, int dir_fd)
{
	int fd = record_file_open(file, dir_fd, O_WRONLY | O_APPEND);

	if (fd < 0)
		return fd;
	file->fd = fd;
	return 0;
}

int record_file_close(struct record_file *file)
{
	/* A network file system may report a failed write only now. */
	return file->fd >= 0 && close(take_fd(&file->fd)) ? -errno : 0;
}

int record_file_append(struct record_file *file, const void *data, size_t size)
{
	int ret = io_write_all(file->fd, data, size);

	if (!ret)
		file->size += size;
	else if (ftruncate(file->fd, file->size))
		log_debug("cannot cut %s back to a whole record", file->name);
	return ret;
}

int record_file_check(const struct record_file *file)
{
	struct record_file copy = { .fd = file->fd < 0 ? -1 : fcntl(file->fd, F_DUPFD_CLOEXEC, 0) };

	return record_file_close(&copy);
}
