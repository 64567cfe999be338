// SPDX-License-Identifier: GPL-2.0-or-later
/* Where a recording goes, whose it is, and what it may replace. */
#include "support/puppet.h"

#define AS_USER "setpriv --reuid 12345 --regid 54321 --clear-groups "

static void an_earlier_recording_moves_to_old(UNUSED void **state)
{
	for (int owner = 1; owner <= 3; owner++)
		run_ok("hytrace " MARKS " -o run/ -- life marks %d", owner);
	assert_marks("run", 3, 3, 10);
	assert_marks("run.old", 2, 2, 10);
	assert_string_equal(run_ok("ls -A | grep run"), "run\nrun.old\n");
}

static void a_recording_is_private(UNUSED void **state)
{
	run_ok("umask 0 && hytrace -- swarm -c 20000");
	assert_string_equal(run_ok("stat -c '%%a %%u' " RECORDING), "700 0\n");
}

static void under_sudo_it_belongs_to_the_invoking_user(UNUSED void **state)
{
	run_ok("SUDO_UID=12345 SUDO_GID=54321 hytrace --max-files 2 -- swarm -n 4 -c 20000");
	/* The header stays root's, so that perf accepts it from both the user and root. */
	assert_string_equal(run_ok("find " RECORDING " ! -uid 12345 -o ! -gid 54321"),
			    RECORDING "/data\n");
	assert_contains(perf_script(RECORDING, "-F ip,sym"), "swarm_burn");
	assert_contains(run_ok(AS_USER "perf script -i " RECORDING " -F comm"), "swarm");
	run_ok("cp %s .", test_built("hytrace"));
	assert_contains(run_ok(AS_USER "./hytrace info"), "threads    5 in 1 process");
}

static void assert_refused(const char *output, const char *obstacle)
{
	const char *listing = "find . -printf '%p %y %i %s\\n' | grep -v '^\\. ' | sort";
	char *before = run_ok("%s", listing);
	struct outcome outcome = run("hytrace -o %s -- touch launched", output);

	assert_int_equal(outcome.status, 1);
	assert_string_equal(
		outcome.err,
		test_format(
			"hytrace: cannot record to %s: %s exists and is not a hytrace recording\n"
			"hint: move it away, or give -o a name that is free\n",
			output, obstacle));
	assert_string_equal(run_ok("%s", listing), before);
}

static void only_a_recording_is_ever_replaced(UNUSED void **state)
{
	run_ok("hytrace -o real -- true && mkdir directory real.old && "
	       "echo precious | tee file directory/data real.old/notes && ln -s real link");
	assert_refused("file", "file");
	assert_refused("directory", "directory");
	assert_refused("link", "link");
	assert_refused("real", "real.old");
}

static void a_recording_in_progress_is_not_replaced(UNUSED void **state)
{
	struct puppet puppet = puppet_start();
	struct process *recorder = recorder_start(MARKS " -p %d", puppet.pid);
	struct outcome second = run("hytrace -- true");

	assert_int_equal(second.status, 1);
	assert_string_equal(
		second.err,
		"hytrace: cannot record to hytrace.data: another hytrace is writing hytrace.data\n"
		"hint: give -o another name\n");
	puppet_do(&puppet, "marks 0 0 10");
	puppet_finish(&puppet, recorder);
	assert_marks(RECORDING, 0, 0, 10);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(an_earlier_recording_moves_to_old),
		TEST(a_recording_is_private),
		TEST(under_sudo_it_belongs_to_the_invoking_user),
		TEST(only_a_recording_is_ever_replaced),
		TEST(a_recording_in_progress_is_not_replaced),
	};

	return RUN_TESTS(tests, argc, argv);
}
