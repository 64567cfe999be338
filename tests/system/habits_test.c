// SPDX-License-Identifier: GPL-2.0-or-later
/* What users of perf type either works as in perf, or is answered with what does. */
#include "support/puppet.h"

static void groups_and_periods_of_their_own(UNUSED void **state)
{
	record("-e '{cpu-clock/period=2000000/,syscalls:sys_enter_lseek/period=5/},task-clock/freq=100/u' -- swarm -m 50 -c 20000");
	assert_string_equal(
		run_ok("hytrace script --json | jq -r 'select(.event == \"cpu-clock\").period' | sort -u"),
		"2000000\n");
	assert_int_equal(count_lines_with(run_ok("hytrace script -G"), "sys_enter_lseek"), 10);
	assert_contains(run_ok("unshare -m perf evlist -F -i " RECORDING),
			"task-clock:u: sample_freq=100");
}

static void rates_times_and_sizes(UNUSED void **state)
{
	struct outcome outcome = run("hytrace -F max -d 1min -- true");

	assert_int_equal(outcome.status, 0);
	assert_lacks(outcome.err, "warning: sampling at");
	assert_contains(run("hytrace -F 1k -d 10sec -- true").err, "at 1000 Hz, for 10.0 s");
	run_ok("hytrace --switch-output 100mb -- true");
}

static void lists_of_pids_as_other_tools_print_them(UNUSED void **state)
{
	static const char *const forms[] = { "%d, %d", "%d\n%d\n", " %d\r\n%d" };
	pid_t first = puppet_start().pid, second = puppet_start().pid;

	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		char list[64];

		snprintf(list, sizeof(list), forms[i], first, second);
		run_ok("hytrace -d 1ms -p '%s'", list);
		assert_non_null(recording_thread(recording_read_finished(), second));
		run_ok("hytrace report --pid '%s'", list);
	}
}

static void the_rest_is_pointed_to(UNUSED void **state)
{
	static const char *const cases[][2] = {
		{ "-C 0 -- true", "hint: trace all CPUs with -a" },
		{ "top -u postgres", "$(pgrep -u USER)" },
		{ "-p nginx", "-p \"$(pgrep -x nginx)\"" },
		{ "script -F comm,tid", "pick from --json" },
		{ "report -g", "hint: --tree callers" },
		{ "-e '{cpu-clock,page-faults}:S' -- true", "takes no modifiers such as ':S'" },
		{ "-e '{cpu-clock' -- true", "does not end with '}'" },
		{ "-e page-faults/freq=9/ -- true", "/period=N/ keeps one hit in N" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct outcome outcome = run("hytrace %s", cases[i][0]);

		assert_int_equal(outcome.status, 2);
		assert_contains(outcome.err, cases[i][1]);
	}
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(groups_and_periods_of_their_own),
		TEST(rates_times_and_sizes),
		TEST(lists_of_pids_as_other_tools_print_them),
		TEST(the_rest_is_pointed_to),
	};

	return RUN_TESTS(tests, argc, argv);
}
