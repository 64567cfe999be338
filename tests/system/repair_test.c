// SPDX-License-Identifier: GPL-2.0-or-later
/* What a killed recorder leaves, and `hytrace repair`. */
#include <glob.h>
#include <signal.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "support/kill.h"
#include "support/puppet.h"

#define CONTENT "find " RECORDING " -type f ! -name '.*' | sort | xargs cksum"

static void a_kill_keeps_what_was_traced(UNUSED void **state)
{
	kill_and_repair((struct kill_round){ .flags = "", .seed = time(NULL) });
}

static void a_kill_keeps_what_was_compressed(UNUSED void **state)
{
	kill_and_repair((struct kill_round){ .flags = "-z", .seed = time(NULL) });
}

static void a_kill_keeps_what_was_in_shared_files(UNUSED void **state)
{
	kill_and_repair((struct kill_round){ .flags = "--max-files 4", .seed = time(NULL) });
}

/* All but the first thread's file. */
static void cut_at_random(unsigned int seed)
{
	glob_t files;

	assert_int_equal(glob(RECORDING "/data.*", 0, NULL, &files), 0);
	assert_int_equal(glob(RECORDING "/hytrace/threads", GLOB_APPEND, NULL, &files), 0);
	for (size_t i = 1; i < files.gl_pathc; i++) {
		struct stat status;

		assert_int_equal(stat(files.gl_pathv[i], &status), 0);
		assert_int_equal(truncate(files.gl_pathv[i], rand_r(&seed) % (status.st_size + 1)),
				 0);
	}
	globfree(&files);
}

static void check_cuts(const char *flags)
{
	run_ok("hytrace " MARKS " --max-files 4 %s -o whole -- swarm -n 8 -j 4 -m 2000", flags);
	for (unsigned int seed = 1; seed <= 3; seed++) {
		char *repaired;

		run_ok("rm -rf " RECORDING " && cp -a whole " RECORDING);
		cut_at_random(seed);
		assert_contains(run("hytrace repair").err, "did not end on a whole record");
		assert_in_range(recording_read_finished()->samples, 1, 15999);
		check_counts_agree(RECORDING, 7, 2000);
		assert_lacks(run("hytrace report").err, "cut record");
		repaired = run_ok(CONTENT);
		assert_contains(run("hytrace repair").err, "needs no repair");
		assert_string_equal(run_ok(CONTENT), repaired);
	}
}

static void files_cut_anywhere_are_mended(UNUSED void **state)
{
	check_cuts("");
}

static void compressed_files_cut_anywhere_are_mended(UNUSED void **state)
{
	check_cuts("-z");
}

static void a_whole_recording_is_left_alone(UNUSED void **state)
{
	char *before;

	run_ok("hytrace -e cpu-clock,syscalls:sys_enter_lseek --off-cpu --max-files 3 -- "
	       "sh -c 'swarm -n 8 -j 4 -m 10 -s 100 -c 3000; swarm -p -n 4 -m 10'");
	before = run_ok(CONTENT);
	assert_contains(run("hytrace repair").err, "needs no repair");
	assert_string_equal(run_ok(CONTENT), before);
}

/* strace ends it just before the nth call that would change the recording. */
static void a_track_that_is_cut_away_is_told_of_at_once(UNUSED void **state)
{
	run_ok("hytrace " MARKS " -- swarm -m 10 && head -c 8 /dev/zero 1<>" RECORDING
	       "/data.track");
	assert_contains(run("hytrace repair").err, "data.track is empty");
	assert_contains(run("hytrace repair").err, "needs no repair");
}

static void a_killed_repair_can_be_run_again(UNUSED void **state)
{
	static const char *const calls[] = { "ftruncate", "write", "/^renameat" };
	char *wanted;

	run_ok("hytrace " MARKS " -- swarm -n 6 -m 100");
	cut_at_random(1);
	run_ok("cp -a " RECORDING " cut && hytrace repair");
	wanted = run_ok(CONTENT);
	for (size_t i = 0; i < ARRAY_SIZE(calls); i++)
		for (int nth = 1; nth <= 3; nth++) {
			run_ok("rm -r " RECORDING " && cp -a cut " RECORDING);
			assert_int_equal(
				run("strace -o /dev/null -e inject=%s:signal=KILL:when=%d hytrace repair",
				    calls[i], nth)
					.status,
				128 + SIGKILL);
			run_ok("hytrace repair");
			assert_string_equal(run_ok(CONTENT), wanted);
		}
}

static void assert_refused(const char *arguments, const char *reason)
{
	struct outcome outcome = run("hytrace repair %s", arguments);

	assert_int_equal(outcome.status, 1);
	assert_contains(outcome.err, reason);
}

static void a_recording_in_progress_is_refused(UNUSED void **state)
{
	struct puppet puppet = puppet_start();
	struct process *recorder = recorder_start(MARKS " -p %d", puppet.pid);

	puppet_do(&puppet, "marks 0 0 10");
	assert_refused("", "another hytrace is writing it");
	assert_lacks(puppet_finish(&puppet, recorder)->notes, "repaired");
	assert_marks(RECORDING, 0, 0, 10);
}

/* Nobody has waited for the recorder, which takes a while to close a tracepoint. */
static void a_repair_may_follow_the_kill_at_once(UNUSED void **state)
{
	struct puppet puppet = puppet_start();
	struct process *recorder = recorder_start(MARKS " -p %d", puppet.pid);

	run_ok("kill -KILL %d && hytrace repair", process_pid(recorder));
	assert_contains(recording_read_finished()->notes, "repaired");
}

static void rows_are_made_beside_one_with_the_highest_serial(UNUSED void **state)
{
	record(MARKS " -- swarm -n 3 -m 10");
	run_ok("head -c 160 /dev/zero | tr '\\0' '\\377' >" RECORDING
	       "/hytrace/threads && hytrace repair");
	assert_string_equal(
		run_ok("hytrace info --json | jq '[.threads[] | select(.samples == 10)] | length'"),
		"3\n");
}

static void no_link_is_followed(UNUSED void **state)
{
	run_ok("hytrace -- true && echo precious >other && ln -s " RECORDING " link");
	assert_refused("link/", "link is a link");
	run_ok("ln -s ../other " RECORDING "/data.1");
	assert_refused("", "data.1 is not a regular file");
	run_ok("ln -f other " RECORDING "/data.1");
	assert_refused("", "data.1 is a link");
	run_ok("rm " RECORDING "/data.1 && mv " RECORDING "/hytrace own && ln -s ../own " RECORDING
	       "/hytrace");
	assert_refused("", "hytrace.data/hytrace is a link");
	assert_string_equal(test_read_file("other"), "precious\n");
}

static void the_owner_stays_the_same(UNUSED void **state)
{
	run_ok("SUDO_UID=12345 SUDO_GID=54321 hytrace -- true && truncate -s -1 " RECORDING
	       "/data.track");
	assert_contains(run("hytrace repair").err, "is repaired");
	assert_string_equal(run_ok("find " RECORDING " ! -uid 12345"), RECORDING "/data\n");
}

static void what_cannot_be_repaired_is_explained(UNUSED void **state)
{
	assert_refused("", "cannot open hytrace.data: No such file");
	assert_refused(".", ". is not a hytrace recording");
	run_ok("hytrace -- true && truncate -s -100 " RECORDING "/data");
	assert_refused("", "a header cannot be rebuilt");
	assert_int_equal(run("hytrace repair a b").status, 2);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(a_kill_keeps_what_was_traced),
		TEST(a_kill_keeps_what_was_compressed),
		TEST(a_kill_keeps_what_was_in_shared_files),
		TEST(files_cut_anywhere_are_mended),
		TEST(compressed_files_cut_anywhere_are_mended),
		TEST(a_whole_recording_is_left_alone),
		TEST(a_track_that_is_cut_away_is_told_of_at_once),
		TEST(a_killed_repair_can_be_run_again),
		TEST(a_recording_in_progress_is_refused),
		TEST(a_repair_may_follow_the_kill_at_once),
		TEST(rows_are_made_beside_one_with_the_highest_serial),
		TEST(no_link_is_followed),
		TEST(the_owner_stays_the_same),
		TEST(what_cannot_be_repaired_is_explained),
	};

	return RUN_TESTS(tests, argc, argv);
}
