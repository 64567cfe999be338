/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A growable array. Zero-initialized, it is empty. */
#pragma once

#include <errno.h>
#include <stddef.h>
#include <stdlib.h>

#define VEC(type)                                                     \
	struct {                                                      \
		type *items; /* NOLINT(bugprone-macro-parentheses) */ \
		size_t count, capacity;                               \
	}

int vec_grow(void *items_at, size_t *capacity, size_t wanted, size_t item_size);

/* Both return 0 or -ENOMEM, and may move the items. */
#define vec_reserve(vec, wanted)     \
	((wanted) <= (vec)->capacity \
		 ? 0                 \
		 : vec_grow(&(vec)->items, &(vec)->capacity, wanted, sizeof(*(vec)->items)))
#define vec_push(vec, ...)                            \
	(vec_reserve(vec, (vec)->count + 1) ? -ENOMEM \
					    : ((vec)->items[(vec)->count++] = (__VA_ARGS__), 0))

#define vec_deinit(vec) \
	(free((vec)->items), (vec)->items = NULL, (vec)->count = (vec)->capacity = 0)

#define vec_sort(vec, compare) \
	((vec)->count ? qsort((vec)->items, (vec)->count, sizeof(*(vec)->items), compare) : (void)0)

/* Declares item, a pointer to each element in turn. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define vec_for_each(item, vec)                              \
	for (__typeof__(*(vec)->items) *item = (vec)->items; \
	     item && item < (vec)->items + (vec)->count; item++)
/* NOLINTEND(bugprone-macro-parentheses) */
