// SPDX-License-Identifier: GPL-2.0-or-later
#include "sys/perf_event.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <time.h>

#include "base/cleanup.h"
#include "base/io.h"

int perf_event_open(const struct perf_event_attr *attr, pid_t tid, int cpu)
{
	struct perf_event_attr complete = *attr;
	int fd;

	complete.size = sizeof(complete);
	complete.use_clockid = 1;
	complete.clockid = CLOCK_MONOTONIC;
	fd = syscall(SYS_perf_event_open, &complete, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

int perf_event_try(pid_t tid, int cpu, bool is_user_only)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_DUMMY,
					.disabled = 1,
					.exclude_kernel = is_user_only };
	AUTO_CLOSE int fd = perf_event_open(&attr, tid, cpu);

	return fd == -EPERM ? -EACCES : MIN(fd, 0);
}

int perf_event_open_counting_drops(const struct perf_event_attr *attr, pid_t tid, int cpu)
{
	struct perf_event_attr counting = *attr;
	int fd;

	counting.read_format = PERF_FORMAT_LOST;
	fd = perf_event_open(&counting, tid, cpu);
	return fd == -EINVAL ? perf_event_open(attr, tid, cpu) : fd;
}

bool perf_event_read_drops(int fd, uint64_t *count)
{
	uint64_t values[2];

	if (read(fd, values, sizeof(values)) != sizeof(values))
		return false;
	*count = values[1];
	return true;
}

int perf_event_ioctl(int fd, unsigned long request, unsigned long argument)
{
	return ioctl(fd, request, argument) < 0 ? -errno : 0;
}

long perf_event_sysctl(const char *name, long fallback)
{
	char path[128];
	long value;

	snprintf(path, sizeof(path), "/proc/sys/kernel/%s", name);
	return io_read_long(AT_FDCWD, path, &value) ? fallback : value;
}
