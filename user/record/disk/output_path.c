// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/disk/output_path.h"

#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include "base/caller.h"
#include "base/cleanup.h"

#define MOST_LINKS 40
#define ON_THE_WAY (O_PATH | O_DIRECTORY | O_CLOEXEC)

/* In a user namespace, what the machine's root owns looks like a stranger's; and so does /. */
static bool is_trusted(uid_t owner)
{
	struct stat top;
	uid_t uid;
	gid_t gid;

	return !owner || (caller_used_sudo(&uid, &gid) && owner == uid) ||
	       (!stat("/", &top) && owner == top.st_uid);
}

static int open_plainly(int dir_fd, const char *path, int flags, mode_t mode)
{
	int fd = openat(dir_fd, path, flags, mode);

	return fd < 0 ? -errno : fd;
}

/*
 * Returns the fd for one name. If that is a link, it instead puts its text in `target`, and returns
 * -ELOOP. The text is that of the link that was checked, since another may have its name by then.
 */
static int open_name(int dir_fd, const char *name, int flags, mode_t mode, char *target)
{
	int fd = open_plainly(dir_fd, name, flags | O_NOFOLLOW, mode);
	AUTO_CLOSE int link_fd = -1;
	struct statfs system;
	struct stat link;
	ssize_t length;

	*target = '\0';
	if (fd >= 0)
		return fd;
	link_fd = openat(dir_fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	if (link_fd < 0 || fstat(link_fd, &link) || !S_ISLNK(link.st_mode))
		return fd;
	/* Nobody can plant one there, and its text need not be a path. */
	if (!fstatfs(link_fd, &system) && system.f_type == PROC_SUPER_MAGIC)
		return open_plainly(dir_fd, name, flags, mode);
	if (!is_trusted(link.st_uid))
		return OUTPUT_PATH_PLANTED;
	length = readlinkat(link_fd, "", target, PATH_MAX - 1);
	if (length < 0)
		return -errno;
	target[length] = '\0';
	return -ELOOP;
}

/* Sets *rest to NULL at the last name. A closing slash is followed by ".". */
static const char *next_name(char **rest)
{
	const char *name = **rest == '/' ? "/" : strsep(rest, "/");

	if (*rest)
		*rest += strspn(*rest, "/");
	return *name ? name : ".";
}

/* Goes name by name. A link's text takes its place in what is left of the path. */
static int walk(int dir_fd, const char *path, int flags, mode_t mode)
{
	AUTO_FREE char *whole = strdup(path);
	AUTO_CLOSE int reached_fd = -1;
	char *rest = whole;

	for (int links = 0; rest && links <= MOST_LINKS;) {
		const char *name = next_name(&rest);
		char target[PATH_MAX], *longer;
		int fd;

		fd = open_name(dir_fd, name, rest ? ON_THE_WAY : flags, mode, target);
		if (*target) {
			if (asprintf(&longer, "%s%s%s", target, rest ? "/" : "", rest ?: "") < 0)
				return -ENOMEM;
			free(whole);
			rest = whole = longer;
			links++;
		} else if (fd < 0 || !rest) {
			return fd;
		} else {
			close_at(&reached_fd);
			dir_fd = reached_fd = fd;
		}
	}
	return whole ? -ELOOP : -ENOMEM;
}

int output_path_open(int dir_fd, const char *path, int flags, mode_t mode)
{
	if (geteuid() || !*path)
		return open_plainly(dir_fd, path, flags | O_CLOEXEC, mode);
	return walk(dir_fd, path, flags | O_CLOEXEC, mode);
}

int output_path_open_parent(const char *path)
{
	AUTO_FREE char *copy = strdup(path);

	return copy ? output_path_open(AT_FDCWD, dirname(copy), ON_THE_WAY, 0) : -ENOMEM;
}

int output_path_open_directory(const char *path)
{
	AUTO_CLOSE int parent_fd = output_path_open_parent(path);
	AUTO_FREE char *copy = strdup(path);

	if (parent_fd < 0 || !copy)
		return copy ? parent_fd : -ENOMEM;
	if (mkdirat(parent_fd, basename(copy), 0700) && errno != EEXIST)
		return -errno;
	return output_path_open(AT_FDCWD, path, O_RDONLY | O_DIRECTORY, 0);
}

int output_path_open_text(const char *path, mode_t mode, int *own_fd, struct error *err)
{
	if (!path)
		return STDOUT_FILENO;
	*own_fd = output_path_open(AT_FDCWD, path, O_WRONLY | O_CREAT | O_TRUNC | O_NOCTTY, mode);
	return *own_fd < 0 ? output_path_explain(*own_fd, "write to", path, err) : *own_fd;
}

int output_path_explain(int code, const char *action, const char *path, struct error *err)
{
	if (code != OUTPUT_PATH_PLANTED)
		return error_sys(err, code, "cannot %s %s", action, path);
	code = error_set(err, code, "cannot %s %s: it leads through a link that another user made",
			 action, path);
	error_hint(err, "root follows no such link; give the path that it stands for");
	return code;
}
