/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The container that each thread of a recording ran in. Zero-initialized, it is empty. */
#pragma once

#include "base/u64map.h"
#include "perfdata/recording.h"

struct container_map {
	struct u64map by_thread;
	struct u64map names; /* by the address of an id */
};

/* Borrows recording. An unreadable thread table is added to warnings. Returns 0 or -ENOMEM. */
int container_map_init(struct container_map *map, const struct recording *recording,
		       struct warnings *warnings);
void container_map_deinit(struct container_map *map);

/* NULL if it ran in none, or if threads with these ids ran in different ones. */
const char *container_map_find(const struct container_map *map, uint32_t pid, uint32_t tid);
/* The same, but its name if the recording has one. Equal names have equal addresses. */
const char *container_map_name(const struct container_map *map, uint32_t pid, uint32_t tid);
