// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A library to preload, which spoils the writes to files below a directory named "disk".
 *
 * - While a file named "stall" exists, they wait.
 * - With $DISK_ERRNO, a data file ends at an odd size, where a write comes short and the next
 * fails.
 * - With $DISK_DIES as well, all writes fail from then on.
 * - With $DISK_CLOSE_ERRNO, closing a shared data file fails, as it may on a network file system.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define LARGEST_FILE 500001

static ssize_t (*next_write)(int, const void *, size_t);
static int (*next_close)(int);
static atomic_bool is_dead;

__attribute__((constructor)) static void find_next(void)
{
	next_write = dlsym(RTLD_NEXT, "write");
	next_close = dlsym(RTLD_NEXT, "close");
}

static bool path_has(int fd, const char *part)
{
	char link[32], path[512] = "";

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	return readlink(link, path, sizeof(path) - 1) > 0 && strstr(path, part);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int close(int fd)
{
	const char *code = getenv("DISK_CLOSE_ERRNO");

	if (!next_close)
		find_next();
	if (!code || !path_has(fd, "/data.more.") || (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY)
		return next_close(fd);
	next_close(fd);
	errno = atoi(code);
	return -1;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
ssize_t write(int fd, const void *data, size_t size)
{
	const char *code = getenv("DISK_ERRNO");
	struct stat status;

	if (!path_has(fd, "/disk/"))
		return next_write(fd, data, size);
	while (!access("stall", F_OK))
		usleep(1000);
	if (!code || fstat(fd, &status) || (!is_dead && !path_has(fd, "/data.")))
		return next_write(fd, data, size);
	if (!is_dead && status.st_size < LARGEST_FILE) {
		size_t room = LARGEST_FILE - status.st_size;

		return next_write(fd, data, size < room ? size : room);
	}
	is_dead = getenv("DISK_DIES");
	errno = atoi(code);
	return -1;
}
