/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The forms that numbers take in unwind information, read through a cursor. */
#pragma once

#include "base/cursor.h"

/* Little-endian, of 1 to 8 bytes. */
static inline uint64_t read_unsigned(struct cursor *in, unsigned int size)
{
	uint64_t value = 0;

	cursor_copy(in, &value, size);
	return value;
}

static inline int64_t sign_extend(uint64_t value, unsigned int bits)
{
	return bits < 64 ? (int64_t)(value << (64 - bits)) >> (64 - bits) : (int64_t)value;
}

static inline int64_t read_signed(struct cursor *in, unsigned int size)
{
	return sign_extend(read_unsigned(in, size), 8 * size);
}

/* Seven bits to a byte, whose top bit says that more follow. */
static inline uint64_t read_leb(struct cursor *in, bool is_signed)
{
	uint64_t value = 0;

	for (unsigned int shift = 0; shift < 64; shift += 7) {
		uint64_t byte = read_unsigned(in, 1);

		value |= (byte & 0x7f) << shift;
		if (!(byte & 0x80))
			return is_signed ? (uint64_t)sign_extend(value, shift + 7) : value;
	}
	in->failed = true;
	return 0;
}

static inline uint64_t read_uleb(struct cursor *in)
{
	return read_leb(in, false);
}

static inline uint64_t read_sleb(struct cursor *in)
{
	return read_leb(in, true);
}
