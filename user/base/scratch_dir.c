// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/scratch_dir.h"

#include <errno.h>
#include <signal.h>
#include <sys/wait.h>

#include "base/io.h"

static _Noreturn void sweep(const char *path, int pipe_fd)
{
	char byte;

	/* Out of reach of a signal to the process group, and holding no pipeline open. */
	setsid();
	dup2(pipe_fd, STDIN_FILENO);
	closefrom(STDIN_FILENO + 1);
	_exit(read(STDIN_FILENO, &byte, 1) < 0 || io_remove_tree(AT_FDCWD, path));
}

static int start_sweeper(struct scratch_dir *dir)
{
	sigset_t all, before;
	int ends[2], ret;

	if (pipe2(ends, O_CLOEXEC))
		return -errno;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	dir->sweeper = fork();
	if (!dir->sweeper)
		sweep(dir->path, ends[0]);
	ret = dir->sweeper < 0 ? -errno : 0;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	close(ends[0]);
	dir->sweeper_fd = ends[1];
	return ret;
}

int scratch_dir_new(struct scratch_dir **out)
{
	AUTO(scratch_dir) *dir = malloc(sizeof(*dir));
	AUTO_BUF path = { 0 };
	int ret;

	if (!dir)
		return -ENOMEM;
	*dir = (struct scratch_dir){ .fd = -1, .sweeper = -1, .sweeper_fd = -1 };
	buf_printf(&path, "%s/hytrace.XXXXXX", io_temporary_dir());
	if (path.failed)
		return -ENOMEM;
	if (!mkdtemp(path.data))
		return -errno;
	dir->path = TAKE(path.data);
	dir->fd = open(dir->path, IO_DIR_FLAGS);
	ret = dir->fd < 0 ? -errno : start_sweeper(dir);
	if (!ret)
		*out = TAKE(dir);
	return ret;
}

void scratch_dir_free(struct scratch_dir *dir)
{
	if (!dir)
		return;
	close_at(&dir->fd);
	close_at(&dir->sweeper_fd);
	if (dir->sweeper > 0)
		TEMP_FAILURE_RETRY(waitpid(dir->sweeper, NULL, 0));
	else if (dir->path)
		rmdir(dir->path);
	free(dir->path);
	free(dir);
}
