/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Sorting by a number, several times as fast as qsort() for the tables of a large binary. */
#pragma once

#include <stddef.h>

/* As qsort(), for items that start with a uint64_t by which compare orders them first. */
void sort_by_first_word(void *items, size_t count, size_t size,
			int (*compare)(const void *, const void *));

#define vec_sort_by_first_word(vec, compare) \
	sort_by_first_word((vec)->items, (vec)->count, sizeof(*(vec)->items), compare)
