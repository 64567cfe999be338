/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Running a fetch plan (include/hytrace/fetch.h). */
#pragma once

#include "fetch_file.h"

/* A walk is two nested loops, since the verifier goes through every turn of one. */
#define TURNS_AT_ONCE 32

struct hy_fetch fetches[HY_MAX_FETCHES + HY_MAX_PROBE_FETCHES];

static __always_inline bool reads_kernel(const struct hy_fetch *step, __u64 from)
{
	return step->in_kernel && (__s64)from < 0;
}

static __always_inline long read_memory(void *to, __u64 size, __u64 from,
					const struct hy_fetch *step)
{
	return reads_kernel(step, from) ? bpf_probe_read_kernel(to, size, (void *)from)
					: bpf_probe_read_user(to, size, (void *)from);
}

/* Of up to 8 bytes. */
static __always_inline bool read_number(struct fetch_room *room, const struct hy_fetch *step,
					__u64 from, __u64 size, __u64 *out)
{
	*out = 0;
	if (!read_memory(out, at_most(size, sizeof(*out)), from, step))
		return true;
	room->has_faulted = true;
	return false;
}

GLOBAL int fetch_bytes(struct fetch_room *room, const struct hy_fetch *step, __u64 from, __u64 size)
{
	if (!room || !step || !from || !size || room_left(room) <= 0)
		return 0;
	size = at_most(at_most(size, room_left(room)), HY_MAX_PIECE);
	if (read_memory(next_piece(room) + 1, size, from, step)) {
		room->has_faulted = true;
		return 0;
	}
	pad_piece(room, size);
	keep_piece(room, (struct hy_piece){ from, size, HY_PIECE_BYTES, .tag = step->tag });
	return 0;
}

GLOBAL int fetch_string(struct fetch_room *room, const struct hy_fetch *step, __u64 from)
{
	__u64 limit;
	long size;
	char *to;

	if (!room || !step || !from || room_left(room) <= 0)
		return 0;
	limit = at_most(at_most(step->limit, room_left(room) - 1), HY_MAX_PIECE);
	to = (char *)(next_piece(room) + 1);
	/* One more than fits, to tell a string that ends at the limit from one that goes on. */
	size = reads_kernel(step, from) ? bpf_probe_read_kernel_str(to, limit + 2, (void *)from)
					: read_user_text(to, limit + 2, from);
	if (size <= 0) {
		room->has_faulted = true;
		return 0;
	}
	if ((__u64)size > limit + 1)
		size = limit;
	pad_piece(room, size);
	keep_piece(room, (struct hy_piece){ from, size, HY_PIECE_STRING, .tag = step->tag });
	return 0;
}

GLOBAL int take_turn(struct fetch_room *room, const struct hy_fetch *step)
{
	__u64 at, first, second;

	if (!room || !step)
		return WALK_FAILED;
	if (step->kind >= HY_FETCH_FILE)
		return config.fetches_files ? climb_path(room) : WALK_FAILED;
	if (!room->walk.turns_left || !room->walk.bytes_left)
		return WALK_ENDED;
	room->walk.turns_left--;
	at = room->walk.at;
	if (step->kind == HY_FETCH_RECORD_COUNT) {
		if (!read_number(room, step, at + step->size, sizeof(__u16), &first) || !first)
			return WALK_FAILED;
		room->walk.at += first;
		room->walk.bytes_left -= at_most(first, room->walk.bytes_left);
		room->walk.turns++;
		return WALK_GOES_ON;
	}
	if (!read_number(room, step, at, step->size, &first))
		return WALK_FAILED;
	room->walk.at += step->size;
	if (step->kind == HY_FETCH_BUFFERS) {
		if (!read_number(room, step, room->walk.at, step->size, &second))
			return WALK_FAILED;
		room->walk.at += step->size;
		second = at_most(second, room->walk.bytes_left);
		room->walk.bytes_left -= second;
		fetch_bytes(room, step, first, at_most(second, step->limit));
		return WALK_GOES_ON;
	}
	if (!first)
		return WALK_ENDED;
	if (step->kind == HY_FETCH_STRINGS && room->walk.turns < step->most)
		fetch_string(room, step, first);
	room->walk.turns++;
	return WALK_GOES_ON;
}

GLOBAL int take_turns(struct fetch_room *room, const struct hy_fetch *step)
{
	int state = WALK_GOES_ON;

#pragma nounroll
	for (int i = 0; i < TURNS_AT_ONCE && state == WALK_GOES_ON; i++)
		state = take_turn(room, step);
	return state;
}

/* Returns whether it came to its end. */
GLOBAL int walk_to_end(struct fetch_room *room, const struct hy_fetch *step)
{
	int state = WALK_GOES_ON;

#pragma nounroll
	for (int i = 0; i < HY_MAX_ELEMENTS / TURNS_AT_ONCE && state == WALK_GOES_ON; i++)
		state = take_turns(room, step);
	return state == WALK_ENDED;
}

GLOBAL int fetch_file(struct fetch_room *room, const struct hy_fetch *step, int fd)
{
	enum walk_state state;
	__u32 size;

	if (!config.fetches_files || !room || !step)
		return 0;
	state = begin_file(room, fd);
	if (state == WALK_FAILED || (state == WALK_GOES_ON && !walk_to_end(room, step)))
		return 0;
	size = next_piece(room)->size;
	pad_piece(room, size);
	keep_piece(room, (struct hy_piece){ (__u32)fd, size, HY_PIECE_FILE, .tag = step->tag });
	return 0;
}

/* Inline, since a path's walk already takes as many frames as BPF allows. */
static __always_inline int fetch_files(struct fetch_room *room, const struct hy_fetch *step,
				       __u64 from, __u64 count)
{
	__u64 fd;

#pragma nounroll
	for (__u64 i = 0; config.fetches_files && i < HY_MAX_FILES && i < count; i++) {
		if (!read_number(room, step, from + i * step->size, sizeof(int), &fd))
			break;
		fetch_file(room, step, fd);
	}
	return 0;
}

GLOBAL int fetch_array(struct fetch_room *room, const struct hy_fetch *step, __u64 from,
		       __u64 count)
{
	bool is_whole;

	if (!room || !step)
		return 0;
	room->walk.at = from;
	room->walk.turns = 0;
	room->walk.turns_left = room->walk.bytes_left = -1;
	if (step->kind == HY_FETCH_RECORD_COUNT)
		room->walk.bytes_left = count;
	if (step->kind == HY_FETCH_BUFFERS) {
		room->walk.turns_left = at_most(count, step->most);
		room->walk.bytes_left = *value_in(room, step->other);
		fetch_bytes(room, step, from, room->walk.turns_left * 2 * step->size);
	}
	/* Strings are found by their pointers, which come last, as do two counts. */
	if (step->kind == HY_FETCH_STRINGS)
		room->reserved = step->most * step->size + 5 * sizeof(struct hy_piece);
	is_whole = walk_to_end(room, step);
	room->reserved = 0;
	if (step->kind == HY_FETCH_STRINGS)
		fetch_bytes(room, step, from, at_most(room->walk.turns, step->most) * step->size);
	if (step->kind == HY_FETCH_BUFFERS || !is_whole || room_left(room) < (__s64)sizeof(__u64))
		return 0;
	*(__u64 *)(next_piece(room) + 1) = room->walk.turns;
	keep_piece(room,
		   (struct hy_piece){ from, sizeof(__u64), HY_PIECE_COUNT, .tag = step->tag });
	return 0;
}

/* Points a __data_loc at the string's piece. One that is cut ends in dots, as the kernel's do. */
static __always_inline bool fetch_text(struct fetch_room *room, const struct hy_fetch *step,
				       __u64 from, __u64 *out)
{
	__u32 used = room->used, size;
	char *text = (char *)(next_piece(room) + 1), *end;

	fetch_string(room, step, from);
	if (room->used == used)
		return false;
	size = ((struct hy_piece *)text - 1)->size;
	end = text + at_most(size, HY_MAX_PIECE);
	if (size >= 4 && end[-1] && !(step->size && size == step->limit))
		__builtin_memcpy(end - 4, "...", 4);
	/* What ends without a NUL has one in its padding. */
	else if (size % 8 == 0)
		room->used += 8;
	*out = (used + sizeof(struct hy_piece)) | size << 16;
	return true;
}

GLOBAL int fetch_field(struct fetch_room *room, const struct hy_fetch *step, __u64 from)
{
	__u64 index, value = 0;
	bool is_read;

	if (!config.fetches_fields || !room || !step)
		return 0;
	index = at_most(step->other, HY_MAX_PROBE_FIELDS - 1);
	if (step->kind == HY_FETCH_TEXT_FIELD) {
		/* Until it is read, it is the empty string in the field's own upper half. */
		value = (HY_PROBE_FIELD_AT(index) + 4) | 1 << 16;
		is_read = fetch_text(room, step, from, &value);
	} else {
		is_read = from && read_number(room, step, from, step->size, &value);
		value <<= (64 - step->bits - step->shift) & 63;
		value = step->is_signed ? (__u64)((__s64)value >> ((64 - step->bits) & 63))
					: value >> ((64 - step->bits) & 63);
	}
	*(__u64 *)(room->record + HY_PROBE_FIELD_AT(index)) = value;
	((struct hy_probe_fields *)room->record)->unread |= !is_read << index;
	return 0;
}

static __always_inline const struct hy_fetch *step_at(__u32 index)
{
	return &fetches[at_most(index, HY_MAX_FETCHES + HY_MAX_PROBE_FETCHES - 1)];
}

static __always_inline int load_value(struct fetch_room *room, const struct hy_fetch *step,
				      __u64 from)
{
	__u64 number = 0;

	if (step->kind == HY_FETCH_CONSTANT)
		number = step->offset;
	else if (from)
		read_number(room, step, from, step->size, &number);
	*value_in(room, step->other) = number;
	return 0;
}

/* A probe's steps have a way of their own, since it cannot spare the frames that a path's walk
 * takes. */
GLOBAL int take_probe_step(struct fetch_room *room, __u32 index)
{
	const struct hy_fetch *step = step_at(index);
	__u64 from;

	if (!config.fetches_fields || !room)
		return 0;
	from = *value_in(room, step->from);
	from += from ? step->offset : 0;
	return step->kind >= HY_FETCH_NUMBER_FIELD ? fetch_field(room, step, from)
						   : load_value(room, step, from);
}

GLOBAL int run_probe_plan(struct fetch_room *room, __u32 plan)
{
#pragma nounroll
	for (__u32 i = 0; config.fetches_fields && i < HY_MAX_PLAN && i < plan >> 16; i++)
		take_probe_step(room, HY_MAX_FETCHES + (plan & 0xffff) + i);
	return 0;
}

GLOBAL int take_step(struct fetch_room *room, __u32 index, __u32 moments)
{
	const struct hy_fetch *step = step_at(index);
	__u64 from, count;

	if (!room || !(step->when & moments) ||
	    ((__u32)*value_in(room, step->if_value) & step->if_mask) != step->if_match)
		return 0;
	from = *value_in(room, step->from);
	if (step->kind == HY_FETCH_FILE)
		return fetch_file(room, step, from);
	if (from)
		from += step->offset;
	if (step->kind == HY_FETCH_LOAD)
		return load_value(room, step, from);
	/* The upper half of an int's register can hold anything. */
	count = (__u32)*value_in(room, step->count);
	if (step->kind == HY_FETCH_BYTES)
		return fetch_bytes(room, step, from, at_most(count * step->size, step->limit));
	if (step->kind == HY_FETCH_BITS)
		return fetch_bytes(room, step, from, at_most((count + 7) / 8, step->limit));
	if (step->kind == HY_FETCH_STRING)
		return fetch_string(room, step, from);
	if (!from)
		return 0;
	if (step->kind == HY_FETCH_FILES)
		return fetch_files(room, step, from, at_most(count, step->most));
	return fetch_array(room, step, from, count);
}

GLOBAL int run_plan(struct fetch_room *room, __u32 first, __u32 steps, __u32 moments)
{
#pragma nounroll
	for (__u32 i = 0; i < HY_MAX_PLAN && i < steps; i++)
		take_step(room, first + i, moments);
	return 0;
}

/* For a record whose fixed part has this size. The caller fills in the arguments and the result. */
static __always_inline void begin_fetching(struct fetch_room *room, __u32 fixed_size)
{
	room->values[HY_VALUE_ONE] = 1;
	room->values[HY_VALUE_UNLIMITED] = -1;
	room->used = fixed_size;
	room->has_faulted = false;
}

/* The __data_loc field of the pieces. */
static __always_inline __u32 pieces_location(const struct fetch_room *room, __u32 fixed_size)
{
	return fixed_size | (room->used - fixed_size) << 16;
}
