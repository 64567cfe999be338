// SPDX-License-Identifier: GPL-2.0-or-later
#include "maps/replay.h"

#include <limits.h>
#include <string.h>

struct record_order {
	VEC(const struct perf_event_header *) records;
};

static void record_order_deinit(struct record_order *order)
{
	vec_deinit(&order->records);
}

static int compare_records(const void *left, const void *right)
{
	const struct perf_event_header *const *a = left, *const *b = right;

	return COMPARE(synth_trailer_of(*a)->time_ns, synth_trailer_of(*b)->time_ns)
		       ?: COMPARE(*a, *b);
}

static int put_in_order(const struct buf *records, struct record_order *out)
{
	if (records->failed)
		return -ENOMEM;
	for_each_record(record, records)
		if (vec_push(&out->records, record))
			return -ENOMEM;
	vec_sort(&out->records, compare_records);
	return 0;
}

int replay_sort(const struct buf *records, struct buf *out)
{
	CLEANUP(record_order_deinit) struct record_order order = { 0 };

	if (put_in_order(records, &order) || !buf_reserve(out, records->size))
		return -ENOMEM;
	vec_for_each(record, &order.records)
		buf_add(out, *record, (*record)->size);
	return 0;
}

static int play_map(struct replay *replay, const struct perf_record_mmap2 *map, uint64_t time)
{
	struct mapping mapping = { .time = time,
				   .start = map->start,
				   .end = map->start + map->length,
				   .bias = map->offset - map->start };
	_Alignas(struct perf_record_mmap2) char room[sizeof(*map) + PATH_MAX];
	size_t size = sizeof(*map) + strnlen(map->path, PATH_MAX);
	struct perf_record_mmap2 *file = memcpy(room, map, size);
	const struct intern_entry *entry;

	file->pid = file->tid = 0;
	file->start = file->length = file->offset = 0;
	entry = intern_add(&replay->files, file, size);
	if (!entry)
		return -ENOMEM;
	mapping.source = (void *)intern_key(&replay->files, entry);
	return task_table_map(&replay->table, map->pid, mapping);
}

void replay_add_mapping(struct buf *out, uint32_t pid, const struct mapping *mapping)
{
	struct synth_trailer trailer = {
		.pid = pid, .tid = pid, .time_ns = mapping->time, .id = 1
	};
	const struct perf_record_mmap2 *file = mapping->source;
	struct perf_record_mmap2 map;

	if (!file) {
		struct gap_record gap = { .header.type = RECORD_GAP,
					  .pid = pid,
					  .start = mapping->start,
					  .end = mapping->end,
					  .since_ns = mapping->time };

		synth_record(out, &gap, sizeof(gap), NULL, &trailer);
		return;
	}
	map = *file;
	map.pid = map.tid = pid;
	map.start = mapping->start;
	map.length = mapping->end - mapping->start;
	map.offset = mapping->start + mapping->bias;
	synth_record(out, &map, sizeof(map), file->path, &trailer);
}

static int play(struct replay *replay, const struct perf_event_header *record, uint64_t recent_ns)
{
	const struct perf_record_ksymbol *symbol = (const void *)record;
	const struct perf_record_task *task = (const void *)record;
	const struct perf_record_comm *name = (const void *)record;
	uint64_t time = synth_trailer_of(record)->time_ns;

	switch (record->type) {
	case PERF_RECORD_FORK:
		return task_table_fork(&replay->table, task, time);
	case PERF_RECORD_EXIT:
		task_table_exit(&replay->table, task->pid, task->tid, time);
		return 0;
	case PERF_RECORD_COMM:
		return task_table_name(&replay->table, name->pid, name->tid, name->comm,
				       record->misc & PERF_RECORD_MISC_COMM_EXEC, time);
	case PERF_RECORD_ITRACE_START:
		return task_table_command(&replay->table, record, synth_trailer_of(record)->pid,
					  time);
	case PERF_RECORD_MMAP2:
		return play_map(replay, (const void *)record, time);
	case PERF_RECORD_KSYMBOL:
		return address_space_map(&replay->ksymbols,
					 (struct mapping){ .time = time,
							   .start = symbol->address,
							   .end = symbol->address + symbol->length,
							   .source = (void *)record });
	case RECORD_GAP:
		if (time < recent_ns)
			return task_table_unmap(&replay->table, (const void *)record, time);
		return vec_push(&replay->unplayed, record);
	case PERF_RECORD_MMAP:
		return vec_push(&replay->unplayed, record);
	default:
		return 0;
	}
}

int replay_init(struct replay *replay, const struct buf *track, uint64_t recent_ns)
{
	CLEANUP(record_order_deinit) struct record_order order = { 0 };
	int ret;

	*replay = (struct replay){ 0 };
	task_table_init(&replay->table);
	replay->table.has_no_index = replay->ksymbols.has_no_index = true;
	ret = put_in_order(track, &order);
	vec_for_each(record, &order.records)
		ret = ret ?: play(replay, *record, recent_ns);
	return ret;
}

void replay_deinit(struct replay *replay)
{
	task_table_deinit(&replay->table);
	intern_deinit(&replay->files);
	address_space_deinit(&replay->ksymbols);
	vec_deinit(&replay->unplayed);
}
