// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/assets/roots.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/clock.h"

#define HOLD_NS (30 * NS_PER_SEC)

static struct held_namespace take_out(struct roots *roots, size_t index)
{
	struct held_namespace *items = roots->held.items, taken = items[index];

	memmove(items + index, items + index + 1, (--roots->held.count - index) * sizeof(*items));
	return taken;
}

void roots_deinit(struct roots *roots)
{
	roots_expire(roots, UINT64_MAX);
	vec_deinit(&roots->held);
}

void roots_hold(struct roots *roots, pid_t tid, uint32_t inode)
{
	AUTO_CLOSE int fd = -1;
	struct stat status;
	char path[48];

	for (size_t i = 0; i < roots->held.count && fd < 0; i++)
		if (roots->held.items[i].inode == inode)
			fd = take_out(roots, i).fd;
	if (fd < 0) {
		snprintf(path, sizeof(path), "/proc/%d/ns/mnt", tid);
		fd = open(path, O_RDONLY | O_CLOEXEC);
		if (fd < 0 || fstat(fd, &status) || status.st_ino != inode)
			return;
	}
	if (roots->held.count == ROOTS_MAX_HELD)
		close(take_out(roots, 0).fd);
	if (!vec_push(&roots->held, (struct held_namespace){ inode, fd, clock_now_ns() }))
		take_fd(&fd);
}

void roots_expire(struct roots *roots, uint64_t now_ns)
{
	while (roots->held.count && roots->held.items[0].last_used_ns + HOLD_NS < now_ns)
		close(take_out(roots, 0).fd);
}

/* In a thread of its own, which takes its changed root with it when it ends. */
static void *visit(void *argument)
{
	int *fd = argument;

	*fd = unshare(CLONE_FS) || setns(*fd, CLONE_NEWNS)
		      ? -1
		      : open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (*fd < 0)
		*fd = -errno;
	return NULL;
}

int roots_open(int namespace_fd)
{
	int fd = namespace_fd;
	pthread_t thread;
	int ret = -pthread_create(&thread, NULL, visit, &fd);

	if (ret)
		return ret;
	pthread_join(thread, NULL);
	return fd;
}
