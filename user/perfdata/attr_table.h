/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The events of a recording, and the sample ids that stand for each. Zero-initialized, it is empty.
 */
#pragma once

#include <stdbool.h>

#include "base/u64map.h"
#include "base/vec.h"
#include "perfdata/format.h"

#define ATTR_TABLE_MAX_EVENTS 16384

struct attr_entry {
	struct perf_event_attr attr;
	char *name; /* untrusted */
	unsigned int index;
	bool is_off_cpu; /* its periods are nanoseconds spent waiting */
};

/* As by `--call-graph auto`: a chain with user frames, and room for a copy. */
static inline bool attr_entry_is_unwound(const struct attr_entry *entry)
{
	return entry->attr.sample_type & PERF_SAMPLE_CALLCHAIN &&
	       entry->attr.sample_type & PERF_SAMPLE_STACK_USER &&
	       !entry->attr.exclude_callchain_user;
}

struct attr_table {
	VEC(struct attr_entry *) entries;
	struct u64map by_id;
	/*
	 * In words: from the start of a sample, from the end of other records. 0 if there is none.
	 */
	unsigned int sample_id_at, trailer_id_at;
};

void attr_table_deinit(struct attr_table *table);

/*
 * A NULL name is made up from attr. Returns the new index; -EINVAL if its records could not be told
 * from those of the events before it, -E2BIG past ATTR_TABLE_MAX_EVENTS.
 */
int attr_table_add(struct attr_table *table, const struct perf_event_attr *attr, const char *name);
int attr_table_add_id(struct attr_table *table, unsigned int index, uint64_t id);
int attr_entry_rename(struct attr_entry *entry, const char *name);

/* Whether a user who types name means this event: modifiers and the subsystem are optional. */
bool attr_entry_matches(const struct attr_entry *entry, const char *name);
/* Whether it exists only to carry maps and names. */
bool attr_entry_is_dummy(const struct attr_entry *entry);
/* Whether its periods are nanoseconds. */
bool attr_entry_counts_time(const struct attr_entry *entry);
