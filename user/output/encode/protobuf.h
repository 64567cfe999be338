/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The wire format of Protocol Buffers, appended to a buf, which remembers any failure. */
#pragma once

#include "base/buf.h"

/* Without a field number: an item of a packed list. */
void protobuf_varint(struct buf *out, uint64_t value);

/* Any of the integer types but sint and fixed. A negative number must be sign-extended. */
void protobuf_number(struct buf *out, unsigned int field, uint64_t value);
void protobuf_fixed64(struct buf *out, unsigned int field, uint64_t value);
void protobuf_bytes(struct buf *out, unsigned int field, const void *data, size_t size);

/* Untrusted text. A string must be UTF-8, so unprintable bytes become \xNN. */
void protobuf_text(struct buf *out, unsigned int field, const char *text);
void protobuf_text_sized(struct buf *out, unsigned int field, const char *text, size_t size);

/* Around a nested message or a packed list. The second takes what the first returned. */
size_t protobuf_begin(struct buf *out, unsigned int field);
void protobuf_end(struct buf *out, size_t start);
