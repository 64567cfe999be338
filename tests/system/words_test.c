// SPDX-License-Identifier: GPL-2.0-or-later
/* Words that are easily taken for something else, and events that are left out of a view. */
#include "support/forge.h"
#include "support/recording.h"

#define NO_HITS "syscalls:sys_enter_reboot"

static void a_value_after_a_space_is_not_run(UNUSED void **state)
{
	static const char *const cases[][2] = {
		{ "-z 3 -- true", "no space: -z3\n" },
		{ "-gz 3 true", "no space: -z3\n" },
		{ "--threads 2 -- true", "no space: --threads=2\n" },
		{ "top --threads 2 true", "no space: --threads=2\n" },
		{ "-p 1 2", "comma: -p 1,2\n" },
		{ "stat --tid 1 2 3", "comma: --tid 1,2\n" },
		{ "-e cpu-clock page-faults -- true", "comma: -e cpu-clock,page-faults\n" },
		{ "-e cpu-clock sched:sched_switch true", "-e cpu-clock,sched:sched_switch\n" },
		{ "--call-graph dwarf 16K true", "comma: --call-graph dwarf,16K\n" },
		{ MARKS " --filter fd == 3 -- true", "--filter takes one word" },
		{ "--off-cpu 5ms true", "--off-cpu takes no value" },
		{ "-g dwarf -- true", "-g takes no value" },
		{ "record 1234", "give -p 1234\n" },
		{ "report --pid 1 2", "comma: --pid 1,2\n" },
		{ "-o -- true", "-o needs a value" },
		{ "-o -g true", "-o needs a value" },
		{ "stat -o --json true", "-o needs a value" },
		{ "-o - true", "cannot go to standard output" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct outcome outcome = run("hytrace %s", cases[i][0]);

		assert_contains(outcome.err, cases[i][1]);
		assert_int_equal(outcome.status, 2);
	}
	assert_string_equal(run_ok("ls -A"), "");
}

static void a_number_may_still_name_a_program_or_a_recording(UNUSED void **state)
{
	run_ok("cp /bin/true 3 && PATH=$PATH:. hytrace -o 2 -z 3 && hytrace report --pid 1 2");
	assert_contains(run("hytrace -- 4").err, "cannot run 4: command not found");
	assert_contains(run("hytrace -g nothing run -- x").err, "command not found");
}

static void a_dash_is_standard_output(UNUSED void **state)
{
	assert_contains(run_ok("hytrace stat -o - true"), "page-faults");
	assert_string_equal(run_ok("ls -A"), "");
}

static void an_event_without_hits_is_named(UNUSED void **state)
{
	record("-e " NO_HITS " " MARKS " -- tenant marks 1 5");
	assert_contains(run_ok("hytrace report"), "\nno samples of " NO_HITS "\n");
	assert_lacks(run_ok("hytrace report -e sys_enter_lseek"), "no samples of");
	assert_string_equal(json_query("hytrace report --json", "it[0]['events_without_samples']"),
			    "['" NO_HITS "']");
	assert_contains(run("hytrace export --format folded").err, "no samples of " NO_HITS "\n");
	assert_contains(run_ok("hytrace top " MARKS " -e " NO_HITS " -- tenant marks 1 5"),
			"no samples of " NO_HITS "\n");
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(a_value_after_a_space_is_not_run),
		TEST(a_number_may_still_name_a_program_or_a_recording),
		TEST(a_dash_is_standard_output),
		TEST(an_event_without_hits_is_named),
	};

	return RUN_TESTS(tests, argc, argv);
}
