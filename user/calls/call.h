/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One system call as BPF recorded it: its numbers, and the pieces of memory that were read for it.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "hytrace/call.h"

struct pieces {
	const char *data;
	size_t size;
};

/* Zero-initialized, it has neither end. It borrows the raw records, which are untrusted. */
struct call {
	bool has_entry, has_exit;
	uint32_t abi, flags;
	int32_t number;
	uint64_t start_ns;
	uint64_t values[HY_VALUE_RESULT + 1]; /* the arguments, then the result */
	struct pieces at_entry, at_exit;
};

/* Both return false if the record is malformed. */
bool call_add_entry(struct call *call, const void *raw, size_t size);
bool call_add_exit(struct call *call, const void *raw, size_t size);

static inline int64_t call_result(const struct call *call)
{
	return call->values[HY_VALUE_RESULT];
}

/* As the program gave it. */
static inline int32_t call_number(const struct call *call)
{
	int32_t bare = call->number ^ HY_NO_SOCKETCALL;

	return call->abi == HY_ABI_I386 && (uint32_t)bare - HY_FIRST_SOCKETCALL < HY_SOCKETCALLS
		       ? bare
		       : call->number;
}

static inline bool syscall_failed(int64_t result)
{
	return result < 0 && result >= -4095;
}

/* Such as "ENOENT", or the kernel's own "ERESTARTSYS". NULL if it has no name or is no error. */
const char *syscall_error_name(int64_t result);

/* Not aligned. data is NULL if there is no such piece. */
struct piece {
	const char *data;
	size_t size;
	uint64_t address;
};

#define ANY_ADDRESS UINT64_MAX

/* The largest piece of that kind from that address; of ANY_ADDRESS, the first. */
struct piece pieces_find(struct pieces pieces, enum hy_piece_kind kind, enum hy_call_tag tag,
			 uint64_t address);
/* The same in both of a call's records. */
struct piece call_piece(const struct call *call, enum hy_piece_kind kind, enum hy_call_tag tag,
			uint64_t address);

/* The number of `size` bytes at that offset; 0 if the piece is too short. */
uint64_t piece_unsigned(struct piece piece, size_t offset, size_t size);
int64_t piece_signed(struct piece piece, size_t offset, size_t size);

static inline struct piece piece_part(struct piece piece, size_t offset, size_t size)
{
	if (offset > piece.size || size > piece.size - offset)
		return (struct piece){ 0 };
	return (struct piece){ piece.data + offset, size, piece.address + offset };
}
