/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The buckets of a histogram. Each power of two has sixteen, so any two values in one bucket are
 * within 6.25% of each other. Below 32 each value has its own.
 */
#pragma once

#ifndef __bpf__
#include <linux/types.h>
#endif

#define HY_BUCKET_BITS 4

/* Without a branch, each of which would double the verifier's work. The value is below 2^63. */
static inline __attribute__((always_inline)) __u32 hy_bucket_of(__u64 value)
{
	__u64 shift = 0;

	for (__u64 step = 32; step; step /= 2) {
		__u64 negated = -(value >> shift >> step >> HY_BUCKET_BITS);

		/* Keeps the compiler from making a comparison of it again. */
		asm volatile("" : "+r"(negated));
		shift += (negated >> 63) * step;
	}
	return (shift << HY_BUCKET_BITS) + (value >> shift);
}

/* Its least value. */
static inline __u64 hy_bucket_start(__u32 bucket)
{
	__u32 shift = bucket >> HY_BUCKET_BITS ? (bucket >> HY_BUCKET_BITS) - 1 : 0;

	return (__u64)(bucket - (shift << HY_BUCKET_BITS)) << shift;
}
