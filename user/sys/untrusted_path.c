// SPDX-License-Identifier: GPL-2.0-or-later
#include "sys/untrusted_path.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>

#include "base/cleanup.h"

/* Their files pass for regular ones, but reading them can block or have effects. */
static bool is_kernel_interface(const struct statfs *filesystem)
{
	switch (filesystem->f_type) {
	case PROC_SUPER_MAGIC:
	case SYSFS_MAGIC:
	case DEBUGFS_MAGIC:
	case TRACEFS_MAGIC:
	case SECURITYFS_MAGIC:
	case CGROUP_SUPER_MAGIC:
	case CGROUP2_SUPER_MAGIC:
	case BPF_FS_MAGIC:
		return true;
	default:
		return false;
	}
}

/* Takes path_fd, an O_PATH fd or -1 with errno set. */
static int reopen_if_regular(int path_fd)
{
	AUTO_CLOSE int held = path_fd;
	struct statfs filesystem;
	struct stat status;
	char path[32];
	int fd;

	if (held < 0 || fstat(held, &status) || fstatfs(held, &filesystem))
		return -errno;
	if (!S_ISREG(status.st_mode) || is_kernel_interface(&filesystem))
		return -EINVAL;
	/* O_NONBLOCK, or a lease on the file would hold the open up. */
	snprintf(path, sizeof(path), "/proc/self/fd/%d", held);
	fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

int untrusted_open(int root_fd, const char *path)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC,
				.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };
	int fd, tries = 0;

	/* A rename or mount anywhere on the machine makes it ask for another try. */
	do
		fd = syscall(SYS_openat2, root_fd, path, &how, sizeof(how));
	while (fd < 0 && errno == EAGAIN && ++tries < 32);
	return reopen_if_regular(fd);
}

int untrusted_open_link(const char *proc_path)
{
	return reopen_if_regular(open(proc_path, O_PATH | O_CLOEXEC));
}

int untrusted_open_root(pid_t tid)
{
	char path[32];
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/root", tid);
	fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}
