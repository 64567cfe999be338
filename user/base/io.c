// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/io.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

/* A negative offset means the file's own position. */
static int write_fully(int fd, const char *data, size_t size, off_t offset)
{
	for (size_t done = 0; done < size;) {
		ssize_t written = offset < 0 ? write(fd, data + done, size - done)
					     : pwrite(fd, data + done, size - done, offset + done);

		if (written < 0 && errno == EINTR)
			continue;
		if (written <= 0)
			return written ? -errno : -EIO;
		done += written;
	}
	return 0;
}

int io_write_all(int fd, const void *data, size_t size)
{
	return write_fully(fd, data, size, -1);
}

int io_pwrite_all(int fd, const void *data, size_t size, off_t offset)
{
	return write_fully(fd, data, size, offset);
}

ssize_t io_pread_all(int fd, void *data, size_t size, off_t offset)
{
	size_t done = 0;

	while (done < size) {
		ssize_t got = pread(fd, (char *)data + done, size - done, offset + done);

		if (got < 0 && errno == EINTR)
			continue;
		if (got < 0)
			return -errno;
		if (!got)
			break;
		done += got;
	}
	return done;
}

int io_open_regular(int dir_fd, const char *path)
{
	struct stat status;
	int fd;

	/* Look first: merely opening a device can have effects. */
	if (fstatat(dir_fd, path, &status, 0))
		return -errno;
	if (!S_ISREG(status.st_mode))
		return -EINVAL;
	fd = openat(dir_fd, path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (fd < 0)
		return -errno;
	if (fstat(fd, &status) || !S_ISREG(status.st_mode)) {
		close(fd);
		return -EINVAL;
	}
	return fd;
}

int io_read_fd(int fd, size_t limit, struct buf *out)
{
	size_t start = out->size;
	struct stat status;

	/* Not for small limits: every file in /sys claims the size of a page. */
	if (limit >= MIB && !fstat(fd, &status) && status.st_size > (off_t)limit &&
	    status.st_size - lseek(fd, 0, SEEK_CUR) > (off_t)limit)
		return -EFBIG;
	for (;;) {
		size_t step = MAX(4 * KIB, MIN(out->size - start, MIB));
		char *to = buf_reserve(out, step);
		ssize_t got;

		if (!to)
			return -ENOMEM;
		got = read(fd, to, step);
		to[MAX(got, 0)] = '\0';
		if (got < 0 && errno == EINTR)
			continue;
		if (got <= 0)
			return got ? -errno : 0;
		out->size += got;
		if (out->size - start > limit)
			return -EFBIG;
	}
}

int io_read_file(int dir_fd, const char *path, size_t limit, struct buf *out)
{
	AUTO_CLOSE int fd = io_open_regular(dir_fd, path);

	return fd < 0 ? fd : io_read_fd(fd, limit, out);
}

int io_read_long(int dir_fd, const char *path, long *out)
{
	AUTO_BUF text = { 0 };
	int ret = io_read_file(dir_fd, path, 64, &text);
	char *end;

	if (ret)
		return ret;
	*out = strtol(buf_text(&text), &end, 10);
	return end == buf_text(&text) ? -EINVAL : 0;
}

int io_replace_file(int dir_fd, const char *name, const void *data, size_t size)
{
	char temporary[NAME_MAX + 1];
	int fd, ret;

	/* The leading dot matters: perf parses every file whose name starts with "data.". */
	snprintf(temporary, sizeof(temporary), ".%s.new", name);
	unlinkat(dir_fd, temporary, 0);
	fd = openat(dir_fd, temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0)
		return -errno;
	ret = io_write_all(fd, data, size);
	if (close(fd) && !ret)
		ret = -errno;
	if (!ret && renameat(dir_fd, temporary, dir_fd, name))
		ret = -errno;
	if (ret)
		unlinkat(dir_fd, temporary, 0);
	return ret;
}

const char *io_temporary_dir(void)
{
	const char *dir = getenv("TMPDIR");

	if (dir && *dir)
		return dir;
	/* /tmp is often memory. */
	return faccessat(AT_FDCWD, "/var/tmp", W_OK | X_OK, AT_EACCESS) ? "/tmp" : "/var/tmp";
}

int io_open_unnamed(void)
{
	char path[PATH_MAX];
	int fd;

	snprintf(path, sizeof(path), "%s/hytrace.XXXXXX", io_temporary_dir());
	fd = mkostemp(path, O_CLOEXEC);
	if (fd < 0)
		return -errno;
	unlink(path);
	return fd;
}

DIR *io_open_dir(int dir_fd, const char *path)
{
	int fd = openat(dir_fd, path, IO_DIR_FLAGS);
	DIR *dir = fd < 0 ? NULL : fdopendir(fd);

	if (!dir && fd >= 0)
		close(fd);
	return dir;
}

struct dirent *io_next_entry(DIR *dir)
{
	struct dirent *entry;

	do
		entry = readdir(dir);
	while (entry && (!strcmp(entry->d_name, ".") || !strcmp(entry->d_name, "..")));
	return entry;
}

uint64_t io_tree_size(int dir_fd, const char *name)
{
	AUTO_CLOSEDIR DIR *dir = NULL;
	struct dirent *entry;
	struct stat status;
	uint64_t size = 0;

	if (fstatat(dir_fd, name, &status, AT_SYMLINK_NOFOLLOW))
		return 0;
	if (!S_ISDIR(status.st_mode))
		return status.st_size;
	dir = io_open_dir(dir_fd, name);
	while (dir && (entry = io_next_entry(dir)))
		size += io_tree_size(dirfd(dir), entry->d_name);
	return size;
}

int io_empty_dir(int dir_fd)
{
	AUTO_CLOSEDIR DIR *dir = io_open_dir(dir_fd, ".");
	struct dirent *entry;
	int ret = dir ? 0 : -errno;

	while (dir && !ret && (entry = io_next_entry(dir)))
		ret = io_remove_tree(dir_fd, entry->d_name);
	return ret;
}

int io_remove_tree(int dir_fd, const char *name)
{
	AUTO_CLOSE int fd = -1;
	int ret;

	if (!unlinkat(dir_fd, name, 0) || errno == ENOENT)
		return 0;
	if (errno != EISDIR)
		return -errno;
	fd = openat(dir_fd, name, IO_DIR_FLAGS);
	if (fd < 0)
		return -errno;
	ret = io_empty_dir(fd);
	if (ret)
		return ret;
	return unlinkat(dir_fd, name, AT_REMOVEDIR) ? -errno : 0;
}

void *io_map_shared(int fd, size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	return memory == MAP_FAILED ? NULL : memory;
}
