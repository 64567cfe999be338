// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/merge.h"

#include <string.h>

#include "analysis/chunk_read.h"
#include "base/heap.h"
#include "base/progress.h"

#define CACHE_LINE 64

struct position {
	uint64_t time;
	uint32_t offset;
};

/* A loaded chunk: its positions by time, and then its bytes. */
struct run {
	const struct chunk *chunk;
	const char *bytes;
	uint32_t next, count;
	uint32_t next_offset; /* a copy from positions[next] */
	struct position positions[];
};

struct merge {
	struct chunk_reader reader;
	VEC(const struct chunk *) waiting; /* by first time */
	size_t next_waiting;
	struct heap runs;
	struct run *spent; /* holds the record that was returned last */
	uint64_t loaded_bytes;
	bool gave_up_order;
	struct progress progress;
	VEC(struct position) positions;
	uint64_t scratch[CHUNK_MAX_SIZE / 8];
};

static int compare_waiting(const void *left, const void *right)
{
	const struct chunk *a = *(const struct chunk *const *)left;
	const struct chunk *b = *(const struct chunk *const *)right;

	return COMPARE(a->first_ns, b->first_ns) ?: COMPARE(a, b);
}

int merge_new(const struct chunk_index *index, const struct merge_opts *opts, struct merge **out)
{
	AUTO(merge) *merge = calloc(1, sizeof(*merge));
	uint64_t bytes = 0;

	if (!merge || vec_reserve(&merge->waiting, index->chunks.count))
		return -ENOMEM;
	merge->reader.index = index;
	vec_for_each(chunk, &index->chunks) {
		if (chunk->last_ns < opts->from_ns || chunk->first_ns > opts->to_ns)
			continue;
		if (vec_push(&merge->waiting, chunk))
			return -ENOMEM;
		bytes += chunk->size;
	}
	vec_sort(&merge->waiting, compare_waiting);
	progress_init(&merge->progress, opts->progress_label, bytes);
	*out = TAKE(merge);
	return 0;
}

void merge_free(struct merge *merge)
{
	if (!merge)
		return;
	progress_deinit(&merge->progress);
	chunk_reader_deinit(&merge->reader);
	vec_for_each(item, &merge->runs)
		free(item->value);
	heap_deinit(&merge->runs);
	free(merge->spent);
	vec_deinit(&merge->waiting);
	vec_deinit(&merge->positions);
	free(merge);
}

static int compare_positions(const void *left, const void *right)
{
	const struct position *a = left, *b = right;

	return COMPARE(a->time, b->time) ?: COMPARE(a->offset, b->offset);
}

static int find_positions(struct merge *merge, const struct chunk *chunk, struct error *err)
{
	uint64_t previous = 0;
	bool sorted = true;

	merge->positions.count = 0;
	for (uint32_t at = 0, start = 0; at < chunk->size; start = at) {
		struct decoded_record record;
		int ret = chunk_reader_decode(&merge->reader, chunk, merge->scratch, &at, &record,
					      err);

		if (ret)
			return ret;
		if (vec_push(&merge->positions, (struct position){ record.time, start }))
			return error_no_memory(err);
		sorted = sorted && record.time >= previous;
		previous = record.time;
	}
	if (!sorted)
		vec_sort(&merge->positions, compare_positions);
	return 0;
}

static int load(struct merge *merge, const struct chunk *chunk, struct error *err)
{
	int ret = chunk_reader_load(&merge->reader, chunk, merge->scratch, err)
			  ?: find_positions(merge, chunk, err);
	size_t count = merge->positions.count;
	struct run *run;

	if (ret || !count)
		return ret;
	run = malloc(sizeof(*run) + count * sizeof(struct position) + chunk->size);
	if (!run)
		return error_no_memory(err);
	*run = (struct run){ .chunk = chunk,
			     .count = count,
			     .next_offset = merge->positions.items[0].offset };
	memcpy(run->positions, merge->positions.items, count * sizeof(struct position));
	run->bytes = memcpy(run->positions + count, merge->scratch, chunk->size);
	if (heap_push(&merge->runs,
		      (struct heap_item){ run->positions[0].time, (uintptr_t)chunk, run })) {
		free(run);
		return error_no_memory(err);
	}
	merge->loaded_bytes += chunk->size;
	progress_add(&merge->progress, chunk->size);
	return 0;
}

/* Whether the next chunk that waits could hold the next record. */
static bool must_load(struct merge *merge)
{
	const struct heap_item *least = merge->runs.items;
	const struct chunk *chunk;

	if (merge->next_waiting == merge->waiting.count)
		return false;
	chunk = merge->waiting.items[merge->next_waiting];
	if (merge->runs.count &&
	    (COMPARE(chunk->first_ns, least->key) ?: COMPARE((uintptr_t)chunk, least->tie)) > 0)
		return false;
	if (merge->loaded_bytes < MERGE_MAX_BYTES)
		return true;
	merge->gave_up_order = true;
	return false;
}

int merge_next(struct merge *merge, struct decoded_record *out, struct error *err)
{
	struct run *run;
	uint32_t at;

	if (merge->spent)
		free(TAKE(merge->spent));
	while (must_load(merge)) {
		int ret = load(merge, merge->waiting.items[merge->next_waiting++], err);

		if (ret)
			return ret;
	}
	if (!merge->runs.count)
		return 0;
	run = merge->runs.items[0].value;
	at = run->next_offset;
	if (++run->next < run->count) {
		run->next_offset = run->positions[run->next].offset;
		heap_rekey_least(&merge->runs, run->positions[run->next].time);
	} else {
		heap_pop(&merge->runs);
		merge->loaded_bytes -= run->chunk->size;
		merge->spent = run;
	}
	/* Among thousands of runs, the next record has long left the cache. */
	if (merge->runs.count) {
		const struct run *next = merge->runs.items[0].value;

		__builtin_prefetch(next->bytes + next->next_offset);
		__builtin_prefetch(next->bytes + next->next_offset + CACHE_LINE);
		__builtin_prefetch(&next->positions[next->next + 1]);
	}
	return chunk_reader_decode(&merge->reader, run->chunk, run->bytes, &at, out, err) ?: 1;
}

bool merge_gave_up_order(const struct merge *merge)
{
	return merge->gave_up_order;
}
