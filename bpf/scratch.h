/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The room in which a sample is built. Global functions are given its number, and offsets from the
 * notice on. Each put_ function writes at offset `at`, and returns the offset of what follows.
 */
#pragma once

#include "state.h"

struct scratch {
	__u64 claim; /* see probe_record.h */
	__u64 raw; /* the address of the record to copy, which a global function cannot be given */
	/* Whether a copy of the stack starts not at its top, but at this frame. */
	__u64 resumes, resume_pc, resume_sp, resume_fp;
	struct hy_notice notice;
	struct hy_sample sample;
};

_Static_assert(__builtin_offsetof(struct scratch, sample) == HY_SCRATCH_HEAD, "as it is sized");

/* Where each part of a sample ends at the latest, for the verifier. */
#define FIXED_PART_LIMIT 128
#define STACKS_LIMIT (FIXED_PART_LIMIT + 32 + 2 * config.max_stack_size + config.max_unwound_size)
#define RAW_LIMIT (STACKS_LIMIT + 32 + config.max_raw_size)

static __always_inline __u32 room_for(enum hy_scratch kind)
{
	return bpf_get_smp_processor_id() * config.rooms_per_cpu + kind;
}

static __always_inline struct scratch *scratch_of(__u32 room)
{
	return bpf_map_lookup_elem(&scratch, &room);
}

static __always_inline char *place_in(struct scratch *scratch, __u64 at, __u64 limit)
{
	return (char *)&scratch->notice + at_most(at, limit);
}

static __always_inline void put(char *to, __u64 value)
{
	*(__u64 *)to = value;
}
