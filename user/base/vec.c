// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/vec.h"

#include <string.h>

#include "base/macros.h"

int vec_grow(void *items_at, size_t *capacity, size_t wanted, size_t item_size)
{
	size_t count = MAX(wanted, MAX(*capacity * 2, 4));
	void *items;

	memcpy(&items, items_at, sizeof(items));
	items = reallocarray(items, count, item_size);
	if (!items)
		return -ENOMEM;
	memcpy(items_at, &items, sizeof(items));
	*capacity = count;
	return 0;
}
