/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Small generic macros. */
#pragma once

#include <stddef.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define ALIGN_UP(value, to) (((value) + (to)-1) / (to) * (to))
#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))
#define UNUSED __attribute__((unused))

/* These evaluate an argument twice. */
#ifndef MIN
#define MIN(a, b) (((a) < (b)) ? (a) : (b))
#define MAX(a, b) (((a) > (b)) ? (a) : (b))
#endif
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#define KIB (1024ULL)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

/* For fields that BPF reads or writes at the same time. */
#define SHARED_LOAD(field) __atomic_load_n(&(field), __ATOMIC_ACQUIRE)
#define SHARED_STORE(field, value) __atomic_store_n(&(field), value, __ATOMIC_RELEASE)

/* How many of the items come first, for which the condition on `index` holds; by binary search. */
#define PARTITION_POINT(count, index, condition)                                                  \
	({                                                                                        \
		size_t low_ = 0, high_ = (count);                                                 \
		while (low_ < high_) {                                                            \
			size_t index = low_ + (high_ - low_) /                                    \
						      2; /* NOLINT(bugprone-macro-parentheses) */ \
			if (condition)                                                            \
				low_ = (index) + 1;                                               \
			else                                                                      \
				high_ = (index);                                                  \
		}                                                                                 \
		low_;                                                                             \
	})
