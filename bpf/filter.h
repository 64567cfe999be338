/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Evaluating --filter. */
#pragma once

#include "match.h"

static __always_inline bool compare(const struct hy_test *test, __u64 value)
{
	__u32 unused_bits = 64 - 8 * test->size;

	/* Shifted to the top, values of every size compare alike. */
	__u64 left = (value + test->bias) << (unused_bits & 63);
	__u64 right = (test->value + test->bias) << (unused_bits & 63);

	if (test->operation == HY_TEST_EQUAL)
		return left == right;
	if (test->operation == HY_TEST_ANY_BIT)
		return left & right;
	if (test->is_signed) {
		left ^= 1ULL << 63;
		right ^= 1ULL << 63;
	}
	return test->operation == HY_TEST_LESS ? left < right : left > right;
}

GLOBAL int run_test(__u32 index, __u64 record)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const struct hy_test *test;
	__u64 value = 0, size;

	if (!config.has_filters || !(test = bpf_map_lookup_elem(&tests, &index)))
		return 0;
	size = test->size;
	if (size <= sizeof(value))
		bpf_probe_read_kernel(&value, at_most(size, sizeof(value)),
				      (void *)(record + test->offset));
	switch (test->source) {
	case HY_TEST_NUMBER:
		return compare(test, value);
	case HY_TEST_CPU:
		return compare(test, bpf_get_smp_processor_id());
	case HY_TEST_TID:
		return compare(test, task->pid);
	case HY_TEST_COMM:
		return match_text(test->value,
				  bpf_get_current_task() + bpf_core_field_offset(task->comm), false,
				  sizeof(task->comm));
	case HY_TEST_TEXT:
		return match_text(test->value, record + test->offset, false, size);
	case HY_TEST_DATA_LOC:
		return match_text(test->value, record + (value & 0xffff), false, value >> 16);
	default:
		return match_text(test->value, value, test->source == HY_TEST_USER_POINTER,
				  HY_MAX_TEXT_SIZE);
	}
}

static __always_inline bool is_unread(const struct hy_test *test, __u64 record)
{
	__u32 unread;

	if (!config.fetches_fields || !test->unread_mask)
		return false;
	bpf_probe_read_kernel(&unread, sizeof(unread), &((struct hy_probe_fields *)record)->unread);
	return unread & test->unread_mask;
}

GLOBAL int run_filter(__u32 first, __u64 record)
{
	__u32 next = first;

	if (!config.has_filters)
		return 0;
	for (int step = 0; step < HY_MAX_TESTS && next < HY_FILTER_REJECT; step++) {
		const struct hy_test *test = bpf_map_lookup_elem(&tests, &next);

		if (!test)
			return 0;
		if (is_unread(test, record)) {
			COUNT(control.unjudged_hits, 1);
			return 0;
		}
		next = run_test(next, record) ? test->if_true : test->if_false;
	}
	return next == HY_FILTER_ACCEPT;
}

static __always_inline bool passes_filter(__u32 first_test, __u64 record)
{
	if (!config.has_filters || first_test >= HY_FILTER_REJECT)
		return first_test != HY_FILTER_REJECT;
	return run_filter(first_test, as_number(record));
}
