/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A hash table from any u64 to a non-NULL pointer. Zero-initialized, it is empty. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct u64map_entry {
	uint64_t key;
	void *value;
};

struct u64map {
	struct u64map_entry *entries;
	size_t count, capacity;
};

/* Frees the table, not the values. */
void u64map_deinit(struct u64map *map);
/* Frees the table, and each value with free(). */
void u64map_deinit_values(struct u64map *map);

void *u64map_get(const struct u64map *map, uint64_t key);
/* Adds or replaces. Returns 0 or -ENOMEM. */
int u64map_put(struct u64map *map, uint64_t key, void *value);
/* Returns the value that was there, or NULL. */
void *u64map_remove(struct u64map *map, uint64_t key);

/* Declares entry, a pointer to each entry in turn. The map must not change meanwhile. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define u64map_for_each(entry, map)                                      \
	for (struct u64map_entry *entry = u64map_next(map, NULL); entry; \
	     entry = u64map_next(map, entry))
/* NOLINTEND(bugprone-macro-parentheses) */
struct u64map_entry *u64map_next(const struct u64map *map, struct u64map_entry *after);
