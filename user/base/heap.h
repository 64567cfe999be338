/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A binary min-heap of pointers. Zero-initialized, it is empty. The least is items[0]. */
#pragma once

#include <stdint.h>

#include "base/vec.h"

struct heap_item {
	uint64_t key, tie; /* ordered by key, then by tie */
	void *value;
};

struct heap {
	struct heap_item *items;
	size_t count, capacity;
};

void heap_deinit(struct heap *heap);
/* Returns 0 or -ENOMEM. */
int heap_push(struct heap *heap, struct heap_item item);
/* Both need an item: one removes the least, the other gives it a new key. */
void heap_pop(struct heap *heap);
void heap_rekey_least(struct heap *heap, uint64_t key);
