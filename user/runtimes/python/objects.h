/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Python's strings and bytes, from a copy or from the process. */
#pragma once

#include "base/buf.h"
#include "hytrace/python.h"

/* Appends the content of a str or bytes. Returns the width of its characters, or 0. */
unsigned int python_read_object(uint32_t tid, const struct hy_python *layout, uint64_t object,
				bool is_text, size_t limit, struct buf *out);

/* Appends characters as UTF-8. */
void python_add_text(struct buf *out, const void *characters, size_t size, unsigned int width);
