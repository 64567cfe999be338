// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/u64map.h"

#include <errno.h>
#include <stdlib.h>

static size_t home_of(const struct u64map *map, uint64_t key)
{
	key = (key ^ key >> 32) * 0x9e3779b97f4a7c15ULL;
	return (key ^ key >> 29) & (map->capacity - 1);
}

/* The entry that holds key, or the free one where it belongs. */
static struct u64map_entry *probe(const struct u64map *map, uint64_t key)
{
	size_t at = home_of(map, key);

	while (map->entries[at].value && map->entries[at].key != key)
		at = (at + 1) & (map->capacity - 1);
	return &map->entries[at];
}

static int grow(struct u64map *map)
{
	struct u64map larger = { .count = map->count, .capacity = map->capacity * 2 ?: 16 };

	larger.entries = calloc(larger.capacity, sizeof(*larger.entries));
	if (!larger.entries)
		return -ENOMEM;
	u64map_for_each(entry, map)
		*probe(&larger, entry->key) = *entry;
	free(map->entries);
	*map = larger;
	return 0;
}

void u64map_deinit(struct u64map *map)
{
	free(map->entries);
	*map = (struct u64map){ 0 };
}

void u64map_deinit_values(struct u64map *map)
{
	u64map_for_each(entry, map)
		free(entry->value);
	u64map_deinit(map);
}

void *u64map_get(const struct u64map *map, uint64_t key)
{
	return map->count ? probe(map, key)->value : NULL;
}

int u64map_put(struct u64map *map, uint64_t key, void *value)
{
	struct u64map_entry *entry;

	if (map->count >= map->capacity / 2 && grow(map))
		return -ENOMEM;
	entry = probe(map, key);
	map->count += !entry->value;
	*entry = (struct u64map_entry){ key, value };
	return 0;
}

void *u64map_remove(struct u64map *map, uint64_t key)
{
	size_t mask = map->capacity - 1, hole;
	void *value = u64map_get(map, key);

	if (!value)
		return NULL;
	/* Close the hole with later entries of the run, so that no tombstones pile up. */
	hole = probe(map, key) - map->entries;
	for (size_t at = (hole + 1) & mask; map->entries[at].value; at = (at + 1) & mask) {
		if (((at - home_of(map, map->entries[at].key)) & mask) >= ((at - hole) & mask)) {
			map->entries[hole] = map->entries[at];
			hole = at;
		}
	}
	map->entries[hole].value = NULL;
	map->count--;
	return value;
}

struct u64map_entry *u64map_next(const struct u64map *map, struct u64map_entry *after)
{
	for (size_t at = after ? after - map->entries + 1 : 0; at < map->capacity; at++)
		if (map->entries[at].value)
			return &map->entries[at];
	return NULL;
}
