// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/assets/describe.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

#include "perfdata/synth.h"
#include "sys/procfs.h"
#include "sys/task_state.h"

/* A thread that has exited shows no maps, even while its process lives on. */
static int read_maps(const struct describe_request *request, struct buf *maps, uint32_t *tid)
{
	CLEANUP(task_list_deinit) struct task_list threads = { 0 };
	int ret = procfs_read(request->tid, "maps", maps);

	*tid = request->tid;
	if (maps->size || ret == -EACCES || !request->pid)
		return ret;
	task_list_read(request->pid, &threads);
	for (size_t i = 0; !maps->size && i < threads.ids.count; i++) {
		*tid = threads.ids.items[i];
		procfs_read(*tid, "maps", maps);
	}
	return 0;
}

int describe_process(const struct describe_request *request, struct buf *out)
{
	struct synth_trailer trailer = { request->pid, .time_ns = request->time_ns, .id = 1 };
	size_t start = out->size;
	AUTO_BUF maps = { 0 };
	struct procfs_map map;
	int ret = read_maps(request, &maps, &trailer.tid);
	char *text = maps.data;

	while (!ret && procfs_next_map(&text, &map)) {
		struct perf_record_mmap2 record = {
			.header = { PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER },
			.pid = trailer.pid,
			.tid = trailer.tid,
			.start = map.start,
			.length = map.end - map.start,
			.offset = map.offset,
			.major = map.major,
			.minor = map.minor,
			.inode = map.inode,
			.prot = map.prot,
			.flags = map.flags,
		};
		bool is_anonymous = !map.path[0] || !strncmp(map.path, "[anon", 5);

		if (!strcmp(map.path, "[stack]") &&
		    (request->stack_start < map.start || request->stack_start >= map.end)) {
			out->size = start;
			break;
		}
		if (!(map.prot & PROT_EXEC))
			record.header.misc |= PERF_RECORD_MISC_MMAP_DATA;
		if (map.prot & PROT_EXEC ||
		    (request->with_constants && map.prot == PROT_READ && map.inode))
			synth_record(out, &record, sizeof(record),
				     is_anonymous ? "//anon" : map.path, &trailer);
	}
	return ret == -EACCES ? ret : 0;
}
