// SPDX-License-Identifier: GPL-2.0-or-later
#include "sys/launch.h"

#include <limits.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/cleanup.h"

#define DEFAULT_PATH "/usr/local/bin:/usr/bin:/bin"

static int check_program(const char *path)
{
	struct stat status;

	if (stat(path, &status))
		return -errno;
	if (S_ISDIR(status.st_mode))
		return -EISDIR;
	return access(path, X_OK) ? -errno : 0;
}

static int find_program(const char *name, char path[PATH_MAX])
{
	const char *directory = getenv("PATH") ?: DEFAULT_PATH, *end;
	int ret = -ENOENT;

	if (strchr(name, '/')) {
		snprintf(path, PATH_MAX, "%s", name);
		return check_program(path);
	}
	do {
		int found;

		end = strchrnul(directory, ':');
		snprintf(path, PATH_MAX, "%.*s%s/%s", (int)(end - directory), directory,
			 end == directory ? "." : "", name);
		found = check_program(path);
		if (!found || found == -EACCES)
			ret = found;
		directory = end + 1;
	} while (ret && *end);
	return ret;
}

bool launch_finds(const char *name)
{
	char path[PATH_MAX];

	return find_program(name, path) != -ENOENT;
}

static _Noreturn void run_child(int socket, const char *path, char *const *argv)
{
	int cause;
	char go;

	if (read(socket, &go, 1) != 1)
		_exit(EXIT_FAILURE);
	execvp(path, argv);
	cause = errno;
	send(socket, &cause, sizeof(cause), MSG_NOSIGNAL);
	_exit(EXIT_FAILURE);
}

int launch_init(struct launch *launch, char *const *argv, struct error *err)
{
	int ret, sockets[2];

	*launch = (struct launch){ .name = argv[0], .socket = -1 };
	ret = find_program(argv[0], launch->path);
	if (ret == -ENOENT && !strchr(argv[0], '/')) {
		ret = error_set(err, ret, "cannot run %s: command not found", argv[0]);
		error_hint(err, "give its full path; sudo changes PATH");
		return ret;
	}
	if (ret)
		return error_sys(err, ret, "cannot run %s", argv[0]);
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets))
		return error_sys(err, -errno, "cannot run %s", argv[0]);
	launch->socket = sockets[0];
	launch->pid = fork();
	if (!launch->pid) {
		close(sockets[0]);
		run_child(sockets[1], launch->path, argv);
	}
	if (launch->pid < 0) {
		launch->pid = 0;
		ret = error_sys(err, -errno, "cannot run %s", argv[0]);
	}
	close(sockets[1]);
	return ret;
}

void launch_deinit(struct launch *launch)
{
	if (!launch->name)
		return;
	close_at(&launch->socket);
	launch_reap(launch, !launch->released);
}

int launch_release(struct launch *launch, struct error *err)
{
	int cause = 0, ret;

	/* A successful exec closes the other end. */
	if (send(launch->socket, "", 1, MSG_NOSIGNAL) != 1)
		cause = errno;
	else if (recv(launch->socket, &cause, sizeof(cause), MSG_WAITALL) != sizeof(cause))
		cause = 0;
	launch->released = !cause;
	if (!cause)
		return 0;
	ret = error_sys(err, -cause, "cannot run %s", launch->name);
	if (cause == ENOENT)
		error_hint(err, "the file exists, but its interpreter or dynamic loader does not");
	return ret;
}

bool launch_reap(struct launch *launch, bool wait)
{
	int status = 0;

	if (launch->pid && waitpid(launch->pid, &status, wait ? 0 : WNOHANG)) {
		launch->pid = 0;
		launch->exit_status =
			WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
	}
	return !launch->pid;
}
