/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Matching text in kernel or user memory against a compiled glob. */
#pragma once

#include "state.h"

/* Returns 1 for a match. */
GLOBAL int match_text(__u32 index, __u64 address, __u32 is_user, __u32 limit)
{
	const struct hy_matcher *matcher;
	__u64 state = HY_MATCHER_START;

	if (!config.has_matchers || !(matcher = bpf_map_lookup_elem(&matchers, &index)))
		return 0;
	for (__u32 at = 0; at < HY_MAX_TEXT_SIZE; at++) {
		__u8 byte = 0;

		if (at < limit &&
		    (is_user ? bpf_probe_read_user(&byte, 1, (void *)(address + at))
			     : bpf_probe_read_kernel(&byte, 1, (void *)(address + at))))
			return 0;
		if (!byte)
			return !!(state & matcher->goal);
		state = hy_matcher_step(matcher, state, byte);
		if (!state)
			return 0;
	}
	return 0;
}
