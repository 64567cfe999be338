/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * perf 6.1 takes all mappings that have one path and any build id for one file, and so would give
 * one container's names to another's /app. Each further build id of a path therefore gets a
 * spelling of its own, such as /./app. Any thread.
 */
#pragma once

#include <pthread.h>

#include "base/buf.h"
#include "base/u64map.h"
#include "perfdata/format.h"

struct path_aliases {
	pthread_mutex_t lock;
	struct u64map counts;  /* by path: how many ids it has had */
	struct u64map numbers; /* by path and id: which of them it is, from 1 */
};

void path_aliases_init(struct path_aliases *aliases);
void path_aliases_deinit(struct path_aliases *aliases);

/* Appends the record, under the spelling that its build id calls for. */
void path_aliases_add_record(struct path_aliases *aliases, const struct perf_record_mmap2 *record,
			     struct buf *out);
