// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/intern.h"

#include <string.h>

#include "base/hash.h"

void intern_deinit(struct intern *table)
{
	vec_deinit(&table->entries);
	free(table->slots);
	arena_deinit(&table->arena);
	*table = (struct intern){ .value_size = table->value_size };
}

static int grow(struct intern *table)
{
	size_t count = table->slot_count * 2 ?: 64;
	struct intern_entry **slots = calloc(count, sizeof(*slots));

	if (!slots)
		return -ENOMEM;
	vec_for_each(entry, &table->entries) {
		size_t at = (*entry)->hash & (count - 1);

		while (slots[at])
			at = (at + 1) & (count - 1);
		slots[at] = *entry;
	}
	free(table->slots);
	table->slots = slots;
	table->slot_count = count;
	return 0;
}

/* Where the key is, or else where it would go. */
static inline struct intern_entry **slot_of(const struct intern *table, uint32_t hash,
					    const void *key, size_t size)
{
	size_t mask = table->slot_count - 1, at = hash & mask;

	for (const struct intern_entry *entry; (entry = table->slots[at]); at = (at + 1) & mask)
		if (entry->hash == hash && entry->key_size == size &&
		    !memcmp(intern_key(table, entry), key, size))
			break;
	return &table->slots[at];
}

struct intern_entry *intern_find(const struct intern *table, const void *key, size_t size)
{
	return table->slot_count ? *slot_of(table, hash_bytes(key, size), key, size) : NULL;
}

struct intern_entry *intern_add(struct intern *table, const void *key, size_t size)
{
	uint32_t hash = hash_bytes(key, size);
	struct intern_entry *entry, **slot;

	if (size > UINT32_MAX || (table->entries.count >= table->slot_count / 2 && grow(table)))
		return NULL;
	slot = slot_of(table, hash, key, size);
	if (*slot)
		return *slot;
	entry = arena_zeros(&table->arena, sizeof(*entry) + table->value_size + size + 1);
	if (!entry || vec_push(&table->entries, entry))
		return NULL;
	entry->hash = hash;
	entry->key_size = size;
	memcpy(entry->value + table->value_size, key, size);
	*slot = entry;
	return entry;
}

const char *intern_text(struct intern *table, const char *text)
{
	struct intern_entry *entry = intern_add(table, text, strlen(text));

	return entry ? intern_key(table, entry) : NULL;
}
