// SPDX-License-Identifier: GPL-2.0-or-later
/* Files that are gone, emptied or cut between two records, and recordings that only look so. */
#include <glob.h>
#include <linux/perf_event.h>
#include <signal.h>

#include "base/cleanup.h"
#include "support/recording.h"

#define WORK "-- sh -c 'tenant marks 1 100; tenant marks 2 100; tenant marks 3 100'"

static const char *const readers[] = {
	"report",
	"report --json --comm nobody",
	"script",
	"info",
	"info --json",
	"export --format folded",
	"export --format perf -o out",
	"export --format html -o out",
};

static void assert_all_say(const char *words)
{
	for (size_t i = 0; i < ARRAY_SIZE(readers); i++)
		assert_contains(run_ok("hytrace %s 2>&1", readers[i]), words);
}

static void assert_no_alarm(const char *path)
{
	const char *said =
		run_ok("hytrace report %1$s; hytrace info %1$s; hytrace repair %1$s 2>&1", path);

	assert_lacks(said, "the files lack");
	assert_lacks(said, "data.track is");
	assert_lacks(said, "threads is");
}

static void cut_after(const char *name, int records)
{
	char *path = test_format(RECORDING "/%s", name);
	const char *data = test_read_file(path);
	size_t size = 0;

	while (records--)
		size += ((const struct perf_event_header *)(data + size))->size;
	assert_int_equal(truncate(path, size), 0);
}

static const char *a_file_of_marks(const struct recording *recording)
{
	recording_for_each(thread, recording)
		if (thread->samples == 100)
			return thread->file;
	fail();
	return NULL;
}

static void missing_samples_are_counted(UNUSED void **state)
{
	static const struct {
		int records_left; /* -1 for no file */
		const char *fate;
	} cases[] = { { -1, "missing" }, { 0, "empty" }, { 40, "cut short" } };
	const char *file = a_file_of_marks(record(MARKS " " WORK));

	run_ok("mv " RECORDING " whole");
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		int lacking = 100 - MAX(cases[i].records_left, 0);
		char *words = test_format("lack %d of the 300 samples that were recorded: %s is %s",
					  lacking, file, cases[i].fate);

		run_ok("rm -rf " RECORDING " && cp -a whole " RECORDING);
		if (cases[i].records_left < 0)
			run_ok("rm " RECORDING "/%s", file);
		else
			cut_after(file, cases[i].records_left);
		assert_all_say(words);
		assert_int_equal(recording_read(RECORDING)->samples, 300 - lacking);
		assert_contains(run_ok("hytrace repair 2>&1"), words);
		assert_int_equal(count_lines_with(run_ok("hytrace report"), words), 1);
		assert_contains(run_ok("hytrace repair 2>&1"), "needs no repair");
	}
}

static void a_shared_or_compressed_file_is_checked_too(UNUSED void **state)
{
	record("--max-files 1 -z --threads=1 " MARKS " " WORK);
	assert_no_alarm(RECORDING);
	cut_after("data.more.0", 0);
	assert_all_say("lack 200 of the 300 samples that were recorded: data.more.0 is empty");
}

static void a_damaged_track_or_table_is_named(UNUSED void **state)
{
	record("-- tenant burn 50000");
	run_ok("cp -a " RECORDING " whole");
	cut_after("data.track", 2);
	assert_all_say("data.track is cut short");
	run_ok("rm " RECORDING "/data.track");
	assert_all_say("data.track is missing");
	assert_lacks(run_ok("hytrace report"), "frame pointers");
	assert_contains(run_ok("hytrace repair 2>&1"), "data.track is missing");
	assert_int_equal(count_lines_with(run_ok("hytrace report"), "data.track is missing"), 1);

	run_ok("rm -r " RECORDING " && mv whole " RECORDING " && : >" RECORDING "/hytrace/threads");
	assert_all_say("hytrace/threads is empty");
}

static void a_recording_without_sizes_is_checked_by_its_table(UNUSED void **state)
{
	run_ok("cp -r %s " RECORDING, test_source("tests/fixtures/format-1"));
	assert_no_alarm(RECORDING);
	run_ok("rm " RECORDING "/data.12298 && : >" RECORDING "/data.track");
	assert_all_say("data.12298 is missing");
	assert_all_say("data.track is empty");
}

static void snapshots_parts_and_kills_raise_no_alarm(UNUSED void **state)
{
	static const char *const modes[][2] = {
		{ "--overwrite --budget 1M", "snapshot hytrace.data." },
		{ "--switch-output signal --max-files 2 -z", "part hytrace.data." },
	};

	for (size_t i = 0; i < ARRAY_SIZE(modes); i++) {
		struct process *recorder = recorder_start(
			"%s --off-cpu -e cpu-clock " MARKS
			" -- sh -c 'while :; do tenant marks 1 300; sleep 0.01; done'",
			modes[i][0]);
		CLEANUP(globfree) glob_t found = { 0 };

		for (int split = 0; split < 2; split++) {
			kill(process_pid(recorder), SIGUSR2);
			process_expect(recorder, modes[i][1]);
		}
		assert_lacks(run_ok("hytrace report; hytrace info"), "lack ");
		kill(process_pid(recorder), SIGKILL);
		assert_int_equal(glob(RECORDING "*", 0, NULL, &found), 0);
		assert_int_equal(found.gl_pathc, 3);
		for (size_t at = 0; at < found.gl_pathc; at++)
			assert_no_alarm(found.gl_pathv[at]);
		assert_no_alarm(RECORDING); /* now that it is repaired */
		run_ok("rm -r " RECORDING "*");
	}
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(missing_samples_are_counted),
		TEST(a_shared_or_compressed_file_is_checked_too),
		TEST(a_damaged_track_or_table_is_named),
		TEST(a_recording_without_sizes_is_checked_by_its_table),
		TEST(snapshots_parts_and_kills_raise_no_alarm),
	};

	return RUN_TESTS(tests, argc, argv);
}
