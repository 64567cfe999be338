// SPDX-License-Identifier: GPL-2.0-or-later
#include "support/footprint.h"

#include <fcntl.h>

#include "base/io.h"
#include "sys/procfs.h"

static long status_bytes(const char *status, const char *key)
{
	const char *value = procfs_status_value(status, key);

	if (!value)
		fail_msg("the recorder has ended");
	return atol(value ?: "") * KIB;
}

struct footprint footprint_of(const struct process *recorder)
{
	const char *dir = test_format("/proc/%d", process_pid(recorder));
	const char *status = test_read_file(test_format("%s/status", dir));
	struct footprint footprint = { .bytes = status_bytes(status, "RssAnon"),
				       .most_bytes = status_bytes(status, "VmHWM") };
	char *maps = test_read_file(test_format("%s/maps", dir));
	AUTO_CLOSEDIR DIR *fds = io_open_dir(AT_FDCWD, test_format("%s/fd", dir));
	struct procfs_map map;

	while (fds && io_next_entry(fds))
		footprint.descriptors++;
	while (procfs_next_map(&maps, &map)) {
		footprint.mappings++;
		footprint.file_mappings += map.path[0] && map.path[0] != '[';
		footprint.rings += !!strstr(map.path, "[perf_event]");
		if (strstr(map.path, "anon_inode:"))
			footprint.most_bytes += map.end - map.start;
	}
	return footprint;
}
