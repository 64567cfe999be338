/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Reads from untrusted bytes. A read past the end sets `failed`, gives zeros or NULL and leaves
 * `at` where it failed, so that a series of reads needs one check at its end.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/macros.h"

struct cursor {
	const char *data;
	size_t size, at;
	bool failed;
};

static inline struct cursor cursor_over(const void *data, size_t size)
{
	return (struct cursor){ .data = data, .size = size };
}

static inline size_t cursor_left(const struct cursor *cursor)
{
	return cursor->failed ? 0 : cursor->size - cursor->at;
}

/* Steps over count items, and returns the first. */
static inline const void *cursor_array(struct cursor *cursor, uint64_t count, size_t item_size)
{
	uint64_t size;

	if (unlikely(cursor->failed || __builtin_mul_overflow(count, item_size, &size) ||
		     size > cursor->size - cursor->at)) {
		cursor->failed = true;
		return NULL;
	}
	cursor->at += size;
	return cursor->data ? cursor->data + cursor->at - size : NULL;
}

static inline const void *cursor_bytes(struct cursor *cursor, uint64_t size)
{
	return cursor_array(cursor, size, 1);
}

static inline void cursor_copy(struct cursor *cursor, void *out, size_t size)
{
	const void *from = cursor_bytes(cursor, size);

	if (from)
		memcpy(out, from, size);
	else
		memset(out, 0, size);
}

static inline uint32_t cursor_u32(struct cursor *cursor)
{
	uint32_t value;

	cursor_copy(cursor, &value, sizeof(value));
	return value;
}

static inline uint64_t cursor_u64(struct cursor *cursor)
{
	uint64_t value;

	cursor_copy(cursor, &value, sizeof(value));
	return value;
}

/* For a field that may be left out: it is then 0. */
static inline uint64_t cursor_u64_if(struct cursor *cursor, uint64_t present)
{
	return present ? cursor_u64(cursor) : 0;
}

/* Steps over these bytes, if they come next. */
static inline bool cursor_skip(struct cursor *cursor, const char *bytes)
{
	size_t size = strlen(bytes);

	return cursor_left(cursor) >= size && !memcmp(cursor->data + cursor->at, bytes, size) &&
	       cursor_bytes(cursor, size);
}

/* Steps over text and its NUL. */
static inline const char *cursor_text(struct cursor *cursor)
{
	size_t left = cursor_left(cursor);

	return cursor_bytes(cursor, (left ? strnlen(cursor->data + cursor->at, left) : 0) + 1);
}
