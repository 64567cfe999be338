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

static void add_map(const struct procfs_map *map, struct synth_trailer *trailer, struct buf *out)
{
	bool is_anonymous = !map->path[0] || !strncmp(map->path, "[anon", 5);
	struct perf_record_mmap2 record = {
		.header = { PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER },
		.pid = trailer->pid,
		.tid = trailer->tid,
		.start = map->start,
		.length = map->end - map->start,
		.offset = map->offset,
		.major = map->major,
		.minor = map->minor,
		.inode = map->inode,
		.prot = map->prot,
		.flags = map->flags,
	};

	if (!(map->prot & PROT_EXEC))
		record.header.misc |= PERF_RECORD_MISC_MMAP_DATA;
	synth_record(out, &record, sizeof(record), is_anonymous ? "//anon" : map->path, trailer);
}

/*
 * A program's own maps come first. If code that is not the file's follows its headers, it has been
 * moved to huge pages, and a map of the headers that reaches up to it lets readers name it.
 */
static void add_anchor(struct procfs_map first, const struct procfs_map *code,
		       struct synth_trailer *trailer, struct buf *out)
{
	if (!first.inode || first.offset || code->inode == first.inode ||
	    code->start - first.end > GIB)
		return;
	first.end = code->start;
	first.prot |= PROT_EXEC;
	add_map(&first, trailer, out);
}

int describe_process(const struct describe_request *request, struct buf *out)
{
	struct synth_trailer trailer = { request->pid, .time_ns = request->time_ns, .id = 1 };
	struct procfs_map map, first = { 0 };
	bool is_in_headers = true;
	size_t start = out->size;
	AUTO_BUF maps = { 0 };
	int ret = read_maps(request, &maps, &trailer.tid);
	char *text = maps.data;

	while (!ret && procfs_next_map(&text, &map)) {
		if (!strcmp(map.path, "[stack]") &&
		    (request->stack_start < map.start || request->stack_start >= map.end)) {
			out->size = start;
			break;
		}
		if (!first.path)
			first = map;
		if (is_in_headers && map.prot & PROT_EXEC)
			add_anchor(first, &map, &trailer, out);
		is_in_headers &= map.prot == PROT_READ && map.inode == first.inode;
		if (map.prot & PROT_EXEC ||
		    (request->with_constants && map.prot == PROT_READ && map.inode))
			add_map(&map, &trailer, out);
	}
	return ret == -EACCES ? ret : 0;
}
