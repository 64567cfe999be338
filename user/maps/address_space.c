// SPDX-License-Identifier: GPL-2.0-or-later
#include "maps/address_space.h"

#include "base/cleanup.h"
#include "base/heap.h"
#include "base/macros.h"
#include "base/pages.h"

#define INDEX_FROM 32 /* mappings */
/* A longer line of forks is copied flat, so that a search stays short. */
#define MAX_DEPTH 32
/* What address_space_has() will look at, page by page. */
#define LONGEST_TO_COMPARE MIB

/*
 * The index has levels, each with buckets 16 times as wide as the one before. A mapping is listed
 * at the first level where it touches at most two, so a search reads one bucket of each level.
 */
#define FIRST_SHIFT 16
#define SHIFT_STEP 4
#define LAST_SHIFT 60

struct link {
	size_t mapping;
	const struct link *next; /* an older one */
};

void mapping_list_deinit(struct mapping_list *list)
{
	vec_deinit(&list->by_time);
}

void address_space_deinit(struct address_space *space)
{
	if (space->flat_parent)
		address_space_deinit(space->flat_parent);
	free(TAKE(space->flat_parent));
	vec_deinit(&space->mappings);
	u64map_deinit(&space->buckets);
	arena_deinit(&space->links);
}

static uint64_t bucket_key(uint64_t number, unsigned int shift)
{
	return number << 6 | shift;
}

static int index_mapping(struct address_space *space, size_t number)
{
	uint64_t first = space->mappings.items[number].start;
	uint64_t last = space->mappings.items[number].end - 1;
	unsigned int shift = FIRST_SHIFT;

	while (shift < LAST_SHIFT && (last >> shift) - (first >> shift) > 1)
		shift += SHIFT_STEP;
	for (uint64_t bucket = first >> shift; bucket <= last >> shift; bucket++) {
		struct link *link = arena_zeros(&space->links, sizeof(*link));

		if (!link)
			return -ENOMEM;
		*link = (struct link){ number,
				       u64map_get(&space->buckets, bucket_key(bucket, shift)) };
		if (u64map_put(&space->buckets, bucket_key(bucket, shift), link))
			return -ENOMEM;
	}
	return 0;
}

int address_space_map(struct address_space *space, struct mapping mapping)
{
	size_t number = space->mappings.count;

	if (mapping.start >= mapping.end)
		return 0;
	if (mapping.source)
		space->highest_end = MAX(space->highest_end, mapping.end);
	if (number)
		mapping.time = MAX(mapping.time, space->mappings.items[number - 1].time);
	if (vec_push(&space->mappings, mapping))
		return -ENOMEM;
	if (number < INDEX_FROM || space->has_no_index)
		return 0;
	for (size_t i = number == INDEX_FROM ? 0 : number; i <= number; i++)
		if (index_mapping(space, i))
			return -ENOMEM;
	return 0;
}

/* A space and its ancestors, the oldest first, for the caller to free. NULL when out of memory. */
static const struct address_space **list_line(const struct address_space *space, size_t *count)
{
	const struct address_space **line;

	*count = 1;
	for (const struct address_space *level = space->parent; level; level = level->parent)
		++*count;
	line = calloc(*count, sizeof(void *));
	for (size_t i = *count; line && i--; space = space->parent)
		line[i] = space;
	return line;
}

/* Gives it one parent that has all it inherited. Its children, however many, then share that. */
static int flatten_line(struct address_space *space, struct copy_allowance *allowance)
{
	size_t count;
	AUTO_FREE const struct address_space **line = list_line(space, &count);

	space->flat_parent = calloc(1, sizeof(*space->flat_parent));
	if (!line || !space->flat_parent)
		return -ENOMEM;
	for (size_t i = 0; i + 1 < count; i++)
		vec_for_each(mapping, &line[i]->mappings) {
			struct mapping copy = *mapping;

			if (mapping->time > line[i + 1]->forked_ns)
				break;
			copy.time = 0;
			if (address_space_map(space->flat_parent, copy))
				return -ENOMEM;
		}
	allowance->mappings -= (int64_t)(space->flat_parent->mappings.count + count);
	space->parent = space->flat_parent;
	space->depth = 1;
	return 0;
}

int address_space_inherit(struct address_space *space, struct address_space *parent, uint64_t time,
			  struct copy_allowance *allowance)
{
	if (parent->depth >= MAX_DEPTH && allowance->mappings <= 0)
		allowance->fell_short = true;
	else if (parent->depth >= MAX_DEPTH && flatten_line(parent, allowance))
		return -ENOMEM;
	space->parent = parent;
	space->forked_ns = time;
	space->highest_end = parent->highest_end;
	space->depth = parent->depth + 1;
	return 0;
}

/* Returns true if the mapping holds address at time, so that older ones need no look. */
static bool consider(const struct mapping *mapping, uint64_t address, uint64_t time,
		     struct mapping_answer *answer)
{
	if (address < mapping->start || address >= mapping->end)
		return false;
	if (mapping->time > time) {
		answer->last_ns = MIN(answer->last_ns, mapping->time - 1);
		return false;
	}
	if (!answer->mapping || mapping > answer->mapping) {
		answer->mapping = mapping;
		answer->first_ns = mapping->time;
	}
	return true;
}

static struct mapping_answer find_own(const struct address_space *space, uint64_t address,
				      uint64_t time)
{
	const struct mapping *items = space->mappings.items;
	struct mapping_answer answer = { .last_ns = UINT64_MAX };

	if (!space->buckets.count) {
		for (size_t i = space->mappings.count; i--;)
			if (consider(&items[i], address, time, &answer))
				break;
		return answer;
	}
	for (unsigned int shift = FIRST_SHIFT; shift <= LAST_SHIFT; shift += SHIFT_STEP) {
		const struct link *link =
			u64map_get(&space->buckets, bucket_key(address >> shift, shift));

		while (link && !consider(&items[link->mapping], address, time, &answer))
			link = link->next;
	}
	return answer;
}

struct mapping_answer address_space_find(const struct address_space *space, uint64_t address,
					 uint64_t time)
{
	struct mapping_answer answer = find_own(space, address, time);

	for (; !answer.mapping && space->parent; space = space->parent) {
		answer.mapping = find_own(space->parent, address, space->forked_ns).mapping;
		answer.inherited_ns = space->forked_ns;
	}
	return answer;
}

bool address_space_has(const struct address_space *space, const struct mapping *mapping)
{
	if (mapping->end - mapping->start > LONGEST_TO_COMPARE)
		return false;
	for (uint64_t at = mapping->start; at < mapping->end; at += SMALL_PAGE_SIZE) {
		const struct mapping *there = address_space_find(space, at, UINT64_MAX).mapping;

		if (!there || there->source != mapping->source || there->bias != mapping->bias)
			return false;
	}
	return true;
}

/* Mappings that may overlap. Where they do, the one of higher rank shows. */
struct layers {
	VEC(struct layer {
		struct mapping mapping;
		size_t rank;
	})
	all;
};

static void layers_deinit(struct layers *layers)
{
	vec_deinit(&layers->all);
}

static int layers_add(struct layers *layers, struct mapping mapping)
{
	struct layer layer = { .mapping = mapping, .rank = layers->all.count };

	return vec_push(&layers->all, layer);
}

static int compare_starts(const void *left, const void *right)
{
	const struct layer *a = left, *b = right;

	return COMPARE(a->mapping.start, b->mapping.start);
}

int address_space_unmap(struct address_space *space, uint64_t start, uint64_t end,
			uint64_t since_ns, uint64_t time)
{
	CLEANUP(layers_deinit) struct layers newer = { 0 };
	struct mapping hole = { .time = time, .start = start };

	/* What it inherited is then as new as the fork. */
	if (space->parent && space->forked_ns >= since_ns)
		return 0;
	for (size_t i = space->mappings.count; i-- && space->mappings.items[i].time >= since_ns;) {
		const struct mapping *mapping = &space->mappings.items[i];

		if (mapping->start < end && start < mapping->end && layers_add(&newer, *mapping))
			return -ENOMEM;
	}
	vec_sort(&newer.all, compare_starts);
	vec_for_each(layer, &newer.all) {
		hole.end = layer->mapping.start;
		if (address_space_map(space, hole))
			return -ENOMEM;
		hole.start = MAX(hole.start, layer->mapping.end);
	}
	hole.end = end;
	return address_space_map(space, hole);
}

static int gather_layers(const struct address_space *space, uint64_t time, struct layers *out)
{
	size_t count;
	AUTO_FREE const struct address_space **line = list_line(space, &count);

	if (!line)
		return -ENOMEM;
	for (size_t i = 0; i < count; i++)
		vec_for_each(mapping, &line[i]->mappings) {
			if (mapping->time > (i + 1 < count ? line[i + 1]->forked_ns : time))
				break;
			if (layers_add(out, *mapping))
				return -ENOMEM;
		}
	return 0;
}

/* Sweeps over the addresses, with the layers that have begun in a heap, the highest on top. */
static int list_top_pieces(const struct layers *layers, struct mapping_list *out)
{
	const struct layer *next = layers->all.items, *end = next + layers->all.count;
	size_t last_rank = SIZE_MAX;
	CLEANUP(heap_deinit) struct heap begun = { 0 };

	for (uint64_t at = 0;;) {
		const struct layer *top;
		struct mapping piece;

		if (next < end && (!begun.count || next->mapping.start <= at)) {
			at = next->mapping.start;
			if (heap_push(&begun, (struct heap_item){ .key = ~next->rank,
								  .value = (void *)next }))
				return -ENOMEM;
			next++;
			continue;
		}
		if (!begun.count)
			return 0;
		top = begun.items[0].value;
		if (top->mapping.end <= at) {
			heap_pop(&begun);
			continue;
		}
		piece = top->mapping;
		piece.start = at;
		at = piece.end = next < end ? MIN(piece.end, next->mapping.start) : piece.end;
		if (!piece.source) {
			last_rank = SIZE_MAX;
			continue;
		}
		if (out->by_time.count && top->rank == last_rank)
			out->by_time.items[out->by_time.count - 1].end = piece.end;
		else if (vec_push(&out->by_time, piece))
			return -ENOMEM;
		last_rank = top->rank;
	}
}

static int compare_times(const void *left, const void *right)
{
	const struct mapping *a = left, *b = right;

	return COMPARE(a->time, b->time) ?: COMPARE(a->start, b->start);
}

int address_space_list_at(const struct address_space *space, uint64_t time,
			  struct mapping_list *out)
{
	CLEANUP(layers_deinit) struct layers layers = { 0 };

	if (gather_layers(space, time, &layers))
		return -ENOMEM;
	vec_sort(&layers.all, compare_starts);
	if (layers.all.count && list_top_pieces(&layers, out))
		return -ENOMEM;
	vec_sort(&out->by_time, compare_times);
	return 0;
}

int address_space_copy_latest(struct address_space *to, const struct address_space *from)
{
	CLEANUP(mapping_list_deinit) struct mapping_list pieces = { 0 };

	if (address_space_list_at(from, UINT64_MAX, &pieces))
		return -ENOMEM;
	vec_for_each(piece, &pieces.by_time)
		if (address_space_map(to, *piece))
			return -ENOMEM;
	return 0;
}
