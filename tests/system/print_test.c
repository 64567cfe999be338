// SPDX-License-Identifier: GPL-2.0-or-later
/* record --print. */
#include "support/recording.h"

static void needs_namespaces(void)
{
	if (run("unshare -mpf true").status)
		test_skip_without("mount and PID namespaces");
}

static long number_before(const char *text, const char *words)
{
	const char *at = strstr(text, words);
	long number = 0, scale = 1;

	assert_contains(text, words);
	for (; at-- > text && strchr("0123456789,", *at); scale *= *at == ',' ? 1 : 10)
		number += *at == ',' ? 0 : (*at - '0') * scale;
	return number;
}

/* Equal times may come in either order. */
static void prints_what_script_prints_in_time_order(UNUSED void **state)
{
	struct outcome outcome =
		run("hytrace --print --threads=3 " MARKS
		    " -- sh -c 'swarm -n 200 -j 8 -m 50; swarm -p -n 50 -j 4 -m 5' >live");

	assert_int_equal(outcome.status, 0);
	assert_lacks(outcome.err, "not printed");
	assert_int_equal(count_lines_with(test_read_file("live"), "lseek"), 200 * 50 + 50 * 5);
	run_ok("hytrace script | sort >later && sort live | diff - later");
	if (!strstr(outcome.err, "too late"))
		run_ok("grep lseek live | sed 's/^[^]]*] *//; s/:.*//' | LC_ALL=C sort -c -n");
}

static void prints_while_the_target_runs(UNUSED void **state)
{
	struct process *troupe = workload_start("troupe");
	struct process *recorder =
		recorder_start("--print -e cpu-clock " MARKS " -p %d", process_pid(troupe));

	process_send(troupe, "mark\n");
	process_expect(recorder, "lseek");
	process_send(troupe, "alpha \033]0;x\a\n");
	process_expect(recorder, "PERF_RECORD_FORK");
	process_expect(recorder, "troupe_alpha+");
	process_send(troupe, "stop\n");
	process_expect(recorder, "PERF_RECORD_EXIT");
	assert_lacks(recorder_stop(recorder).out, "\033");
	assert_marks(RECORDING, 0, 0, 1);
}

/* The shell waits for a line at the end, so the first signal is shown while the target runs. */
static void says_which_signal_killed_a_process(UNUSED void **state)
{
	static const char script[] = "ulimit -c 0; sh -c 'exit 11'; sh -c 'kill -SEGV $$'; read _\n"
				     "sh -c 'kill -KILL $$'; true\n";
	struct process *recorder;
	char *printed;

	test_write_file("script", script, strlen(script));
	recorder = recorder_start("--print --threads=2 " MARKS " -- sh script");
	assert_string_equal(process_expect(recorder, ") killed by "), "SIGSEGV");
	printed = recorder_wait(recorder).out;
	assert_int_equal(count_lines_with(printed, "PERF_RECORD_EXIT"), 4);
	assert_int_equal(count_lines_with(printed, "killed by"), 2);
	assert_contains(printed, ") killed by SIGKILL\n");
	assert_contains(printed, run_ok("hytrace script | grep 'killed by SIGSEGV'"));
}

static void follows_a_growing_jit_map_in_another_namespace(UNUSED void **state)
{
	struct process *recorder;

	needs_namespaces();
	run_ok("cp %s troupe", test_built("tests/workloads/troupe"));
	recorder = recorder_start(
		"--print -- unshare -mpf sh -c 'mount -t tmpfs none /tmp; exec ./troupe'");
	process_send(recorder, "jit first_form\n");
	process_expect(recorder, " first_form+");
	process_send(recorder, "stop\njit second_form\n");
	process_expect(recorder, " second_form+");
	recorder_wait(recorder);
}

/* At the same path, this namespace has another program. A build id may or may not tell. */
static void names_a_binary_of_another_namespace(UNUSED void **state)
{
	static const char *const strips[] = { "", "-R .note.gnu.build-id" };

	needs_namespaces();
	for (size_t i = 0; i < ARRAY_SIZE(strips); i++) {
		struct process *recorder;

		run_ok("mkdir -p app && objcopy %s %s real 2>&1 && objcopy --redefine-sym troupe_alpha=impostor -R .note.gnu.build-id real app/run",
		       strips[i], test_built("tests/workloads/troupe"));
		recorder = recorder_start(
			"--print -- unshare -m sh -c 'mount -t tmpfs none app; cp real app/run; exec app/run'");
		process_send(recorder, "alpha a\n");
		process_expect(recorder, "troupe_alpha+");
		assert_lacks(recorder_wait(recorder).out, "impostor");
	}
}

/* The cut comes once the binary has been read, and while its last samples are still on their way.
 */
static void survives_a_binary_that_is_cut_after_use(UNUSED void **state)
{
	struct process *recorder;

	run_ok("cp %s run", test_built("tests/workloads/known_stack"));
	recorder = recorder_start(
		"--print --call-graph dwarf -- sh -c './run 1 600000 & read _; kill $!; wait; : >run'");
	process_expect(recorder, " middle+");
	recorder_wait(recorder);
	assert_string_equal(test_read_file("run"), "");
	assert_true(recording_read_finished()->samples > 0);
}

/* Enough births for the machine to be pruned. */
static void keeps_names_through_churn(UNUSED void **state)
{
	struct process *troupe = workload_start("troupe");
	struct process *swarm = workload_start("swarm -w -n 10000 -j 4");
	struct process *recorder = recorder_start("--print -F 99 -p %d,%d >live",
						  process_pid(troupe), process_pid(swarm));

	process_send(troupe, "alpha early\n");
	WAIT_UNTIL(!run("grep -q troupe_alpha live").status);
	process_wait(swarm);
	process_send(troupe, "beta late\n");
	WAIT_UNTIL(!run("grep -A1 ^late live | grep -q troupe_beta").status);
	WAIT_UNTIL(
		!run("sed -n '/^late/,$p' live | grep -A1 ^early | grep -q troupe_alpha").status);
	recorder_stop(recorder);
}

/* Each ring holds all the marks of its thread, however late it is read. */
static void a_closed_output_leaves_the_recording_whole(UNUSED void **state)
{
	struct outcome outcome =
		run("hytrace --print -m 1M " MARKS " -- swarm -n 4 -m 5000 | head -n 1");

	assert_contains(outcome.err, "cannot print to standard output: Broken pipe");
	assert_true(number_before(outcome.err, " events were not printed") > 0);
	assert_marks(RECORDING, 0, 3, 5000);
}

static void a_stalled_output_is_counted(UNUSED void **state)
{
	struct outcome outcome =
		run("mkfifo done; { hytrace --print " MARKS
		    " -- swarm -m 300000; echo >done; } | { read _ <done; wc -l; }");
	struct recording *recording = recording_read_finished();

	assert_int_equal(recording->samples + recording->lost, 300000);
	assert_int_equal(atol(outcome.out) + number_before(outcome.err, " events were not printed"),
			 atol(run_ok("hytrace script | wc -l")));
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(prints_what_script_prints_in_time_order),
		TEST(prints_while_the_target_runs),
		TEST(says_which_signal_killed_a_process),
		TEST(follows_a_growing_jit_map_in_another_namespace),
		TEST(names_a_binary_of_another_namespace),
		TEST(survives_a_binary_that_is_cut_after_use),
		TEST(keeps_names_through_churn),
		TEST(a_closed_output_leaves_the_recording_whole),
		TEST(a_stalled_output_is_counted),
	};

	return RUN_TESTS(tests, argc, argv);
}
