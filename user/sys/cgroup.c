// SPDX-License-Identifier: GPL-2.0-or-later
#include "sys/cgroup.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <mntent.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include "base/cleanup.h"
#include "base/io.h"
#include "sys/private_mount.h"
#include "sys/procfs.h"

#define FILEID_KERNFS 0xfe

int cgroup_open_root(struct error *err)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	bool has_v1 = false;
	char text[2 * PATH_MAX];
	struct mntent entry;
	int fd = -1;

	while (mounts && fd < 0 && getmntent_r(mounts, &entry, text, sizeof(text))) {
		uint64_t id;

		has_v1 |= !strcmp(entry.mnt_type, "cgroup");
		if (strcmp(entry.mnt_type, "cgroup2"))
			continue;
		fd = open(entry.mnt_dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		/* Another mount may cover it. */
		if (fd >= 0 && cgroup_id_of(fd, &id))
			close_at(&fd);
	}
	if (mounts)
		endmntent(mounts);
	/* With v1 alone, no runtime has made anything in the v2 hierarchy. */
	if (fd < 0 && !has_v1)
		fd = private_mount("cgroup2");
	if (fd >= 0)
		return fd;
	fd = error_set(err, -ENOTSUP,
		       has_v1 ? "this host has only cgroup v1, and hytrace needs v2"
			      : "cgroup v2 is not mounted");
	error_hint(
		err, "%s",
		has_v1 ? "trace the container's processes with -p PID --follow-forks, or boot with systemd.unified_cgroup_hierarchy=1"
		       : "mount the host's /sys/fs/cgroup here, or run with CAP_SYS_ADMIN");
	return fd;
}

int cgroup_id_of(int fd, uint64_t *out)
{
	struct statfs filesystem;
	struct stat status;

	if (fstatfs(fd, &filesystem) || fstat(fd, &status))
		return -errno;
	if (filesystem.f_type == CGROUP_SUPER_MAGIC)
		return -ENOTSUP;
	if (filesystem.f_type != CGROUP2_SUPER_MAGIC || !S_ISDIR(status.st_mode))
		return -ENOTDIR;
	*out = status.st_ino;
	return 0;
}

int cgroup_path_of_task(pid_t tid, char out[PATH_MAX])
{
	AUTO_BUF text = { 0 };
	const char *line;
	int ret;

	buf_add_text(&text, "\n");
	ret = procfs_read(tid, "cgroup", &text);
	line = strstr(buf_text(&text), "\n0::");
	if (ret || !line)
		return ret ?: -ENOENT;
	line += strlen("\n0::");
	snprintf(out, PATH_MAX, "%.*s", (int)strcspn(line, "\n"), line);
	return 0;
}

int cgroup_path_of_id(int root_fd, uint64_t id, char out[PATH_MAX])
{
	union {
		struct file_handle handle;
		char room[sizeof(struct file_handle) + sizeof(id)];
	} name = { .handle = { sizeof(id), FILEID_KERNFS } };
	AUTO_CLOSE int fd = -1;
	ssize_t length;
	char link[32];

	memcpy(name.room + sizeof(name.handle), &id, sizeof(id));
	fd = open_by_handle_at(root_fd, &name.handle, O_PATH | O_CLOEXEC);
	if (fd < 0)
		return -errno;
	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	length = readlink(link, out, PATH_MAX - 1);
	if (length < 0)
		return -errno;
	out[length] = '\0';
	return 0;
}

static pid_t first_process(int fd, int depth)
{
	AUTO_CLOSEDIR DIR *dir = io_open_dir(fd, ".");
	AUTO_BUF pids = { 0 };
	struct dirent *entry;
	pid_t pid = -1;

	if (!io_read_file(fd, "cgroup.procs", 64 * MIB, &pids) && pids.size)
		return atoi(pids.data);
	while (dir && pid < 0 && depth && (entry = io_next_entry(dir))) {
		AUTO_CLOSE int below =
			entry->d_type == DT_DIR
				? openat(fd, entry->d_name, O_RDONLY | O_DIRECTORY | O_CLOEXEC)
				: -1;

		if (below >= 0)
			pid = first_process(below, depth - 1);
	}
	return pid;
}

pid_t cgroup_first_process(int fd, bool or_below)
{
	return first_process(fd, or_below ? 8 : 0);
}
