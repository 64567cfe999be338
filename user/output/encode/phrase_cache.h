/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Short pieces of output that come again and again, such as a function's name. Each is formatted
 * once and then copied, until another takes its slot. Zero-initialized, it is empty.
 */
#pragma once

#include <stdbool.h>

#include "base/writer.h"

#ifdef TINY_CACHES
#define PHRASE_CACHE_BITS 3
#else
#define PHRASE_CACHE_BITS 11
#endif
/* A slot is an odd number of cache lines, so that their starts spread over a CPU's cache. */
#define PHRASE_MAX_SIZE 280

/* All that the text depends on. Not all zeros. */
struct phrase_key {
	uint64_t words[4];
};

struct phrase {
	struct phrase_key key;
	uint64_t size; /* while it is being learnt, the writer's position at its start */
	char text[PHRASE_MAX_SIZE];
};

struct phrase_cache {
	struct phrase slots[1 << PHRASE_CACHE_BITS];
};

static inline struct phrase *phrase_cache_slot(struct phrase_cache *cache,
					       const struct phrase_key *key)
{
	const uint64_t *words = key->words;
	uint64_t hash =
		(words[0] + 3 * words[1] + 5 * words[2] + (words[3] << 20)) * 0x9e3779b97f4a7c15ULL;

	return &cache->slots[hash >> (64 - PHRASE_CACHE_BITS)];
}

/* Writes the phrase if it is known. If not, the caller writes it and calls phrase_cache_learn(). */
static inline bool phrase_cache_write(struct phrase_cache *cache, const struct phrase_key *key,
				      struct writer *out)
{
	struct phrase *slot = phrase_cache_slot(cache, key);
	const uint64_t *held = slot->key.words, *words = key->words;

	if (unlikely(held[0] != words[0] || held[1] != words[1] || held[2] != words[2] ||
		     held[3] != words[3])) {
		slot->key = (struct phrase_key){ 0 };
		slot->size = out->flushed + out->used;
		return false;
	}
	writer_add(out, slot->text, slot->size);
	return true;
}

static inline void phrase_cache_learn(struct phrase_cache *cache, const struct phrase_key *key,
				      const struct writer *out)
{
	struct phrase *slot = phrase_cache_slot(cache, key);
	size_t size = out->flushed + out->used - slot->size;

	/* Part of it may have left the buffer. */
	if (size > PHRASE_MAX_SIZE || size > out->used)
		return;
	slot->key = *key;
	slot->size = size;
	memcpy(slot->text, out->data + out->used - size, size);
}
