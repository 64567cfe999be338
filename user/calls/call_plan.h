/* SPDX-License-Identifier: GPL-2.0-or-later */
/* From the table of calls to the fetch plans that BPF runs. */
#pragma once

#include "calls/call_set.h"

#define CALL_DEFAULT_STRING_LIMIT 32

struct call_opts {
	struct call_set set;
	uint32_t string_limit; /* of bytes in a string or a buffer, and of elements in an array */
	bool names_descriptors;
	bool only_failed;
	bool only_results; /* no entries, and nothing is read */
	bool hides_argv;
	bool hides_signals;
};

struct call_plans {
	struct hy_call_plan calls[2][HY_CALL_NUMBERS];
	struct hy_fetch steps[HY_MAX_FETCHES];
	size_t step_count;
	uint16_t execve_numbers[2];
};

/* out is zeroed beforehand. Returns 0, or -E2BIG if the table has outgrown BPF's limits. */
int call_plans_compile(const struct call_opts *opts, struct call_plans *out);
