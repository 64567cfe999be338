// SPDX-License-Identifier: GPL-2.0-or-later
#include "perfdata/attr_table.h"

#include <stdio.h>
#include <string.h>

#include "base/macros.h"
#include "base/text.h"
#include "perfdata/layout.h"

void attr_table_deinit(struct attr_table *table)
{
	vec_for_each(entry, &table->entries) {
		free((*entry)->name);
		free(*entry);
	}
	vec_deinit(&table->entries);
	u64map_deinit(&table->by_id);
}

/* The position, from 1, of the id; `between` are the fields that precede a plain PERF_SAMPLE_ID. */
static unsigned int id_position(uint64_t sample_type, uint64_t between)
{
	if (sample_type & PERF_SAMPLE_IDENTIFIER)
		return 1;
	return sample_type & PERF_SAMPLE_ID ? 1 + __builtin_popcountll(sample_type & between) : 0;
}

static const char *make_up_name(const struct perf_event_attr *attr, char *out, size_t size)
{
	static const char *const hardware[] = { "cycles",	"instructions", "cache-references",
						"cache-misses", "branches",	"branch-misses" };
	static const char *const software[] = { "cpu-clock",	  "task-clock",
						"page-faults",	  "context-switches",
						"cpu-migrations", "minor-faults",
						"major-faults" };

	if (attr->type == PERF_TYPE_HARDWARE && attr->config < ARRAY_SIZE(hardware))
		return hardware[attr->config];
	if (attr->type == PERF_TYPE_SOFTWARE && attr->config < ARRAY_SIZE(software))
		return software[attr->config];
	snprintf(out, size, "event-%u-%llu", attr->type, (unsigned long long)attr->config);
	return out;
}

int attr_table_add(struct attr_table *table, const struct perf_event_attr *attr, const char *name)
{
	unsigned int in_sample =
		id_position(attr->sample_type,
			    PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR);
	unsigned int in_trailer =
		attr->sample_id_all
			? id_position(attr->sample_type, PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU)
			: 0;
	struct attr_entry *entry;
	char made_up[48];

	if (table->entries.count >= ATTR_TABLE_MAX_EVENTS)
		return -E2BIG;
	if (table->entries.count &&
	    (!in_sample || in_sample != table->sample_id_at || in_trailer != table->trailer_id_at))
		return -EINVAL;
	table->sample_id_at = in_sample;
	table->trailer_id_at = in_trailer;
	entry = calloc(1, sizeof(*entry));
	if (!entry)
		return -ENOMEM;
	entry->attr = *attr;
	entry->index = table->entries.count;
	if (attr_entry_rename(entry, name ?: make_up_name(attr, made_up, sizeof(made_up))) ||
	    vec_push(&table->entries, entry)) {
		free(entry->name);
		free(entry);
		return -ENOMEM;
	}
	return entry->index;
}

int attr_table_add_id(struct attr_table *table, unsigned int index, uint64_t id)
{
	return u64map_put(&table->by_id, id, table->entries.items[index]);
}

int attr_entry_rename(struct attr_entry *entry, const char *name)
{
	char *copy = strndup(name, 256);

	if (!copy)
		return -ENOMEM;
	free(entry->name);
	entry->name = copy;
	entry->is_off_cpu = attr_entry_matches(entry, OFF_CPU_EVENT_NAME);
	return 0;
}

bool attr_entry_matches(const struct attr_entry *entry, const char *name)
{
	const char *colon = strchr(entry->name, ':');

	if (entry->attr.type == PERF_TYPE_TRACEPOINT)
		return !strcmp(entry->name, name) || (colon && !strcmp(colon + 1, name));
	return text_starts_with(entry->name, name) && strchr(":/", entry->name[strlen(name)]);
}

bool attr_entry_is_dummy(const struct attr_entry *entry)
{
	return entry->attr.type == PERF_TYPE_SOFTWARE &&
	       entry->attr.config == PERF_COUNT_SW_DUMMY && !entry->is_off_cpu;
}

bool attr_entry_counts_time(const struct attr_entry *entry)
{
	return entry->is_off_cpu || (entry->attr.type == PERF_TYPE_SOFTWARE &&
				     entry->attr.config <= PERF_COUNT_SW_TASK_CLOCK);
}
