// SPDX-License-Identifier: GPL-2.0-or-later
#include "calls/call.h"

#include <string.h>

#include "base/macros.h"

static bool add_head(struct call *call, const char *raw, size_t size, size_t fixed_size,
		     struct pieces *pieces)
{
	struct hy_call_head head;

	if (size < fixed_size)
		return false;
	memcpy(&head, raw, sizeof(head));
	if ((head.pieces & 0xffff) != fixed_size || head.pieces >> 16 > size - fixed_size)
		return false;
	*pieces = (struct pieces){ raw + fixed_size, head.pieces >> 16 };
	call->abi = head.abi;
	call->flags |= head.flags;
	call->number = head.number;
	call->start_ns = head.start_ns;
	return true;
}

bool call_add_entry(struct call *call, const void *raw, size_t size)
{
	call->has_entry = add_head(call, raw, size, sizeof(struct hy_call_entry), &call->at_entry);
	if (call->has_entry)
		memcpy(call->values, (const char *)raw + offsetof(struct hy_call_entry, arguments),
		       HY_VALUE_RESULT * sizeof(*call->values));
	return call->has_entry;
}

bool call_add_exit(struct call *call, const void *raw, size_t size)
{
	call->has_exit = add_head(call, raw, size, sizeof(struct hy_call_exit), &call->at_exit);
	if (call->has_exit)
		memcpy(&call->values[HY_VALUE_RESULT],
		       (const char *)raw + offsetof(struct hy_call_exit, result),
		       sizeof(*call->values));
	return call->has_exit;
}

const char *syscall_error_name(int64_t result)
{
	/* A program never sees these, but a tracepoint does. */
	static const char *const internal[] = { "ERESTARTSYS", "ERESTARTNOINTR", "ERESTARTNOHAND",
						"ENOIOCTLCMD", "ERESTART_RESTARTBLOCK" };
	const int first_internal = 512;

	if (!syscall_failed(result))
		return NULL;
	if (-result >= first_internal && -result < first_internal + (int)ARRAY_SIZE(internal))
		return internal[-result - first_internal];
	return strerrorname_np(-result);
}

struct piece pieces_find(struct pieces pieces, enum hy_piece_kind kind, enum hy_call_tag tag,
			 uint64_t address)
{
	struct piece best = { 0 };
	struct hy_piece head;

	for (size_t at = 0; at + sizeof(head) <= pieces.size; at += ALIGN_UP(head.size, 8ULL)) {
		memcpy(&head, pieces.data + at, sizeof(head));
		at += sizeof(head);
		if (head.size > pieces.size - at)
			break;
		if (head.kind != kind || head.tag != tag)
			continue;
		if (address == ANY_ADDRESS)
			return (struct piece){ pieces.data + at, head.size, head.address };
		if (head.address == address && (!best.data || head.size > best.size))
			best = (struct piece){ pieces.data + at, head.size, address };
	}
	return best;
}

struct piece call_piece(const struct call *call, enum hy_piece_kind kind, enum hy_call_tag tag,
			uint64_t address)
{
	struct piece piece = pieces_find(call->at_entry, kind, tag, address);

	/* After an exec, an address means something else. */
	if (piece.data || call->flags & HY_CALL_NEW_PROGRAM)
		return piece;
	return pieces_find(call->at_exit, kind, tag, address);
}

uint64_t piece_unsigned(struct piece piece, size_t offset, size_t size)
{
	uint64_t value = 0;

	piece = piece_part(piece, offset, size);
	if (piece.data)
		memcpy(&value, piece.data, MIN(size, sizeof(value)));
	return value;
}

int64_t piece_signed(struct piece piece, size_t offset, size_t size)
{
	unsigned int unused_bits = 64 - 8 * size;

	return (int64_t)(piece_unsigned(piece, offset, size) << unused_bits) >> unused_bits;
}
