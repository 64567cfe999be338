/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A growable run of bytes. Zero-initialized, it is empty. A failed allocation sets `failed` and
 * turns later additions into nothing, so that a series of them needs one check at its end.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/cleanup.h"
#include "base/macros.h"

struct buf {
	char *data;
	size_t size, capacity;
	bool failed;
};

#define AUTO_BUF CLEANUP(buf_deinit) struct buf

void buf_deinit(struct buf *buf);

/* Makes room for `extra` more bytes and a NUL. Returns where they go, or NULL. */
void *buf_reserve(struct buf *buf, size_t extra);

/* Each leaves a NUL after the content, which size does not count. */
void buf_add(struct buf *buf, const void *data, size_t size);
void buf_add_zeros(struct buf *buf, size_t size);
void buf_add_text(struct buf *buf, const char *text);
void buf_add_u32(struct buf *buf, uint32_t value);
void buf_add_u64(struct buf *buf, uint64_t value);
void buf_printf(struct buf *buf, const char *format, ...) PRINTF_LIKE(2);

/* The content as a string, "" if there is none. */
const char *buf_text(const struct buf *buf);

/* Removes the first `size` bytes. */
void buf_consume(struct buf *buf, size_t size);
