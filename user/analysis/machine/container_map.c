// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/machine/container_map.h"

#include <string.h>

#include "base/intern.h"
#include "perfdata/thread_table.h"

static uint64_t key_of(uint32_t pid, uint32_t tid)
{
	return (uint64_t)pid << 32 | tid;
}

/* A container can have several cgroups, and several containers one name, after restarts. */
static int add_names(struct container_map *map, const struct manifest *manifest)
{
	CLEANUP(intern_deinit) struct intern firsts = { .value_size = sizeof(char *) };

	vec_for_each(container, &manifest->containers) {
		char *name = container->name ?: container->id, **first;
		struct intern_entry *entry = intern_add(&firsts, name, strlen(name));

		if (!entry)
			return -ENOMEM;
		first = (char **)entry->value;
		*first = *first ?: name;
		if (u64map_put(&map->names, (uintptr_t)container->id, *first))
			return -ENOMEM;
	}
	return 0;
}

int container_map_init(struct container_map *map, const struct recording *recording,
		       struct warnings *warnings)
{
	CLEANUP(thread_table_deinit) struct thread_table table = { 0 };
	struct error err;

	*map = (struct container_map){ 0 };
	if (!recording->manifest.containers.count)
		return 0;
	if (thread_table_read(recording->dir_fd, recording->path, &table, &err))
		warnings_add(warnings, "%s; containers are not named", err.message);
	vec_for_each(row, &table.rows) {
		const char *id = manifest_container_of(&recording->manifest, row->cgroup_id) ?: "";
		const char *earlier = u64map_get(&map->by_thread, key_of(row->pid, row->tid));

		if (earlier && strcmp(earlier, id) != 0)
			id = "";
		if (u64map_put(&map->by_thread, key_of(row->pid, row->tid), (char *)id))
			return -ENOMEM;
	}
	return add_names(map, &recording->manifest);
}

void container_map_deinit(struct container_map *map)
{
	u64map_deinit(&map->by_thread);
	u64map_deinit(&map->names);
}

const char *container_map_find(const struct container_map *map, uint32_t pid, uint32_t tid)
{
	const char *id = u64map_get(&map->by_thread, key_of(pid, tid));

	return id && *id ? id : NULL;
}

const char *container_map_name(const struct container_map *map, uint32_t pid, uint32_t tid)
{
	return u64map_get(&map->names, (uintptr_t)container_map_find(map, pid, tid));
}
