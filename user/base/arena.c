// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/arena.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/macros.h"

struct arena_block {
	struct arena_block *previous;
	char data[];
};

void arena_deinit(struct arena *arena)
{
	for (struct arena_block *block = arena->last, *previous; block; block = previous) {
		previous = block->previous;
		free(block);
	}
	*arena = (struct arena){ 0 };
}

void *arena_zeros(struct arena *arena, size_t size)
{
	if (size > SIZE_MAX / 2)
		return NULL;
	size = ALIGN_UP(size, 8);
	if (!arena->last || size > arena->size - arena->used) {
		size_t block_size = MAX(size, MIN(2 * arena->size + 256, 256 * KIB));
		struct arena_block *block = calloc(1, sizeof(*block) + block_size);

		if (!block)
			return NULL;
		block->previous = arena->last;
		*arena = (struct arena){ block, 0, block_size };
	}
	arena->used += size;
	return arena->last->data + arena->used - size;
}

void *arena_copy(struct arena *arena, const void *data, size_t size)
{
	void *copy = arena_zeros(arena, size + 1);

	return copy && size ? memcpy(copy, data, size) : copy;
}
