// SPDX-License-Identifier: GPL-2.0-or-later
/* With full preemption a thread can lose its CPU half-way through a hit, and marks still add up. */
#include "support/guest.h"

static void set_preemption(const char *model)
{
	assert_contains(run_ok("unshare -m sh -ec 'mount -t debugfs debugfs /sys/kernel/debug; "
			       "cd /sys/kernel/debug/sched; echo %s >preempt; cat preempt'",
			       model),
			test_format("(%s)", model));
}

static int restore_preemption(void **state)
{
	set_preemption("voluntary");
	return guest_teardown(state);
}

/* Four threads compete for one CPU. */
static void check_crowd(const char *flags)
{
	long marks = scaled(100000);
	struct recording *recording;

	set_preemption("full");
	recording = record(MARKS ",cpu-clock,sched:sched_switch %s -- "
				 "taskset -c 1 swarm -n 4 -j 4 -m %ld",
			   flags, marks);
	assert_int_equal(recording->lost, 0);
	assert_marks(RECORDING, 0, 3, marks);
}

static void marks_add_up_by_the_bridge(UNUSED void **state)
{
	check_crowd("--rings never");
}

static void marks_add_up_as_small_rings_fill(UNUSED void **state)
{
	check_crowd("--rings always -m 4");
}

#define PREEMPT_TEST(function) \
	cmocka_unit_test_setup_teardown(function, guest_setup, restore_preemption)

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		PREEMPT_TEST(marks_add_up_by_the_bridge),
		PREEMPT_TEST(marks_add_up_as_small_rings_fill),
	};

	return RUN_TESTS(tests, argc, argv);
}
