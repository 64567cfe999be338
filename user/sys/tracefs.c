// SPDX-License-Identifier: GPL-2.0-or-later
#include "sys/tracefs.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/statfs.h>

#include "base/io.h"
#include "sys/private_mount.h"

static int open_mounted(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct statfs status;

	if (fd < 0 || fstatfs(fd, &status))
		return -errno;
	return status.f_type == TRACEFS_MAGIC ? take_fd(&fd) : -ENOENT;
}

int tracefs_open(struct error *err)
{
	int mounted = open_mounted("/sys/kernel/tracing"), fd = mounted;

	if (fd < 0)
		fd = private_mount("tracefs");
	if (fd >= 0)
		return fd;
	if (fd == -ENODEV)
		return error_set(err, fd, "this kernel has no tracefs, and so no tracepoints");
	if (mounted == -EACCES) {
		fd = error_sys(err, mounted, "cannot read the tracepoints in /sys/kernel/tracing");
		error_hint(err,
			   "run as root or with CAP_DAC_READ_SEARCH, or mount it with -o mode=755");
		return fd;
	}
	fd = error_sys(err, fd, "tracefs is not mounted, and cannot be mounted");
	error_hint(err, "run with CAP_SYS_ADMIN, or have tracefs mounted at /sys/kernel/tracing");
	return fd;
}

static int list_system(int events_fd, const char *system, const char *glob,
		       struct tracefs_names *out)
{
	AUTO_CLOSEDIR DIR *dir = io_open_dir(events_fd, system);
	struct dirent *entry;

	while (dir && (entry = io_next_entry(dir))) {
		char *name;

		if (entry->d_type != DT_DIR || fnmatch(glob, entry->d_name, 0))
			continue;
		if (asprintf(&name, "%s:%s", system, entry->d_name) < 0)
			return -ENOMEM;
		if (vec_push(&out->names, name)) {
			free(name);
			return -ENOMEM;
		}
	}
	return 0;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

int tracefs_list(int tracefs_fd, const char *system_glob, const char *event_glob,
		 struct tracefs_names *out)
{
	AUTO_CLOSEDIR DIR *dir = io_open_dir(tracefs_fd, "events");
	struct dirent *entry;
	int ret = 0;

	if (!dir)
		return -errno;
	/* "ftrace" holds the formats of ftrace's own records, which are no tracepoints. */
	while (!ret && (entry = io_next_entry(dir)))
		if (entry->d_type == DT_DIR && strcmp(entry->d_name, "ftrace") &&
		    !fnmatch(system_glob, entry->d_name, 0))
			ret = list_system(dirfd(dir), entry->d_name, event_glob, out);
	vec_sort(&out->names, compare_names);
	return ret;
}

void tracefs_names_deinit(struct tracefs_names *names)
{
	vec_for_each(name, &names->names)
		free(*name);
	vec_deinit(&names->names);
}
