/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Buffered output to a descriptor, with numbers formatted by hand because printf would be most of
 * the cost of a long listing. The first failure sticks in `error` and discards all that follows.
 */
#pragma once

#include <stdint.h>
#include <string.h>

#include "base/macros.h"

#define WRITER_BUFFER_SIZE (64 * KIB)

struct writer {
	int fd;
	int error;	  /* 0 or a negative errno; -EPIPE once the reader has gone */
	uint64_t flushed; /* bytes that were before those in data */
	size_t used;
	char data[WRITER_BUFFER_SIZE];
};

/* Borrows fd. */
void writer_init(struct writer *writer, int fd);
/* Returns writer->error. */
int writer_flush(struct writer *writer);

void writer_add_long(struct writer *writer, const void *data, size_t size);

static inline void writer_add(struct writer *writer, const void *data, size_t size)
{
	if (unlikely(size > WRITER_BUFFER_SIZE - writer->used)) {
		writer_add_long(writer, data, size);
		return;
	}
	memcpy(writer->data + writer->used, data, size);
	writer->used += size;
}

static inline void writer_char(struct writer *writer, char character)
{
	writer_add(writer, &character, 1);
}

static inline void writer_text(struct writer *writer, const char *text)
{
	writer_add(writer, text, strlen(text));
}

/* Untrusted text: unprintable bytes become \xNN. */
void writer_escaped(struct writer *writer, const char *text, size_t size);
/* The same for a string, after text of our own. */
void writer_untrusted(struct writer *writer, const char *before, const char *untrusted);

/* Nothing if count is negative. */
void writer_repeat(struct writer *writer, char character, long count);

/* Right-aligned to width with pad. */
void writer_unsigned(struct writer *writer, uint64_t value, int width, char pad);
void writer_signed(struct writer *writer, int64_t value, int width);
void writer_hex(struct writer *writer, uint64_t value, int width, char pad);

/* For what is printed once, not per record. */
void writer_printf(struct writer *writer, const char *format, ...) PRINTF_LIKE(2);
