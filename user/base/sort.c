// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/sort.h"

#include <stdint.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/macros.h"

#define DIGIT_BITS 11
#define DIGITS (1 << DIGIT_BITS)
#define FEWEST_FOR_RADIX 512

struct ranked {
	uint64_t key;
	const char *item;
};

/* Keeps the order of those with the same digit. */
static void sort_by_digit(const struct ranked *from, struct ranked *to, size_t count,
			  unsigned int shift)
{
	size_t starts[DIGITS + 1] = { 0 };

	for (size_t i = 0; i < count; i++)
		starts[(from[i].key >> shift) % DIGITS + 1]++;
	for (size_t digit = 1; digit < DIGITS; digit++)
		starts[digit] += starts[digit - 1];
	for (size_t i = 0; i < count; i++)
		to[starts[(from[i].key >> shift) % DIGITS]++] = from[i];
}

/* room has twice count entries. Returns the half that has the result. */
static const struct ranked *rank(const char *items, size_t count, size_t size, struct ranked *room)
{
	struct ranked *ranks = room, *spare = room + count;
	uint64_t varying = 0;

	for (size_t i = 0; i < count; i++) {
		ranks[i].item = items + i * size;
		memcpy(&ranks[i].key, ranks[i].item, sizeof(uint64_t));
		varying |= ranks[i].key ^ ranks[0].key;
	}
	for (unsigned int shift = 0; shift < 64; shift += DIGIT_BITS) {
		struct ranked *sorted = spare;

		if (!((varying >> shift) % DIGITS))
			continue;
		sort_by_digit(ranks, sorted, count, shift);
		spare = ranks;
		ranks = sorted;
	}
	return ranks;
}

void sort_by_first_word(void *items, size_t count, size_t size,
			int (*compare)(const void *, const void *))
{
	AUTO_FREE struct ranked *room =
		count < FEWEST_FOR_RADIX ? NULL : calloc(count, 2 * sizeof(*room));
	AUTO_FREE char *copy = room ? malloc(count * size) : NULL;
	const struct ranked *ranks;
	char *out = items;

	if (!copy) {
		if (count)
			qsort(items, count, size, compare);
		return;
	}
	ranks = rank(memcpy(copy, items, count * size), count, size, room);
	for (size_t i = 0, first_equal = 0; i < count; i++) {
		memcpy(out + i * size, ranks[i].item, size);
		if (i + 1 < count && ranks[i + 1].key == ranks[i].key)
			continue;
		if (i > first_equal)
			qsort(out + first_equal * size, i + 1 - first_equal, size, compare);
		first_equal = i + 1;
	}
}
