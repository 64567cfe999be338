/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Knowing a Python code object. Its address, and those of its strings, are soon used again, so its
 * id is a hash of what it says. Processes that run the same code then share the id too.
 */
#pragma once

#include "runtime.h"

/* Of each part. The id of a code object with a longer one also depends on that part's address. */
#define HASHED_SIZE 192
#define KNOWN_CODE_BITS 5

struct python_part {
	struct hy_python_copy copy;
	__u64 text; /* its address */
	__u64 hash;
};

/* One for each scratch room. */
struct python_walk {
	struct hy_python layout;
	__u64 frame, code;
	__u64 outermost; /* of the frames so far */
	__u64 loop;	 /* 3.11: the _PyCFrame of the evaluation loop that runs `frame` */
	__u64 outer_loop,
		outer_frame; /* and that of the loop before, and the frame which it runs */
	__u64 interpreter, thread_state, thread_pointer; /* of a search */
	__u64 code_id;
	__u64 first_of_run; /* the index of the first runtime frame whose loop is not known yet */
	struct python_part parts[HY_PYTHON_PARTS];
	char frame_bytes[HY_PYTHON_FRAME_SIZE], code_bytes[HY_PYTHON_CODE_SIZE];
	__u64 words[HASHED_SIZE / 8 + 1];
	__u64 serial; /* of the walk */
	/* What an inner frame of this stack runs is still alive. */
	struct known_code {
		__u64 serial, address, id;
	} known[1 << KNOWN_CODE_BITS];
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, __u32);
	__type(value, struct python_walk);
} python_walks SEC(".maps");

/* Fills in the part from its object. One that cannot be read is known by its address alone. */
GLOBAL int hash_python_part(struct python_walk *python, struct python_part *part, __u32 is_text)
{
	__u64 size, hash;
	__u32 state;

	if (!can_find_mappings() || !python || !part)
		return 0;
	part->copy.width = 0;
	part->hash = part->copy.object;
	if (bpf_probe_read_user(python->words, HY_PYTHON_STRING_STATE_AT + 1,
				(void *)part->copy.object))
		return 0;
	size = python->words[HY_PYTHON_LENGTH_AT / 8];
	state = (__u8)python->words[HY_PYTHON_STRING_STATE_AT / 8];
	part->text = part->copy.object + HY_PYTHON_BYTES_AT;
	if (!is_text)
		state = 1 << 2;
	else if (state & HY_PYTHON_STRING_IS_ASCII)
		part->text = part->copy.object + python->layout.ascii_text;
	else
		part->text = part->copy.object + python->layout.wide_text;
	if (is_text && !(state & HY_PYTHON_STRING_IS_COMPACT))
		return 0;
	size *= HY_PYTHON_STRING_WIDTH(state);
	part->copy.size = at_most(size, 1 << 30);
	hash = size > HASHED_SIZE ? mix(size, part->copy.object) : size;
	size = at_most(size, HASHED_SIZE);
	python->words[at_most(size / 8, HASHED_SIZE / 8)] = 0;
	if (bpf_probe_read_user(python->words, size, (void *)part->text))
		return 0;
#pragma nounroll
	for (__u64 i = 0; i < HASHED_SIZE / 8 && 8 * i < size; i++)
		hash = mix(hash, python->words[i]);
	part->hash = hash;
	part->copy.width = HY_PYTHON_STRING_WIDTH(state);
	return 0;
}

struct python_message {
	struct hy_message head;
	struct hy_python_code code;
	char rooms[];
};

#define PYTHON_ROOM(is_large, part) \
	((is_large) ? HY_PYTHON_LARGE_ROOM(part) : HY_PYTHON_SMALL_ROOM(part))

static __always_inline void send_python_code(const struct walk *walk,
					     const struct python_walk *python, bool is_large)
{
	struct python_message *message =
		bpf_ringbuf_reserve(&messages,
				    sizeof(*message) + PYTHON_ROOM(is_large, HY_PYTHON_NAME) +
					    PYTHON_ROOM(is_large, HY_PYTHON_FILE) +
					    PYTHON_ROOM(is_large, HY_PYTHON_LINES),
				    0);
	char *room;

	if (!message)
		return;
	start_message(&message->head, walk, HY_PYTHON, HY_PYTHON_CODE, python->code_id);
	message->code.code = python->code;
	message->code.first_line = FIELD(__s32, python->code_bytes, python->layout.code_first_line);
	message->code.is_large = is_large;
	room = message->rooms;
#pragma unroll
	for (int i = 0; i < HY_PYTHON_PARTS; i++) {
		const struct python_part *part = &python->parts[i];

		message->code.parts[i] = part->copy;
		if (bpf_probe_read_user(room, at_most(part->copy.size, PYTHON_ROOM(is_large, i)),
					(void *)part->text))
			message->code.parts[i].width = 0;
		room += PYTHON_ROOM(is_large, i);
	}
	bpf_ringbuf_submit(message, 0);
	mark_told(python->code_id);
}

GLOBAL int tell_python_code(const struct walk *walk, const struct python_walk *python)
{
	bool is_large = false;

	if (!can_find_mappings() || !walk || !python || is_told(python->code_id))
		return 0;
#pragma unroll
	for (int i = 0; i < HY_PYTHON_PARTS; i++)
		is_large |= python->parts[i].copy.size > HY_PYTHON_SMALL_ROOM(i);
	if (is_large)
		send_python_code(walk, python, true);
	else
		send_python_code(walk, python, false);
	return 0;
}

/* From 3.13 on, a frame of the interpreter's own calls __init__(). Its file is named as it is. */
static __always_inline bool is_python_shim(const struct python_walk *python)
{
	return python->parts[HY_PYTHON_NAME].copy.object ==
		       python->parts[HY_PYTHON_FILE].copy.object &&
	       !FIELD(__u32, python->code_bytes, python->layout.code_first_line);
}

/*
 * Reads the code object at python->code, and sets code_id, to 0 for the interpreter's own. Returns
 * false if it is none.
 */
GLOBAL int identify_python_code(const struct walk *walk, struct python_walk *python)
{
	__u64 id;

	if (!can_find_mappings() || !walk || !python ||
	    bpf_probe_read_user(python->code_bytes, sizeof(python->code_bytes),
				(void *)python->code) ||
	    FIELD(__u64, python->code_bytes, HY_PYTHON_TYPE_AT) !=
		    walk->sightings[HY_PYTHON].base + python->layout.code_type)
		return false;
	id = mix(id_seed() + python->layout.minor_version,
		 FIELD(__u32, python->code_bytes, python->layout.code_first_line));
#pragma unroll
	for (int i = 0; i < HY_PYTHON_PARTS; i++) {
		struct python_part *part = &python->parts[i];
		__u64 object = FIELD(__u64, python->code_bytes, python->layout.code_parts[i]);

		/* What the last frame of this stack used is still alive. */
		if (object != part->copy.object) {
			part->copy.object = object;
			hash_python_part(python, part, i != HY_PYTHON_LINES);
		}
		/* Another program may have something else at that address. */
		id = mix(id, part->copy.width ? part->hash : mix(part->hash, walk->pid));
	}
	python->code_id = is_python_shim(python) ? 0 : HY_ID_OF(id);
	if (python->code_id)
		tell_python_code(walk, python);
	return true;
}

/* The same, once for each code object in a stack. */
static __always_inline bool recall_python_code(const struct walk *walk, struct python_walk *python)
{
	struct known_code *known = &python->known[at_most(
		mix(0, python->code) >> (64 - KNOWN_CODE_BITS), (1 << KNOWN_CODE_BITS) - 1)];

	if (known->serial == python->serial && known->address == python->code) {
		python->code_id = known->id;
		return true;
	}
	if (!identify_python_code(walk, python))
		return false;
	*known = (struct known_code){ python->serial, python->code, python->code_id };
	return true;
}
