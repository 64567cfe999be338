// SPDX-License-Identifier: GPL-2.0-or-later
/* uretprobes past the kernel's limit of 64 nested calls. Each line makes the diver go 101 deep. */
#include <unistd.h>

#include "support/recording.h"
#include "sys/pmu.h"

#define CALLS 101
#define FOLLOWED 64

/* Two dives. `command` is hytrace's, up to the event. */
static struct outcome dive(const char *command, const char *flags)
{
	struct outcome outcome;

	if (access(PMU_SOURCES "/uprobe", F_OK))
		test_skip_without("uprobes");
	outcome = run("printf '1\\n1\\n' | hytrace %s -e uretprobe:%s:dive %s -- diver 0", command,
		      test_built("tests/workloads/diver"), flags);
	assert_int_equal(outcome.status, 0);
	assert_contains(outcome.err, "the kernel follows only 64 nested calls in a thread");
	return outcome;
}

static void returns_too_deep_are_counted_lost(UNUSED void **state)
{
	struct outcome outcome = dive("record", "");
	const struct recording *recording = recording_read_finished();

	assert_int_equal(recording_named(recording, "diver")->samples, 2 * FOLLOWED);
	assert_int_equal(recording_named(recording, "diver")->lost, 2 * (CALLS - FOLLOWED));
	assert_contains(recording->notes, "64 nested calls");
	assert_lacks(outcome.err, "faster");
	assert_lacks(outcome.err, "overflowed");
	assert_contains(run_ok("hytrace report 2>&1"), "too many calls to follow");
}

static void stat_counts_every_return(UNUSED void **state)
{
	assert_contains(dive("stat", "").out, test_format(" %d  uretprobe:", 2 * CALLS));
}

static void a_filter_cannot_judge_a_missed_return(UNUSED void **state)
{
	struct outcome outcome = dive("stat", "--filter 'comm == \"nobody\"'");

	assert_contains(outcome.out, " 0  uretprobe:");
	assert_contains(outcome.err, test_format("%d missed returns are not counted as lost",
						 2 * (CALLS - FOLLOWED)));
}

#ifdef __x86_64__
/* Every return address in these stacks was the kernel's trampoline when the stack was copied. */
static void stack_copies_have_the_real_return_addresses(UNUSED void **state)
{
	char *stacks;

	dive("record", "--call-graph dwarf,60000");
	stacks = run_ok("hytrace export --format folded");
	assert_int_equal(count_lines_with(stacks, ";main"), FOLLOWED);
	assert_contains(stacks, ";main;dive;dive;dive 2\n");
	assert_lacks(stacks, "unknown");
}
#endif

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(returns_too_deep_are_counted_lost),
		TEST(stat_counts_every_return),
		TEST(a_filter_cannot_judge_a_missed_return),
#ifdef __x86_64__
		TEST(stack_copies_have_the_real_return_addresses),
#endif
	};

	return RUN_TESTS(tests, argc, argv);
}
