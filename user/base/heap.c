// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/heap.h"

#include <stdbool.h>

static bool precedes(const struct heap_item *a, const struct heap_item *b)
{
	return a->key != b->key ? a->key < b->key : a->tie < b->tie;
}

void heap_deinit(struct heap *heap)
{
	vec_deinit(heap);
}

int heap_push(struct heap *heap, struct heap_item item)
{
	size_t at = heap->count;

	if (vec_push(heap, item))
		return -ENOMEM;
	for (; at && precedes(&item, &heap->items[(at - 1) / 2]); at = (at - 1) / 2)
		heap->items[at] = heap->items[(at - 1) / 2];
	heap->items[at] = item;
	return 0;
}

static void sink(struct heap *heap, struct heap_item item)
{
	size_t at = 0;

	for (size_t child = 1; child < heap->count; at = child, child = 2 * at + 1) {
		if (child + 1 < heap->count &&
		    precedes(&heap->items[child + 1], &heap->items[child]))
			child++;
		if (!precedes(&heap->items[child], &item))
			break;
		heap->items[at] = heap->items[child];
	}
	heap->items[at] = item;
}

void heap_pop(struct heap *heap)
{
	sink(heap, heap->items[--heap->count]);
}

void heap_rekey_least(struct heap *heap, uint64_t key)
{
	sink(heap, (struct heap_item){ key, heap->items[0].tie, heap->items[0].value });
}
