// SPDX-License-Identifier: GPL-2.0-or-later
/* Several readers, and the files that they write. */
#include "support/puppet.h"

static void readers_get_a_fair_share_and_report_it(UNUSED void **state)
{
	struct process *swarm = workload_start("swarm -w -h -n 11 -m 100");
	struct process *recorder = recorder_start(
		MARKS " --threads=4 --thread-stats --rings always -p %d", process_pid(swarm));

	process_send(swarm, "\n");
	process_expect(swarm, "held");
	recorder_await_rings(recorder, 12);
	assert_string_equal(run_ok("cat /proc/%d/task/*/comm | grep -c '^hytrace-r[0-9]'",
				   process_pid(recorder)),
			    "4\n");
	/* A report may have been under way. */
	WAIT_UNTIL(strstr(process_expect(recorder, "reader 3: "), " 3 rings of "));
	for (int reader = 0; reader < 4; reader++) {
		char *line = process_expect(recorder, test_format("reader %d: ", reader));

		assert_contains(line, " written, ");
		assert_contains(line, " wake-ups, 3 threads, ringbuf ");
		assert_contains(line, "% full, 3 rings of ");
	}
	process_wait(swarm);
	recorder_wait(recorder);
	assert_marks(RECORDING, 0, 10, 100);
}

static void thread_stats_name_the_fullest_ring(UNUSED void **state)
{
	struct puppet puppet = puppet_start();
	struct process *recorder =
		recorder_start(MARKS " --threads=1 --thread-stats -m 64K -p %d", puppet.pid);
	char *line, *fullest;

	recorder_await_rings(recorder, PUPPET_THREADS);
	puppet_do(&puppet, "@marks 0 0 100");
	do
		line = process_expect(recorder, "reader 0: ");
	while (!strncmp(line, "0 B written", strlen("0 B written")));
	fullest = test_format("fullest: tid %d ", puppet.helper_tid);
	assert_contains(line, fullest);
	assert_in_range(atoi(strstr(line, fullest) + strlen(fullest)), 1, 25);
	assert_int_equal(puppet_finish(&puppet, recorder)->samples, 100);
}

static void many_readers_keep_every_mark(UNUSED void **state)
{
	long marks = scaled(20000);
	struct recording *recording =
		record(MARKS ",cpu-clock --threads=4 -- swarm -n 8 -j 4 -m %ld", marks);

	assert_int_equal(recording->lost, 0);
	assert_marks(RECORDING, 0, 7, marks);
	record(MARKS " --threads --rings always -- swarm -p -n 300 -j 8 -m 20");
	assert_marks(RECORDING, 0, 299, 20);
}

static void threads_past_max_files_share_a_file_for_each_reader(UNUSED void **state)
{
	struct recording *recording =
		record(MARKS " --threads=3 --max-files 5 -- swarm -n 305 -j 4 -m 10");
	long shared[3] = { 0 };

	assert_marks(RECORDING, 0, 304, 10);
	assert_string_equal(run_ok("ls " RECORDING " | grep -c '^data\\.[0-9]'"), "5\n");
	recording_for_each(thread, recording)
		for (int reader = 0; reader < 3 && thread->file; reader++)
			shared[reader] +=
				!strcmp(thread->file, test_format("data.more.%d", reader));
	assert_int_equal(shared[0] + shared[1] + shared[2], 300);
	for (int reader = 0; reader < 3; reader++)
		assert_in_range(shared[reader], 95, 105);
}

static void max_files_defaults_to_what_perf_can_open(UNUSED void **state)
{
	record(MARKS " -- swarm -n 1100 -m 1");
	assert_string_equal(run_ok("ulimit -n 1024 && perf script -i " RECORDING " -F tid | wc -l"),
			    "1100\n");
	assert_string_equal(run_ok("ls " RECORDING " | grep -c '^data\\.[0-9]'"), "900\n");
	record(MARKS " --max-files 0 -- swarm -n 1100 -m 1");
	assert_string_equal(run_ok("ls " RECORDING " | grep -c '^data\\.[0-9]'"), "1100\n");
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(readers_get_a_fair_share_and_report_it),
		TEST(thread_stats_name_the_fullest_ring),
		TEST(many_readers_keep_every_mark),
		TEST(threads_past_max_files_share_a_file_for_each_reader),
		TEST(max_files_defaults_to_what_perf_can_open),
	};

	return RUN_TESTS(tests, argc, argv);
}
