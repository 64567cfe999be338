// SPDX-License-Identifier: GPL-2.0-or-later
/* What snapshots, parts and top keep of the past: the window, maps and names. */
#include "support/footprint.h"

#include <signal.h>

static long number_of(const char *json, const char *key)
{
	const char *at = strstr(json, test_format("\"%s\":", key));

	assert_non_null(at);
	return atol(strchr(at, ':') + 1);
}

/* The sum of the weights of that thread's folded stacks. */
static long folded_weight(const char *flags, const char *comm)
{
	return atol(run_ok(
		"hytrace export --format folded %s | awk -F'[; ]' '$1 == \"%s\" { n += $NF } END { print n + 0 }'",
		flags, comm));
}

static void shares_come_from_the_window_that_all_threads_cover(UNUSED void **state)
{
	const struct recording *recording =
		record("--overwrite --budget 2M --rings never --threads=2 " MARKS
		       " -- drifter shares 50000");
	long busy = folded_weight("", "busy"), calm = folded_weight("", "calm");
	char *json = run_ok("hytrace report --json --sort comm");

	assert_in_range(busy, 9 * calm - 9, 9 * calm + 9);
	assert_int_equal(folded_weight("", "gone"), 0);
	assert_in_range(atol(run_ok("cat " RECORDING "/data.* | wc -c")), MIB, 2 * MIB);
	assert_int_equal(number_of(json, "selected"), busy + calm);
	assert_in_range(number_of(json, "window_start_ns"),
			recording_named(recording, "gone")->end_ns, recording->end_ns);
	assert_lacks(json, "\"gone\"");
	assert_contains(run_ok("hytrace report | head -n1 | tr -d ,"),
			test_format(": %ld samples over the last ", busy + calm));
	assert_contains(run_ok("hytrace export --format flamegraph"), ", the last ");
	assert_lacks(run_ok("hytrace export --format pprof | gzip -d | strings -n4"), "gone");

	assert_int_equal(count_lines_with(run_ok("hytrace script --comm gone"), "lseek:"), 100);
	assert_int_equal(folded_weight("--time 0,", "gone"), 100);
	assert_contains(run_ok("hytrace report --comm gone"), "`--time 0,` takes all");
}

static void a_wait_counts_only_from_the_start_of_the_window(UNUSED void **state)
{
	const struct recording *recording =
		record("--overwrite --budget 1M --rings never --off-cpu " MARKS
		       " -- drifter shares 50000");
	long window_ns =
		recording->end_ns - number_of(run_ok("hytrace info --json"), "window_start_ns");

	assert_in_range(folded_weight("--event offcpu-time", "drifter"), 1, window_ns);
	assert_true(folded_weight("--event offcpu-time --time 0,", "drifter") > window_ns);
}

/* Stock perf and hytrace must both find each mark in its library. Returns how many there are. */
static long check_plugin_marks(const char *path, const char *flags)
{
	static const char *const readers[] = { "perf script -F trace,ip,dso", "hytrace script" };
	long counts[ARRAY_SIZE(readers)];

	for (size_t i = 0; i < ARRAY_SIZE(readers); i++) {
		char *text = run_ok("%s -i %s %s", readers[i], path, flags);
		const char *awaited = NULL;

		counts[i] = 0;
		for (char *line; (line = strsep(&text, "\n"));) {
			const char *field = strstr(line, "offset: ");

			if (field) {
				assert_null(awaited);
				awaited = strtol(strchr(field, ' '), NULL, 0) % 2 ? "odd.so"
										  : "even.so";
				counts[i]++;
			} else if (awaited && (strstr(line, "odd.so") || strstr(line, "even.so"))) {
				assert_contains(line, awaited);
				awaited = NULL;
			}
		}
		assert_null(awaited);
	}
	assert_int_equal(counts[0], counts[1]);
	return counts[0];
}

/* With a build id, the two would be one binary. */
static const char *plugins_command(long count)
{
	run_ok("for name in even odd; do objcopy -R .note.gnu.build-id %s $name.so; done",
	       test_built("tests/workloads/drifter_plugin"));
	return test_format("drifter plugins %ld $PWD/even.so $PWD/odd.so", count);
}

static void marks_outlast_the_libraries_that_made_them(UNUSED void **state)
{
	long count = scaled(10000);

	record("--overwrite --call-graph fp " MARKS " -- %s", plugins_command(count));
	assert_int_equal(check_plugin_marks(RECORDING, ""), count);
}

static void a_small_budget_keeps_the_maps_of_its_window(UNUSED void **state)
{
	long start_ns;

	record("--overwrite --budget 2M --rings never --call-graph fp " MARKS " -- %s",
	       plugins_command(20000));
	start_ns = number_of(run_ok("hytrace info --json"), "window_start_ns");
	assert_in_range(check_plugin_marks(RECORDING,
					   test_format("--time %ld.%09ld,", start_ns / 1000000000,
						       start_ns % 1000000000)),
			500, 19999);
}

static void each_part_names_its_libraries(UNUSED void **state)
{
	long count = scaled(10000), found = 0;
	char *paths;

	record("--switch-output 200ms --call-graph fp " MARKS " -- %s", plugins_command(count));
	paths = run_ok("ls -d " RECORDING "*");
	for (char *path; *(path = strsep(&paths, "\n"));)
		found += check_plugin_marks(path, "");
	assert_int_equal(found, count);
}

static void run_rounds(struct process *recorder, int rounds)
{
	for (int i = 0; i < rounds; i++) {
		process_send(recorder, "\n");
		process_expect(recorder, "round");
	}
}

/* Kept, the later maps would take over 20 MiB. */
static void assert_memory_settles(struct process *recorder)
{
	long before;

	run_rounds(recorder, 2);
	before = footprint_of(recorder).bytes;
	run_rounds(recorder, 6);
	if (MEMORY_IS_OURS)
		WAIT_UNTIL(footprint_of(recorder).bytes < before + (long)(10 * MIB));
}

static long count_maps_in_snapshot(struct process *recorder)
{
	char *path;

	kill(process_pid(recorder), SIGUSR2);
	path = process_expect(recorder, "hytrace: snapshot ");
	*strchrnul(path, ':') = '\0';
	return perf_script_count(path, "--show-mmap-events -G", "//anon");
}

/* The marks from before the window keep the names of the code that is still there. */
static void the_flight_recorder_forgets_dead_maps(UNUSED void **state)
{
	struct process *recorder =
		recorder_start("--overwrite --budget 4M --switch-max-files 1 --call-graph fp " MARKS
			       " -- drifter fresh %ld",
			       scaled(40000));

	assert_memory_settles(recorder);
	WAIT_UNTIL(count_maps_in_snapshot(recorder) < 10000);
	recorder_wait(recorder);
	assert_int_equal(perf_script_count(RECORDING, "-G -F ip,sym", " syscall"), 8);
}

static void a_new_part_repeats_few_dead_maps(UNUSED void **state)
{
	struct process *recorder = recorder_start("--switch-output signal --call-graph fp " MARKS
						  " -- drifter fresh %ld",
						  scaled(40000));

	assert_memory_settles(recorder);
	kill(process_pid(recorder), SIGUSR2);
	process_expect(recorder, "hytrace: part ");
	recorder_wait(recorder);
	/* Fewer than this are not worth a look at /proc. */
	assert_in_range(perf_script_count(RECORDING, "--show-mmap-events", "//anon"), 0, 256);
	assert_true(perf_script_count(RECORDING, "--show-mmap-events", "libc.so") > 0);
}

static void top_forgets_dead_maps(UNUSED void **state)
{
	struct process *recorder = recorder_start("top -- drifter fresh %ld", scaled(40000));

	assert_memory_settles(recorder);
	recorder_wait(recorder);
}

static char *names_of_marks(const char *path)
{
	char *ours = run_ok("hytrace script %s | awk '/lseek:/ { print $1 }' | xargs", path);

	assert_string_equal(run_ok("perf script -i %s -F comm | xargs", path), ours);
	return ours;
}

static void names_are_those_of_their_time(UNUSED void **state)
{
	struct process *recorder;

	record("--overwrite " MARKS " -- drifter names </dev/null");
	assert_string_equal(names_of_marks(RECORDING), "early late late late\n");

	recorder = recorder_start("-o parts --switch-output signal " MARKS " -- drifter names");
	process_expect(recorder, "forked");
	kill(process_pid(recorder), SIGUSR2);
	process_expect(recorder, "hytrace: part ");
	recorder_wait(recorder);
	assert_string_equal(names_of_marks("parts.2*"), "early late late\n");
	assert_string_equal(names_of_marks("parts"), "late\n");
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(shares_come_from_the_window_that_all_threads_cover),
		TEST(a_wait_counts_only_from_the_start_of_the_window),
		TEST(marks_outlast_the_libraries_that_made_them),
		TEST(a_small_budget_keeps_the_maps_of_its_window),
		TEST(each_part_names_its_libraries),
		TEST(the_flight_recorder_forgets_dead_maps),
		TEST(a_new_part_repeats_few_dead_maps),
		TEST(top_forgets_dead_maps),
		TEST(names_are_those_of_their_time),
	};

	return RUN_TESTS(tests, argc, argv);
}
