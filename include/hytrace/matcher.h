/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A glob compiled for BPF, where it runs without backtracking. Bit n of the state says that the
 * pattern's first n characters can have matched.
 */
#pragma once

#ifndef __bpf__
#include <linux/types.h>
#endif

#define HY_MAX_PATTERN_LENGTH 63
/* Longer text matches nothing. */
#define HY_MAX_TEXT_SIZE 512

struct hy_matcher {
	__u64 accepts[256]; /* by byte: the positions that it matches */
	__u64 stars;	    /* positions that a * stands before */
	__u64 goal;
};

#define HY_MATCHER_START 1

static inline __u64 hy_matcher_step(const struct hy_matcher *matcher, __u64 state, __u8 byte)
{
	return (state & matcher->accepts[byte]) << 1 | (state & matcher->stars);
}
