/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The ways in which parts of an ELF file are compressed. */
#pragma once

#include "base/buf.h"
#include "base/cursor.h"

/* Steps over the start of a section that has SHF_COMPRESSED. Returns its method, ELFCOMPRESS_... */
uint32_t unpack_header(struct cursor *in, unsigned int word_size, size_t *size);
bool unpack_knows(uint32_t method);
/* Returns -EBADMSG unless the rest of `in` unpacks to just that size. */
int unpack_section(uint32_t method, struct cursor in, void *out, size_t size);

/* Appends to out. Returns -EBADMSG, -EFBIG if it unpacks to more than limit, or -ENOMEM. */
int unpack_xz(struct cursor in, size_t limit, struct buf *out);
