// SPDX-License-Identifier: GPL-2.0-or-later
/* report, script and folded export on forged recordings. */
#include "base/clock.h"
#include "support/forge.h"

#define FOLDED "hytrace export --format folded "
#define ON_TERMINAL "script -qec '%s' /dev/null </dev/null"

enum {
	MAIN,
	WORK,
	LEAF
};

/* Sample n is at n seconds. */
static void forge_small(void)
{
	forge_begin(false);
	forge_process(10, "first", NAMES("main", "work", "leaf"));
	forge_process(20, "second", NAMES("main", "other"));
	synth_task(&forged, PERF_RECORD_FORK, 0, 10, 10, forge_at(10, 11, NS_PER_SEC / 2));
	forge_file("track");
	SAMPLE(.pid = 10, .time = 1 * NS_PER_SEC,
	       .stack = STACK(USER(LEAF), USER(WORK), USER(MAIN)));
	SAMPLE(.pid = 10, .time = 3 * NS_PER_SEC,
	       .stack = STACK(USER(LEAF), USER(WORK), USER(WORK), USER(MAIN)));
	SAMPLE(FORGED_FAULTS, 10, .time = 5 * NS_PER_SEC, .stack = STACK(USER(WORK)));
	forge_file("10");
	SAMPLE(.pid = 20, .cpu = 1, .time = 4 * NS_PER_SEC, .stack = STACK(USER(1), USER(MAIN)));
	SAMPLE(.pid = 10, .tid = 11, .time = 2 * NS_PER_SEC,
	       .stack = STACK(USER(LEAF), USER(MAIN)));
	forge_file("more.0");
}

static void every_command_takes_the_selection(UNUSED void **state)
{
	static const char *const cases[][2] = {
		{ "", "12345" },	  { "--pid 10", "1235" },
		{ "--pid 20,99", "4" },	  { "--tid 11,20", "24" },
		{ "--comm second", "4" }, { "--event page-faults", "5" },
		{ "--time 2,3.5", "23" }, { "--time +2s,", "345" },
		{ "--time ,50%", "123" }, { "--pid 10 --time 2, -e cpu-clock", "23" },
	};

	forge_small();
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const char *flags = cases[i][0], *seconds = cases[i][1];
		size_t count = strlen(seconds);

		assert_string_equal(
			json_query(
				test_format("hytrace script --json %s", flags),
				"''.join(str(e['time_ns'])[0] for e in it if e['type'] == 'sample')"),
			seconds);
		assert_int_equal(atol(json_query(test_format("hytrace report --json %s", flags),
						 "it[0]['selected']")),
				 count);
		/* An export takes one event. */
		assert_int_equal(
			atol(run_ok(FOLDED "%s | awk '{ n += $NF } END { print n }'", flags)),
			count - (count > 1 && strchr(seconds, '5')));
	}
	assert_contains(run("hytrace script --pid 99").err, "matches none of the 5 samples");
	assert_contains(run("hytrace report -e cycles").err,
			"its events are: cpu-clock, page-faults");
	assert_int_equal(run("hytrace report --time 3,2").status, 2);
	assert_int_equal(run("hytrace report --tid x").status, 2);
}

static char *rows(const char *flags, const char *key)
{
	return json_query(test_format("hytrace report --json -e cpu-clock %s", flags),
			  test_format("' '.join('%%s:%%d/%%d' %% (r['%s'], r['self'], r['total']) "
				      "for r in it[0]['events'][0]['rows'])",
				      key));
}

static void tables_add_up_by_each_key(UNUSED void **state)
{
	forge_small();
	assert_string_equal(rows("--sort symbol", "symbol"),
			    "leaf:3/3 other:1/1 main:0/4 work:0/2");
	assert_string_equal(rows("--sort sym --children --limit 2", "symbol"), "main:0/4 leaf:3/3");
	assert_string_equal(rows("--sort symbol --percent-limit 50", "symbol"), "leaf:3/3");
	assert_string_equal(rows("--sort comm", "comm"), "first:3/3 second:1/1");
	assert_string_equal(rows("--sort pid", "pid"), "10:3/3 20:1/1");
	assert_string_equal(rows("--sort tid", "tid"), "10:2/2 11:1/1 20:1/1");
	assert_string_equal(rows("--sort cpu", "cpu"), "0:3/3 1:1/1");
	assert_string_equal(rows("--sort dso", "dso"), "perf-10.map:3/3 perf-20.map:1/1");
	assert_contains(run_ok("hytrace report"), " 75.00%  75.00%         3  perf-10.map  leaf\n");
	assert_int_equal(run("hytrace report --sort size").status, 2);
}

static void many_events_fit_one_screen(UNUSED void **state)
{
	forge_small();
	for (int event = FORGED_ENTER_LSEEK; event <= FORGED_RAW_EXIT; event++)
		for (int i = 0; i < 3 * event; i++)
			SAMPLE(event, 10, .time = 1, RAW(forged_syscall, 0, { 0 }));
	forge_file("11");
	assert_contains(run_ok("hytrace report"),
			"event\n            9  syscalls:sys_exit_lseek\n");
	assert_string_equal(run_ok("hytrace report | grep ': .* sample' | cut -d: -f1"),
			    "hytrace.data\ncpu-clock\n");
	assert_string_equal(run_ok("hytrace report -e '*' | grep -c ' self '"), "6\n");
	assert_string_equal(run_ok("hytrace script -e 'sys_exit*' | wc -l"), "24\n");
}

static void trees_go_both_ways(UNUSED void **state)
{
	forge_small();
	assert_contains(
		run_ok("hytrace report --pid 10 --tree callees | cut -c23-"),
		"  3  main\n  2    work\n  1      leaf\n  1      work\n  1        leaf\n  1    leaf\n");
	assert_contains(
		run_ok("hytrace report --tree callers --function leaf | cut -c23-"),
		"  3  leaf\n  2    work\n  1      main\n  1      work\n  1        main\n  1    main\n");
	assert_string_equal(
		json_query(
			"hytrace report --json --tree callers",
			"[(n['symbol'], n['total']) for n in it[0]['events'][0]['tree'][0]['children']]"),
		"[('work', 2), ('main', 1)]");
	assert_contains(run("hytrace report --tree callers --function lea").err,
			"did you mean 'leaf'?");
}

static void a_name_that_starts_so_is_suggested_first(UNUSED void **state)
{
	forge_begin(false);
	forge_process(10, "app", NAMES("reparse", "parse.constprop.0"));
	SAMPLE(.pid = 10, .time = 1, .stack = STACK(USER(0), USER(1)));
	forge_file("10");
	assert_contains(run("hytrace report --tree callers --function pars").err,
			"did you mean 'parse.constprop.0'?");
}

static void hostile_names_stay_text(UNUSED void **state)
{
	static const char *const views[] = {
		"script",
		"script --json",
		"report",
		"report --json",
		"report --sort comm,dso,srcline",
		"report --tree callees",
		"report --tree callers --json",
		"report --wall",
		"report --wall --json",
		"export --format folded",
	};
	const char *comm = "a\n\033[2J;\"\\\xff";

	forge_begin(true);
	forge_process(10, comm, NAMES("f\033]0;x\a;\"</script>\xc3\x28\xe2\x80\xae\xe2\x80\xac"));
	forge_map(10, 0, FORGED_CODE + GIB, "/no\nsuch\033[1m\xfe", NULL);
	synth_comm(&forged, comm, PERF_RECORD_MISC_COMM_EXEC, forge_at(11, 11, 1));
	forge_life(10, 10, comm, 1, 20, 1);
	SAMPLE(.pid = 10, .time = 2, .stack = STACK(USER(0), FORGED_CODE + GIB + 9));
	SAMPLE(FORGED_WAKER, 10, .time = 8, .stack = STACK(USER(0)),
	       RAW(forged_waker, 10, 7, 7, 0, "w\033[2J\n\xff"));
	SAMPLE(FORGED_OFF_CPU, 10, .time = 9, .period = 5, .stack = STACK(USER(0)));
	forge_file("10");
	for (size_t i = 0; i < ARRAY_SIZE(views); i++) {
		const char *text = run_ok("hytrace %s 2>&1", views[i]);

		assert_contains(text, "\\x1b");
		assert_lacks(text, "\nsuch");
		for (; *text; text++)
			assert_true((*text >= ' ' && *text <= '~') || *text == '\n' ||
				    *text == '\t');
		if (strstr(views[i], "--json"))
			assert_string_equal(
				json_query(test_format("hytrace %s", views[i]), "len(it) > 0"),
				"True");
	}
	assert_string_equal(run_ok(FOLDED "| tr -cd ';\\n'"), ";;\n");
}

static void colour_is_for_terminals(UNUSED void **state)
{
	static const char *const commands[] = { "hytrace report", "hytrace script" };

	forge_small();
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		assert_contains(run_ok("NO_COLOR= TERM=xterm " ON_TERMINAL, commands[i]),
				"\033[1m");
		assert_lacks(run_ok("NO_COLOR=1 TERM=xterm " ON_TERMINAL, commands[i]), "\033");
		assert_lacks(run_ok("TERM=dumb " ON_TERMINAL, commands[i]), "\033");
		assert_lacks(run_ok("TERM=xterm %s", commands[i]), "\033");
	}
}

/* Each sample's stack spells its number in binary. */
static void forge_distinct_stacks(long count)
{
	forge_begin(false);
	forge_process(10, "many", NAMES("0", "1", "main"));
	for (long number = 0; number < count; number++) {
		uint64_t stack[20] = { [18] = USER(2) };

		for (int bit = 0; bit < 18; bit++)
			stack[bit] = USER(number >> bit & 1);
		SAMPLE(.pid = 10, .time = 1 + number, .stack = stack);
	}
	forge_file("10");
}

static void no_stack_is_dropped_or_merged(UNUSED void **state)
{
	forge_distinct_stacks(200000);
	assert_string_equal(run_ok(FOLDED "| grep ' 1$' | uniq | wc -l"), "200000\n");
}

static void output_may_be_refused(UNUSED void **state)
{
	static const char *const commands[] = { "script", "script --json",
						"report --tree callees --json",
						"export --format folded -e cpu-clock" };

	forge_distinct_stacks(10000);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		assert_string_equal(run("{ hytrace %s; echo $? >&2; } | head -c1", commands[i]).err,
				    "0\n");
		assert_contains(run("hytrace %s >/dev/full", commands[i]).err, "No space left");
	}
}

static void overlapping_files_come_out_in_order(UNUSED void **state)
{
	const int files = 2000, each = 20;

	forge_begin(false);
	for (int file = 0; file < files; file++) {
		for (int i = 0; i < each; i++)
			SAMPLE(FORGED_FAULTS, 1 + file, .time = 1 + i * files + file * 7 % files);
		forge_file(test_format("%d", 1 + file));
	}
	assert_string_equal(
		json_query("ulimit -n 32; hytrace script --json",
			   test_format("[e['time_ns'] for e in it] == list(range(1, %d))",
				       files * each + 1)),
		"True");
}

static void loss_and_short_stacks_are_stated_first(UNUSED void **state)
{
	for (int is_whole = 0; is_whole < 2; is_whole++) {
		const char *top;

		forge_begin(false);
		forge_process(10, "app", NAMES("main", "work"));
		for (int i = 1; i <= 30; i++)
			SAMPLE(.pid = 10, .time = i,
			       .stack = STACK(USER(WORK), is_whole ? USER(MAIN) : 0x1234));
		synth_lost_samples(&forged, 10, forge_at(10, 10, 31));
		forge_file("10");
		top = run_ok("hytrace report | head -3");
		assert_contains(top, "warning: 10 samples were lost (25.0% of all)");
		assert_int_equal(!strstr(top, "-XX:+PreserveFramePointer"), is_whole);
	}
}

static void bad_recordings_are_named(UNUSED void **state)
{
	static const char *const commands[] = { "report", "script", "export --format folded" };

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		struct outcome outcome = run("hytrace %s absent", commands[i]);

		assert_int_equal(outcome.status, 1);
		assert_contains(outcome.err, "cannot open absent");
		forge_small();
		outcome = run("truncate -s -9 hytrace.data/data.10; hytrace %s 2>&1", commands[i]);
		assert_int_equal(outcome.status, 0);
		assert_contains(outcome.out, "hytrace.data/data.10: cut record at offset 200");
		assert_contains(outcome.out, "leaf");
		outcome = run(
			"sed -i -E 's/(\"format\": *)1/\\199/' hytrace.data/hytrace/manifest.json; hytrace %s",
			commands[i]);
		assert_int_equal(outcome.status, 1);
		assert_contains(outcome.err, "99");
		assert_string_equal(outcome.out, "");
	}
}

static void the_first_screen_sums_up_by_comm(UNUSED void **state)
{
	forge_small();
	SAMPLE(.pid = 20, .time = 6, .stack = STACK(KERNEL(0)));
	SAMPLE(.pid = 10, .time = 7, .stack = STACK(KERNEL(0)));
	forge_kernel(NAMES("shared"));
	forge_file("20");
	assert_contains(run_ok("hytrace report"), "\nby comm: first 66.7%, second 33.3%\n");
	assert_contains(run_ok("hytrace report"), " 2  [kernel.kallsyms]  shared\n");
	assert_lacks(run_ok("hytrace report --pid 10"), "by comm");
}

static void generated_code_without_a_map_is_one_row(UNUSED void **state)
{
	forge_small();
	run_ok("rm hytrace.data/hytrace/jit/perf-10.map");
	assert_string_equal(rows("--pid 10", "symbol"), "[generated code]:3/3");
	assert_contains(run_ok("hytrace report"), "`jcmd 10 Compiler.perfmap`");
	assert_contains(run_ok("hytrace script"), "perf-10.map+0x7f0000000208");
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(every_command_takes_the_selection),
		TEST(tables_add_up_by_each_key),
		TEST(many_events_fit_one_screen),
		TEST(trees_go_both_ways),
		TEST(a_name_that_starts_so_is_suggested_first),
		TEST(hostile_names_stay_text),
		TEST(colour_is_for_terminals),
		TEST(no_stack_is_dropped_or_merged),
		TEST(output_may_be_refused),
		TEST(overlapping_files_come_out_in_order),
		TEST(loss_and_short_stacks_are_stated_first),
		TEST(bad_recordings_are_named),
		TEST(the_first_screen_sums_up_by_comm),
		TEST(generated_code_without_a_map_is_one_row),
	};

	return RUN_TESTS(tests, argc, argv);
}
