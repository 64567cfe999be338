// SPDX-License-Identifier: GPL-2.0-or-later
/* hytrace stat, against the workload's own numbers and perf stat. */
#include "support/recording.h"

#include <unistd.h>

#include "record/sinks/count_sink.h"
#include "support/stall.h"

#define LSEEK "syscalls:sys_enter_lseek"

/* The sum of an event's values, in the part of each line before its threads. */
static long total_of(const char *json, const char *event)
{
	char *key = test_format("\"event\":\"%s\",\"value\":", event);
	long total = 0;

	for (const char *line = json; *line; line = strchr(line, '\n') + 1)
		total += atol(strstr(line, key) + strlen(key));
	return total;
}

static long perf_count(const char *event, const char *workload)
{
	return atol(
		run_ok("unshare -m perf stat -x, -e %s -o perf.txt -- %s && grep -F %s perf.txt",
		       event, workload, event));
}

static void hits_of_brief_threads_agree_with_perf(UNUSED void **state)
{
	char *workload = test_format("swarm -n %ld -j 4 -m 20", scaled(2000));
	char *json = run_ok("hytrace stat --json -e " LSEEK ",minor-faults -- %s", workload);
	long faults = perf_count("minor-faults", workload);

	assert_int_equal(total_of(json, LSEEK), 20 * scaled(2000));
	assert_int_equal(total_of(json, LSEEK), perf_count(LSEEK, workload));
	assert_in_range(total_of(json, "minor-faults"), faults * 8 / 10, faults * 12 / 10);
	assert_contains(json, test_format("\"thread_count\":%ld,", scaled(2000) + 1));
}

static void the_default_is_time_switches_and_faults(UNUSED void **state)
{
	long before_ns = stolen_ns();
	char *json = run_ok("hytrace stat --json -- swarm -p -n 10 -c 20000 -m 5 -s 100");

	assert_in_range(total_of(json, "task-clock"), 200000000,
			400000000 + stolen_ns() - before_ns);
	assert_true(total_of(json, "context-switches") >= 50);
	assert_true(total_of(json, "page-faults") >= 10);
	assert_int_equal(run("hytrace stat -- sh -c 'exit 7'").status, 7);
	assert_string_equal(run_ok("ls"), "");
}

static void per_thread_counts_are_each_threads_own(UNUSED void **state)
{
	char *text = run_ok("hytrace stat --per-thread -e " LSEEK
			    " --filter 'whence != 1' -- swarm -n 3 -m 1234");

	assert_int_equal(count_lines_with(text, " 1,234  " LSEEK), 2);
	assert_int_equal(count_lines_with(text, " 0  " LSEEK), 2);
	assert_int_equal(count_lines_with(text, " 2,468  " LSEEK), 1);
}

static void intervals_add_up(UNUSED void **state)
{
	struct process *workload = workload_start("swarm -w -n 40 -j 4 -m 50 -s 200");
	struct process *stat =
		recorder_start("stat -I 20 --json -e " LSEEK " -p %d", process_pid(workload));

	process_expect(stat, "\"time_ns\"");
	process_wait(workload);
	assert_int_equal(total_of(recorder_wait(stat).out, LSEEK), 2000);
}

/* From one run of perf, in which a stall adds to both counts alike. */
static double tsc_ticks_per_ns(void)
{
	run_ok("unshare -m perf stat -x, -e msr/tsc/,task-clock -o perf.txt -- swarm -c 50000");
	return atof(run_ok("grep -F msr/tsc/ perf.txt")) /
	       (atof(run_ok("grep -F task-clock perf.txt")) * 1e6);
}

/* The time-stamp counter is read the way that hardware counters are, and needs no PMU. */
static void a_counter_is_charged_to_the_thread_that_ran(UNUSED void **state)
{
	long before_ns, counted_ns, gone_ns, burnt_ns = 50L * 2000 * 1000;
	struct stalls *stalls;
	char *json;

	if (access("/sys/bus/event_source/devices/msr/events/tsc", F_OK))
		test_skip_without("the msr PMU");
	before_ns = stolen_ns();
	stalls = stalls_watch();
	json = run_ok("hytrace stat --json -e msr/tsc/ -- swarm -n 50 -c 2000");
	stalls_stop(stalls);
	/* It also counts while the CPU is gone, which a hypervisor may or may not admit. */
	gone_ns = stolen_ns() - before_ns;
	gone_ns = MAX(gone_ns, stalls_total_ns(stalls));
	counted_ns = total_of(json, "msr/tsc/") / tsc_ticks_per_ns();
	print_message("%ld ms counted for %ld ms of work; CPUs were gone for %ld ms\n",
		      counted_ns / 1000000, burnt_ns / 1000000, gone_ns / 1000000);
	assert_in_range(counted_ns, burnt_ns * 9 / 10, burnt_ns * 3 / 2 + gone_ns);
}

static void a_multiplexed_count_is_scaled(UNUSED void **state)
{
	assert_int_equal(
		count_scaled(&(struct count){ .value = 100, .enabled_ns = 40, .running_ns = 10 }),
		400);
	assert_int_equal(count_scaled(&(struct count){ .value = 100 }), 100);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(hits_of_brief_threads_agree_with_perf),
		TEST(the_default_is_time_switches_and_faults),
		TEST(per_thread_counts_are_each_threads_own),
		TEST(intervals_add_up),
		TEST(a_counter_is_charged_to_the_thread_that_ran),
		TEST(a_multiplexed_count_is_scaled),
	};

	return RUN_TESTS(tests, argc, argv);
}
