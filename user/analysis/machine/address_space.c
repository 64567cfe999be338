// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/machine/address_space.h"

#include "base/cleanup.h"
#include "base/macros.h"

#define INDEX_FROM 32 /* mappings */
/* A longer line of forks is copied flat, so that a search stays short. */
#define MAX_DEPTH 32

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
	space->highest_end = MAX(space->highest_end, mapping.end);
	if (number)
		mapping.time = MAX(mapping.time, space->mappings.items[number - 1].time);
	if (vec_push(&space->mappings, mapping))
		return -ENOMEM;
	for (size_t i = number == INDEX_FROM ? 0 : number; number >= INDEX_FROM && i <= number; i++)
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

	if (space->mappings.count <= INDEX_FROM) {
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

	for (; !answer.mapping && space->parent; space = space->parent)
		answer.mapping = find_own(space->parent, address, space->forked_ns).mapping;
	return answer;
}

/* What can be seen of a mapping begins at its own start, or where another one ends. */
static int mark_visible(const struct address_space *space, struct u64map *visible)
{
	for (const struct address_space *level = space; level; level = level->parent)
		vec_for_each(mapping, &level->mappings) {
			uint64_t edges[] = { mapping->start, mapping->end };

			for (size_t i = 0; i < ARRAY_SIZE(edges); i++) {
				const struct mapping *seen =
					address_space_find(space, edges[i], UINT64_MAX).mapping;

				if (seen && u64map_put(visible, (uintptr_t)seen, (void *)seen))
					return -ENOMEM;
			}
		}
	return 0;
}

static int copy_marked(struct address_space *to, const struct address_space *from,
		       const struct u64map *marked)
{
	size_t count;
	AUTO_FREE const struct address_space **line = list_line(from, &count);

	if (!line)
		return -ENOMEM;
	for (size_t i = 0; i < count; i++)
		vec_for_each(mapping, &line[i]->mappings)
			if (u64map_get(marked, (uintptr_t)mapping) &&
			    address_space_map(to, *mapping))
				return -ENOMEM;
	return 0;
}

int address_space_copy_latest(struct address_space *to, const struct address_space *from)
{
	CLEANUP(u64map_deinit) struct u64map visible = { 0 };

	return mark_visible(from, &visible) ?: copy_marked(to, from, &visible);
}
