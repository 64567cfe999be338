// SPDX-License-Identifier: GPL-2.0-or-later
/* Time that is neither CPU time nor in an interval, on forged recordings that lack some waits. */
#include "base/clock.h"
#include "perfdata/layout.h"
#include "perfdata/thread_table.h"
#include "support/forge.h"

#define MS NS_PER_MS
#define ALARM "waits are missing"
#define MANIFEST "hytrace.data/hytrace/manifest.json"

/* A new thread that lives from 1 s to 2 s, in ten rounds of 90 ms asleep and 10 ms of CPU time. */
static const struct thread_row sleeper = {
	.serial = 1,
	.start_ns = 1000 * MS,
	.end_ns = 2000 * MS,
	.cpu_ns = 100 * MS,
	.voluntary_switches = 10,
	.pid = 10,
	.tid = 10,
	.creator_tid = 9,
	.flags = THREAD_ROW_FINAL | THREAD_ROW_EXITED,
	.comm = "sleeper",
};

/* Has the interval of each round that is marked x; s makes it a sum, and u leaves it unended. */
static void forge_rounds(struct thread_row row, const char *rounds)
{
	forge_begin(true);
	forge_process(10, "sleeper", NAMES("main"));
	test_write_file("hytrace.data/hytrace/threads", &row, sizeof(row));
	SAMPLE(.pid = 10, .time = 1995 * MS, .period = MS, .stack = STACK(USER(0)));
	for (int i = 0; rounds[i]; i++)
		if (rounds[i] != '-')
			SAMPLE(FORGED_OFF_CPU, 10, .time = (1090 + 100 * i) * MS, .period = 90 * MS,
			       .address = rounds[i] == 's'   ? OFF_CPU_SUMMED
					  : rounds[i] == 'u' ? OFF_CPU_UNENDED
							     : 0,
			       .stack = STACK(USER(0)));
	forge_file("10");
}

static void add_to_manifest(const char *member)
{
	run_ok("python3 -c 'import json; m = json.load(open(\"" MANIFEST "\")); m.update({%s}); "
	       "json.dump(m, open(\"" MANIFEST "\", \"w\"))'",
	       member);
}

/* The thread's life and unaccounted time in milliseconds, its missing waits, and the alarm. */
static const char *verdict(const char *flags)
{
	return json_query(test_format("hytrace report --wall --json %s", flags),
			  "[(t['life_ns'] // 10**6, t['unaccounted_ns'] // 10**6, "
			  "t['missing_waits'], '" ALARM "' in str(it[0]['warnings'])) "
			  "for t in it[0]['wall']['threads']][0]");
}

static void missing_waits_are_counted_and_shown(UNUSED void **state)
{
	static const char *const commands[] = { "report", "report --wall",
						"export --format folded --wall",
						"export --format flamegraph --wall",
						"export --format pprof -o out" };
	const char *text;

	forge_rounds(sleeper, "xx--xxxx-x");
	assert_string_equal(verdict(""), "(1000, 270, 3, True)");
	text = run_ok("hytrace report --wall");
	assert_contains(text, "10.0% running, 0.0% runnable, 63.0% blocked, 27.0% unaccounted\n");
	assert_contains(text, "   630 ms       270 ms    73.0%");
	assert_contains(text, "(63.0%) blocked");
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		assert_contains(run_ok("hytrace %s 2>&1", commands[i]),
				ALARM " (3 or more, by the kernel's count): 270 ms of 1 thread");
	assert_contains(run_ok("hytrace export --format html"), ALARM);
	assert_lacks(run_ok("hytrace export --format folded -e cpu-clock 2>&1"), ALARM);
}

static void a_whole_life_has_no_remainder(UNUSED void **state)
{
	forge_rounds(sleeper, "xxxxxxxxxx");
	assert_string_equal(verdict(""), "(1000, 0, 0, False)");
	assert_lacks(run_ok("hytrace report --wall"), "unaccounted");
	/* No sample fell in the 50 ms for which it ran. */
	assert_string_equal(verdict("--time 1.2,1.7"), "(500, 0, 0, False)");
}

static void a_range_shows_only_its_own_remainder(UNUSED void **state)
{
	forge_rounds(sleeper, "xx--xxxxxx");
	assert_string_equal(verdict("--time 1.1,1.5"), "(400, 180, 0, True)");
	assert_string_equal(verdict("--time 1.5,1.59"), "(90, 0, 0, False)");
}

static void sums_stand_for_any_number_of_switches(UNUSED void **state)
{
	struct thread_row row = sleeper;

	row.voluntary_switches = 5000;
	row.cpu_ns = 95 * MS;
	forge_rounds(row, "xxsxxsxxxx");
	assert_string_equal(verdict(""), "(1000, 5, 0, False)");
	forge_rounds(row, "xxsxxs--xx");
	assert_string_equal(verdict(""), "(1000, 185, 0, True)");
}

static void stolen_time_is_shown_without_alarm(UNUSED void **state)
{
	struct thread_row row = sleeper;

	row.cpu_ns = 70 * MS;
	forge_rounds(row, "xxxxxxxxxx");
	assert_string_equal(verdict(""), "(1000, 30, 0, False)");
}

static void a_part_hands_its_last_wait_on(UNUSED void **state)
{
	struct thread_row row = sleeper;

	row.flags = THREAD_ROW_FINAL | THREAD_ROW_CUT;
	row.cpu_ns = 50 * MS;
	forge_rounds(row, "xxxxxu");
	assert_string_equal(verdict(""), "(1000, 0, 0, False)");
	forge_rounds(row, "x--xxu");
	assert_string_equal(verdict(""), "(1000, 180, 0, True)");
}

static void pauses_are_no_part_of_a_life(UNUSED void **state)
{
	forge_rounds(sleeper, "---xxxx--x");
	add_to_manifest("\"pauses\": [[0, 1300000000], [1700000000, 1900000000]]");
	assert_string_equal(verdict(""), "(500, 0, 0, False)");
	forge_rounds(sleeper, "---x-----x");
	add_to_manifest(
		"\"pauses\": [[0, 1300000000], [5, 4], 7, [1, 2], [1700000000, 1900000000]]");
	assert_string_equal(verdict(""), "(500, 210, 0, True)");
}

static void a_snapshot_answers_for_its_window(UNUSED void **state)
{
	forge_rounds(sleeper, "-----xxxxx");
	add_to_manifest("\"window_start_ns\": 1500000000");
	assert_string_equal(verdict(""), "(500, 0, 0, False)");
	assert_string_equal(verdict("--time 0,"), "(1000, 0, 0, False)");
	forge_rounds(sleeper, "-----x---x");
	add_to_manifest("\"window_start_ns\": 1500000000");
	assert_string_equal(verdict(""), "(500, 210, 0, True)");
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(missing_waits_are_counted_and_shown),
		TEST(a_whole_life_has_no_remainder),
		TEST(a_range_shows_only_its_own_remainder),
		TEST(sums_stand_for_any_number_of_switches),
		TEST(stolen_time_is_shown_without_alarm),
		TEST(a_part_hands_its_last_wait_on),
		TEST(pauses_are_no_part_of_a_life),
		TEST(a_snapshot_answers_for_its_window),
	};

	return RUN_TESTS(tests, argc, argv);
}
