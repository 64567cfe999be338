/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The room in which a fetch plan runs, and a record grows by its pieces. */
#pragma once

#include "hytrace/fetch.h"
#include "state.h"

/* What a turn of a walk over an array, a directory or a path comes to. */
enum walk_state {
	WALK_GOES_ON,
	WALK_ENDED,
	WALK_FAILED,
};

struct fetch_room {
	__u64 values[HY_VALUES];
	__u64 task;	/* whose descriptors are looked up */
	__u32 used;	/* of the record */
	__u32 reserved; /* of the rest, for pieces that come later but matter more */
	__u32 has_faulted;
	struct {
		__u64 at, turns, turns_left, bytes_left;
		__u64 mount, root, root_mount;
	} walk;
	/* Longer than a record gets, since the verifier cannot add up two bounds. */
	char record[HY_MAX_FETCHED + sizeof(struct hy_piece) + HY_MAX_PIECE + 16];
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct fetch_room));
} fetch_rooms SEC(".maps");

static __always_inline struct fetch_room *fetch_room_for(enum hy_fetch_room kind)
{
	__u32 index = bpf_get_smp_processor_id() * config.fetch_rooms_per_cpu + kind;

	return bpf_map_lookup_elem(&fetch_rooms, &index);
}

static __always_inline __u64 *value_in(struct fetch_room *room, __u64 index)
{
	return &room->values[at_most(index, HY_VALUES - 1)];
}

/* The piece that is being made. It counts only once it is kept. */
static __always_inline struct hy_piece *next_piece(struct fetch_room *room)
{
	return (struct hy_piece *)(room->record + at_most(room->used, HY_MAX_FETCHED));
}

/* How many bytes the next piece can have; negative if there is no room for one. */
static __always_inline __s64 room_left(const struct fetch_room *room)
{
	return (__s64)HY_MAX_FETCHED - room->used - room->reserved - (__s64)sizeof(struct hy_piece);
}

static __always_inline void keep_piece(struct fetch_room *room, struct hy_piece piece)
{
	*next_piece(room) = piece;
	room->used += sizeof(piece) + ((piece.size + 7) & ~7U);
}

/* Zeroes the padding after `size` bytes, which would otherwise hold another process's data. */
static __always_inline void pad_piece(struct fetch_room *room, __u64 size)
{
	*(__u64 *)((char *)(next_piece(room) + 1) + at_most(size, HY_MAX_PIECE + 1)) = 0;
}
