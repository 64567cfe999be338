/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the runtimes share: knowing one by its file, collecting frames, and asking for names. */
#pragma once

#include "scratch.h"
#include "walk.h"

#define TOLD_SET_BITS 15
#define TOLD_WAYS 4
/* Where a sample's other fields end at the latest. */
#define FIELDS_LIMIT (HY_SCRATCH_SIZE(config) - config.max_runtime_size)

#define FIELD(type, bytes, offset) (*(type *)&(bytes)[at_most(offset, sizeof(bytes) - 8)])

/* 0 if it cannot be read. */
static __always_inline __u64 word_at(__u64 address)
{
	__u64 word;

	bpf_probe_read_user(&word, sizeof(word), (void *)address);
	return word;
}

/* The walk's entry in an array. Linux 6.1 takes no key that lies in a global function's argument.
 */
static __always_inline void *room_in(void *array, const struct walk *walk)
{
	return bpf_map_lookup_elem(array, &(__u32){ walk->room });
}

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, HY_MESSAGES_SIZE);
} messages SEC(".maps");

struct told_set {
	__u64 marks[TOLD_WAYS];
};

/* The ids that the recorder has been told of. It takes no lock: a race only repeats a message. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1 << TOLD_SET_BITS);
	__type(key, __u32);
	__type(value, struct told_set);
} told SEC(".maps");

static __always_inline struct told_set *set_of_told(__u64 id, __u64 *mark)
{
	struct hy_directory *all = the_directory();
	__u32 index = id & ((1 << TOLD_SET_BITS) - 1);

	*mark = all ? id ^ all->runtimes.epoch : id;
	return bpf_map_lookup_elem(&told, &index);
}

static __always_inline bool is_told(__u64 id)
{
	__u64 mark;
	struct told_set *set = set_of_told(id, &mark);

	return !set || set->marks[0] == mark || set->marks[1] == mark || set->marks[2] == mark ||
	       set->marks[3] == mark;
}

/* Once its message has been sent. The oldest of the set makes room. */
static __always_inline void mark_told(__u64 id)
{
	__u64 mark;
	struct told_set *set = set_of_told(id, &mark);

	if (set)
		*set = (struct told_set){ { mark, set->marks[0], set->marks[1], set->marks[2] } };
}

/* What every id's hash starts from. */
static __always_inline __u64 id_seed(void)
{
	struct hy_directory *all = the_directory();

	return all ? all->runtimes.seed : 0;
}

/* NULL for number 0. */
static __always_inline struct hy_runtime *runtime_numbered(__u64 number)
{
	struct hy_directory *all = the_directory();

	return all && number ? &all->runtimes.all[at_most(number - 1, HY_MAX_RUNTIMES - 1)] : NULL;
}

static __always_inline void start_message(struct hy_message *message, const struct walk *walk,
					  enum hy_language language, __u32 kind, __u64 id)
{
	*message = (struct hy_message){ .id = id,
					.base = walk->sightings[language].base,
					.pid = walk->pid,
					.tid = walk->tid,
					.language = language,
					.runtime = walk->sightings[language].runtime,
					.kind = kind };
}

static __always_inline void recall_sightings(struct walk *walk, const struct member *member)
{
#pragma unroll
	for (int i = 0; i < HY_LANGUAGES; i++) {
		walk->sightings[i] = member->sightings[i];
		if (member->sightings[i].exec_id != (__u32)member->exec_id)
			walk->sightings[i] = (struct sighting){ .exec_id = member->exec_id };
	}
}

/* For a walk that has come to a runtime's file. */
GLOBAL int sight_runtime(struct walk *walk)
{
	const struct hy_runtime *runtime;
	struct sighting *sighting;
	__u64 offset, shift = 0;

	if (!can_find_mappings() || !walk || !(runtime = runtime_numbered(walk->span.runtime)))
		return 0;
	offset = walk->pc - walk->span.bias;
#pragma unroll
	for (int i = HY_RUNTIME_SEGMENTS - 1; i >= 0; i--)
		if (offset <= runtime->segments[i].end)
			shift = runtime->segments[i].shift;
	sighting = &walk->sightings[at_most(runtime->language, HY_LANGUAGES - 1)];
	sighting->base = walk->span.bias - shift;
	sighting->runtime = walk->span.runtime;
	return 0;
}

/* For a walk that has stopped short. The program itself may be a runtime. */
static __always_inline void sight_program(struct walk *walk, struct task_struct *task)
{
	__u64 pc = walk->pc;

	walk->pc = task->mm->start_code;
	find_span(&walk->span, &walk->cursor, walk->pc, walk->tid);
	sight_runtime(walk);
	walk->pc = pc;
}

/* Returns the next one, for the caller to fill, or NULL if there is no room. */
static __always_inline struct hy_runtime_frame *add_runtime_frame(struct walk *walk)
{
	if (walk->runtime_frame_count >= HY_MAX_RUNTIME_FRAMES)
		return NULL;
	return &walk->runtime_frames[at_most(walk->runtime_frame_count++,
					     HY_MAX_RUNTIME_FRAMES - 1)];
}

/* There must be one. */
static __always_inline struct hy_runtime_frame *last_runtime_frame(struct walk *walk)
{
	return &walk->runtime_frames[at_most(walk->runtime_frame_count - 1,
					     HY_MAX_RUNTIME_FRAMES - 1)];
}

/* Ends a sample with the frames that its walk has found. */
GLOBAL int put_runtime_frames(__u32 room, __u32 at)
{
	struct scratch *scratch;
	struct walk *walk;
	__u64 size;

	if (!config.max_runtime_size || !(scratch = scratch_of(room)) ||
	    !(walk = bpf_map_lookup_elem(&walks, &room)))
		return at;
	size = at_most(walk->runtime_frame_count * sizeof(struct hy_runtime_frame),
		       sizeof(walk->runtime_frames));
	bpf_probe_read_kernel(place_in(scratch, at, FIELDS_LIMIT), size, walk->runtime_frames);
	return at + size;
}
