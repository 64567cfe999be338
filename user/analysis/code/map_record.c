// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/code/map_record.h"

#include <string.h>
#include <sys/sysmacros.h>

#include "base/macros.h"
#include "base/text.h"

struct locate_target map_record_target(const struct decoded_record *record)
{
	const struct perf_record_mmap2 *map = (const void *)record->header;
	struct locate_target target = { .path = record->name };

	if (record->header->type != PERF_RECORD_MMAP2)
		return target;
	target.origin = (struct locate_origin){ record->pid, record->time, map->start,
						map->start + map->length, 0 };
	if (record->header->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		target.id.size = MIN(map->build_id_size, sizeof(target.id.bytes));
		memcpy(target.id.bytes, map->build_id, target.id.size);
	} else {
		target.inode = map->inode;
		target.origin.device = makedev(map->major, map->minor);
	}
	return target;
}

bool map_record_is_generated(const struct locate_target *target)
{
	static const char *const prefixes[] = { "//anon", "/dev/zero", "/anon_hugepage",
						"/SYSV",  "[heap]",    "[uprobes]",
						"[stack", "[anon",     "/memfd:" };

	for (size_t i = 0; !target->id.size && i < ARRAY_SIZE(prefixes); i++)
		if (text_starts_with(target->path, prefixes[i]))
			return true;
	return !target->path[0];
}

bool map_record_may_hold_moved_code(const struct locate_target *target)
{
	return map_record_is_generated(target) ||
	       text_starts_with(basename(target->path), "libhugetlbfs.tmp.");
}

const char *map_record_plain_path(const char *path)
{
	if (!text_starts_with(path, "/./"))
		return path;
	while (text_starts_with(path, "/./") || text_starts_with(path, "//"))
		path += path[1] == '.' ? 2 : 1;
	return path;
}

const char *map_record_module(const char *path, char room[MODULE_NAME_SIZE])
{
	const char *file = basename(path);

	if (file[0] == '[')
		return file;
	snprintf(room, MODULE_NAME_SIZE, "[%.*s]", (int)MIN(strcspn(file, "."), 100), file);
	for (char *dash = room; (dash = strchr(dash, '-'));)
		*dash = '_';
	return room;
}
