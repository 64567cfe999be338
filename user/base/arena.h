/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Many small allocations that are freed together. Zero-initialized, it is empty. */
#pragma once

#include <stddef.h>

struct arena {
	struct arena_block *last;
	size_t used, size; /* of the last block */
};

void arena_deinit(struct arena *arena);

/* Memory is aligned to 8 and never moves. All return NULL when there is none. */
void *arena_zeros(struct arena *arena, size_t size);
/* Leaves a NUL after the copy. */
void *arena_copy(struct arena *arena, const void *data, size_t size);
