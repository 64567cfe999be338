/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Keeps one copy of each distinct run of bytes, so that equal ones have equal addresses, with a
 * value of fixed size beside it. Zero-initialized, it is empty and its values have no bytes.
 */
#pragma once

#include <stdint.h>

#include "base/arena.h"
#include "base/vec.h"

struct intern_entry {
	uint32_t hash, key_size;
	char value[]; /* zeros at first; the key follows it */
};

struct intern {
	size_t value_size;		    /* a multiple of 8 */
	VEC(struct intern_entry *) entries; /* in order of arrival; they never move */
	struct intern_entry **slots;
	size_t slot_count;
	struct arena arena;
};

void intern_deinit(struct intern *table);

/* NULL if it is not there. */
struct intern_entry *intern_find(const struct intern *table, const void *key, size_t size);

/* Finds or adds. Both return NULL when out of memory. */
struct intern_entry *intern_add(struct intern *table, const void *key, size_t size);
const char *intern_text(struct intern *table, const char *text);

/* Aligned to 8, and followed by a NUL. */
static inline const void *intern_key(const struct intern *table, const struct intern_entry *entry)
{
	return entry->value + table->value_size;
}
