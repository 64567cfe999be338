// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/stream/merge.h"

#include <string.h>

#include "analysis/stream/chunk_read.h"
#include "base/heap.h"
#include "base/progress.h"

struct position {
	uint64_t time;
	uint32_t offset, size;
};

/* A loaded chunk, with its records in time order. */
struct run {
	const struct chunk *chunk;
	struct decoded_record next;
	uint32_t at; /* of the record after that */
	uint64_t bytes[];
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

static int load_sorted(struct merge *merge, struct run *run, struct error *err)
{
	const struct chunk *chunk = run->chunk;
	char *to = (char *)run->bytes;
	int ret = chunk_reader_load(&merge->reader, chunk,
				    chunk->is_sorted ? run->bytes : merge->scratch, err);

	if (ret || chunk->is_sorted)
		return ret;
	merge->positions.count = 0;
	for (uint32_t at = 0, start = 0; at < chunk->size; start = at) {
		struct decoded_record record;

		ret = chunk_reader_decode(&merge->reader, chunk, merge->scratch, &at, &record, err);
		if (ret)
			return ret;
		if (vec_push(&merge->positions,
			     (struct position){ record.time, start, at - start }))
			return error_no_memory(err);
	}
	vec_sort(&merge->positions, compare_positions);
	vec_for_each(position, &merge->positions)
		to = mempcpy(to, (char *)merge->scratch + position->offset, position->size);
	return 0;
}

static int advance(struct merge *merge, struct run *run, struct error *err)
{
	return chunk_reader_decode(&merge->reader, run->chunk, run->bytes, &run->at, &run->next,
				   err);
}

static int load(struct merge *merge, const struct chunk *chunk, struct error *err)
{
	struct run *run = malloc(sizeof(*run) + chunk->size);
	int ret;

	if (!run)
		return error_no_memory(err);
	*run = (struct run){ .chunk = chunk };
	ret = load_sorted(merge, run, err) ?: advance(merge, run, err);
	if (!ret &&
	    heap_push(&merge->runs, (struct heap_item){ run->next.time, (uintptr_t)chunk, run }))
		ret = error_no_memory(err);
	if (ret) {
		free(run);
		return ret;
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
	int ret;

	if (merge->spent)
		free(TAKE(merge->spent));
	while (must_load(merge)) {
		ret = load(merge, merge->waiting.items[merge->next_waiting++], err);
		if (ret)
			return ret;
	}
	if (!merge->runs.count)
		return 0;
	run = merge->runs.items[0].value;
	*out = run->next;
	if (run->at == run->chunk->size) {
		heap_pop(&merge->runs);
		merge->loaded_bytes -= run->chunk->size;
		merge->spent = run;
		return 1;
	}
	ret = advance(merge, run, err);
	if (ret)
		return ret;
	heap_rekey_least(&merge->runs, run->next.time);
	/* Among thousands of runs, the next one has long left the cache. */
	run = merge->runs.items[0].value;
	__builtin_prefetch(run->next.header);
	__builtin_prefetch((char *)run->bytes + run->at);
	return 1;
}

const struct decoded_record *merge_peek(const struct merge *merge)
{
	return merge->runs.count ? &((struct run *)merge->runs.items[0].value)->next : NULL;
}

bool merge_gave_up_order(const struct merge *merge)
{
	return merge->gave_up_order;
}
