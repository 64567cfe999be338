// SPDX-License-Identifier: GPL-2.0-or-later
/* What is said of stacks that are cut short: the true cause, and nothing when they are whole. */
#include "support/forge.h"
#include "support/recording.h"

static char *advice(const char *flags)
{
	return run_ok("hytrace report %s | sed -n 's/.*%% of user stacks //p'", flags);
}

static void unwinding_is_advised_until_it_is_used(UNUSED void **state)
{
	record("--call-graph fp -- known_stack 1 100");
	assert_contains(advice(""), "record with --call-graph auto, the default");
	record("--call-graph dwarf -- known_stack 1 100");
	assert_string_equal(advice(""), "");
	record("--call-graph none -- known_stack 1 100");
	assert_string_equal(advice(""), "");
}

static void a_larger_copy_is_advised_until_it_holds_the_stack(UNUSED void **state)
{
	run_ok("echo 50 | hytrace --call-graph dwarf " MARKS " -- diver 1");
	assert_contains(advice("-e '*'"), "a larger SIZE");
	run_ok("echo 50 | hytrace --call-graph dwarf,56K " MARKS " -- diver 1");
	assert_string_equal(advice("-e '*'"), "");
}

static void a_missing_file_is_named_as_the_cause(UNUSED void **state)
{
	run_ok("cp %s app", test_built("tests/workloads/known_stack"));
	record("--bundle none --call-graph dwarf -- ./app 1 100");
	run_ok("rm app");
	assert_contains(advice(""), "in a file that was not found");
}

static void threads_that_sleep_at_attach_say_nothing_of_their_code(UNUSED void **state)
{
	static const char *const modes[] = { "fp", "dwarf" };
	char *pids = test_format("%d", process_pid(workload_start("waits idle")));

	for (int i = 0; i < 12; i++)
		pids = test_format("%s,%d", pids, process_pid(workload_start("waits idle")));
	for (size_t i = 0; i < ARRAY_SIZE(modes); i++) {
		assert_true(
			record("--off-cpu --call-graph %s -d 50ms -p %s", modes[i], pids)->samples >
			10);
		assert_string_equal(advice("--wall"), "");
		assert_string_equal(advice(""), "");
	}
}

static void a_32_bit_program_is_unwound_from_a_copy(UNUSED void **state)
{
	static const char source[] =
		"volatile int sink;\n"
		"void leaf(void) { for (int i = 0; i < 50000000; i++) sink++; }\n"
		"void middle(void) { leaf(); }\n"
		"void _start(void) { asm(\".cfi_undefined eip\"); middle(); asm(\"int $0x80\" : : \"a\"(1), \"b\"(0)); }\n";

	test_write_file("p.c", source, strlen(source));
	if (run("gcc -m32 -fomit-frame-pointer -fno-pic -nostdlib -static p.c -o p && ./p").status)
		test_skip_without("32-bit x86 programs");
	record("--call-graph dwarf -- ./p");
	assert_contains(run_ok("hytrace export --format folded"), "p;_start;middle;leaf ");
	assert_string_equal(advice(""), "");
}

static void the_limit_on_frames_is_named(UNUSED void **state)
{
	uint64_t stack[PERF_MAX_STACK_DEPTH + 1] = { 0 };

	for (int i = 0; i < PERF_MAX_STACK_DEPTH; i++)
		stack[i] = USER(0);
	forge_begin(false);
	forge_process(10, "app", NAMES("recurse"));
	for (int i = 1; i <= 20; i++)
		SAMPLE(.pid = 10, .time = i, .stack = stack);
	forge_file("10");
	assert_contains(advice(""), "limit on frames");
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(unwinding_is_advised_until_it_is_used),
		TEST(a_larger_copy_is_advised_until_it_holds_the_stack),
		TEST(a_missing_file_is_named_as_the_cause),
		TEST(threads_that_sleep_at_attach_say_nothing_of_their_code),
		TEST(a_32_bit_program_is_unwound_from_a_copy),
		TEST(the_limit_on_frames_is_named),
	};

	return RUN_TESTS(tests, argc, argv);
}
