// SPDX-License-Identifier: GPL-2.0-or-later
/* How the stacks of `--call-graph auto` are finished, and what each view says of their ends. */
#include "support/forge.h"

#define SP 0x7ffc00000000ULL
#define NOWHERE 0x1230ULL
/* The ELF header of a real file, for which it has no rule. */
#define RULELESS_MAP 0x550000000000ULL
#define RULELESS (RULELESS_MAP + 8)
#define MISSING_MAP 0x560000000000ULL

static uint64_t now;

#define UNWOUND(how, ...)                                                                \
	SAMPLE(.event = FORGED_UNWOUND, .pid = 10, .time = ++now, .end = HY_STACK_##how, \
	       __VA_ARGS__)
#define COPY(words) .sp = SP, .copy = (words), .copy_size = sizeof(words)

static void begin(void)
{
	const char *program = test_built("tests/workloads/known_stack");

	forge_begin_unwound();
	forge_process(10, "app", NAMES("leaf", "middle", "outer", "root"));
	forge_map(10, 0, RULELESS_MAP, program, program);
	forge_map(10, 0, MISSING_MAP, "/nowhere/libgone.so", NULL);
}

/* A line for each sample: its functions, or else their files, and how it ends. */
static char *stacks(void)
{
	forge_file("10");
	return json_query(
		"hytrace script --json",
		"'\\n'.join(' '.join([f['symbol'].split('+')[0] for f in s['stack']] + [s.get('stack_end', '-')]) "
		"for s in it if s['type'] == 'sample')");
}

static void the_copy_goes_on_where_the_chain_ends(UNUSED void **state)
{
	uint64_t copy[] = { SP + 16, USER(2), 0, RULELESS, 0, 0 };

	begin();
	UNWOUND(IN_COPY, .stack = STACK(USER(0)), .pc = USER(1), .fp = SP, COPY(copy));
	UNWOUND(IN_COPY, .pc = USER(1), .fp = SP, COPY(copy));
	/* A call may be the last instruction of its function. */
	UNWOUND(IN_COPY, .stack = STACK(USER(0)), .pc = USER(2) - 8, .fp = SP, COPY(copy));
	UNWOUND(IN_COPY, .pc = USER(2) - 8, .fp = SP, COPY(copy));
	assert_string_equal(stacks(), "leaf middle outer known_stack no_unwind_info\n"
				      "middle outer known_stack no_unwind_info\n"
				      "leaf middle outer known_stack no_unwind_info\n"
				      "outer outer known_stack no_unwind_info");
}

static void a_copy_counts_only_if_the_sample_says_so(UNUSED void **state)
{
	uint64_t copy[] = { 0, USER(2) };

	begin();
	UNWOUND(WHOLE, .stack = STACK(USER(0), USER(3)), .pc = USER(1), .fp = SP, COPY(copy));
	UNWOUND(NO_RULE, .stack = STACK(RULELESS), .pc = USER(1), .fp = SP, COPY(copy));
	UNWOUND(UNTOLD, .stack = STACK(KERNEL(0)));
	forge_kernel(NAMES("idle", "end"));
	assert_string_equal(stacks(), "leaf root whole\nknown_stack no_unwind_info\nidle -");
}

static void a_copy_gives_no_frame_that_may_be_wrong(UNUSED void **state)
{
	uint64_t full[FORGED_COPY_SIZE / 8] = { SP + 2 * FORGED_COPY_SIZE, USER(2) };
	uint64_t deep[64] = { 0, USER(2) }, astray[] = { 0, NOWHERE };

	begin();
	UNWOUND(IN_COPY, .pc = RULELESS, .fp = SP, COPY(deep));
	UNWOUND(IN_COPY, .pc = RULELESS, .fp = SP, COPY(full));
	UNWOUND(IN_COPY, .pc = RULELESS, .fp = SP, .sp = SP);
	UNWOUND(IN_COPY, .pc = MISSING_MAP + 8, .fp = SP, COPY(deep));
	UNWOUND(IN_COPY, .pc = USER(0), .fp = SP, COPY(astray));
	UNWOUND(IN_COPY, .stack = STACK(RULELESS), .pc = NOWHERE, .fp = SP, COPY(deep));
	UNWOUND(IN_COPY, .pc = USER(0), .fp = SP, COPY(full));
	assert_string_equal(stacks(), "known_stack no_unwind_info\n"
				      "known_stack no_unwind_info\n"
				      "known_stack no_unwind_info\n"
				      "libgone.so missing_file\n"
				      "leaf generated_code\n"
				      "known_stack astray\n"
				      "leaf outer past_copy");
}

static void every_view_takes_the_longest_chain(UNUSED void **state)
{
	static uint64_t stack[HY_MAX_USER_FRAMES + 1];

	for (int i = 0; i < HY_MAX_USER_FRAMES; i++)
		stack[i] = USER(i + 1 < HY_MAX_USER_FRAMES ? 0 : 3);
	begin();
	UNWOUND(WHOLE, .stack = stack);
	forge_file("10");
	assert_string_equal(run_ok("hytrace script | grep -c leaf"), "1023\n");
	assert_string_equal(run_ok("hytrace report --tree callees | grep -c leaf"), "1023\n");
	assert_string_equal(run_ok("hytrace export --format folded | tr ';' '\\n' | grep -c leaf"),
			    "1023\n");
	assert_string_equal(run_ok("hytrace export --format flamegraph | grep -c '<title>leaf'"),
			    "1023\n");
	assert_string_equal(run_ok("hytrace report | sed -n 2p"),
			    "100.0% of 1 user stack is whole\n");
}

static void forge_mix(int whole, int cut)
{
	begin();
	while (whole--)
		UNWOUND(WHOLE, .stack = STACK(USER(0), USER(3)));
	while (cut--)
		UNWOUND(NO_RULE, .stack = STACK(USER(0), RULELESS));
	forge_file("10");
}

static void the_share_is_given_and_the_file_named(UNUSED void **state)
{
	static const char *const commands[] = { "hytrace info --json", "hytrace report --json",
						"hytrace export --format perf -o copy.data && "
						"hytrace report --json copy.data" };

	forge_mix(30, 10);
	assert_contains(run_ok("hytrace info"), "\nstacks     75.0% of 40 user stacks are whole\n");
	assert_contains(run_ok("hytrace report"), "\n75.0% of 40 user stacks are whole\n");
	assert_contains(
		run_ok("hytrace report"),
		"25% of user stacks are cut in known_stack: that code has no unwind information");
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		assert_string_equal(
			json_query(
				commands[i],
				"[(s['whole'], s['cut'], [(c['reason'], c['dso'].split('/')[-1], c['count']) for c in s['cuts']]) "
				"for s in [it[0]['user_stacks']]]"),
			"[(30, 10, [('no_unwind_info', 'known_stack', 10)])]");
}

static void a_few_cut_stacks_are_counted_without_a_warning(UNUSED void **state)
{
	forge_mix(19990, 9);
	assert_contains(run_ok("hytrace report"), "\n99.9% of 19,999 user stacks are whole\n");
	assert_null(strstr(run_ok("hytrace report"), "are cut"));
}

static void pictures_gather_cut_stacks_under_one_root(UNUSED void **state)
{
	forge_mix(30, 10);
	assert_string_equal(run_ok("hytrace export --format folded | sed 's/+0x[0-9a-f]*//'"),
			    "app;[cut];known_stack;leaf 10\napp;root;leaf 30\n");
	assert_contains(run_ok("hytrace export --format flamegraph"), "<title>[cut]");
	assert_string_equal(
		json_query("hytrace report --json --tree callees",
			   "[(n['symbol'], n['total']) for n in it[0]['events'][0]['tree']]"),
		"[('root', 30), ('[cut]', 10)]");
	/* It is no function, and no frame. */
	assert_null(strstr(run_ok("hytrace report --limit 0; hytrace script"), "[cut]"));
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(the_copy_goes_on_where_the_chain_ends),
		TEST(a_copy_counts_only_if_the_sample_says_so),
		TEST(a_copy_gives_no_frame_that_may_be_wrong),
		TEST(every_view_takes_the_longest_chain),
		TEST(the_share_is_given_and_the_file_named),
		TEST(a_few_cut_stacks_are_counted_without_a_warning),
		TEST(pictures_gather_cut_stacks_under_one_root),
	};

	return RUN_TESTS(tests, argc, argv);
}
