// SPDX-License-Identifier: GPL-2.0-or-later
/* Clocks, their rates, and stacks. */
#include "support/puppet.h"

#define MS 1000000L

static void add_period(char *line, void *sum)
{
	*(long *)sum += atol(line);
}

/* The sizes are not scaled: the number of samples is what keeps the share steady. */
static void check_brief_tasks(int hz, const char *kind, long tasks, long cpu_us)
{
	struct recording *recording = record(
		"-F %d --call-graph none -- swarm %s -j 2 -n %ld -c %ld", hz, kind, tasks, cpu_us);
	long sampled_ns = 0;

	perf_script_each(RECORDING, "-F period", add_period, &sampled_ns);
	print_message("%ld samples account for %.1f%% of the CPU time\n", recording->samples,
		      100.0 * sampled_ns / recording->cpu_ns);
	assert_true(recording->cpu_ns >= tasks * cpu_us * 1000);
	assert_in_range(sampled_ns, recording->cpu_ns / 10 * 9, recording->cpu_ns / 10 * 11);
}

static void brief_threads_are_sampled_at_99_hz(UNUSED void **state)
{
	check_brief_tasks(99, "", 2000, 4000);
}

static void brief_threads_are_sampled_at_999_hz(UNUSED void **state)
{
	check_brief_tasks(999, "", 4000, 400);
}

static void brief_processes_are_sampled_at_999_hz(UNUSED void **state)
{
	check_brief_tasks(999, "-p", 2000, 500);
}

static void check_period(const char *flags, long period_ns)
{
	static const char *const modes[] = { "always", "never" };

	for (size_t i = 0; i < ARRAY_SIZE(modes); i++) {
		long before_ns = stolen_ns();
		struct recording *recording =
			record("%s --rings %s -- swarm -c 400000", flags, modes[i]);
		long expected = recording->cpu_ns / period_ns;
		long while_stolen = (stolen_ns() - before_ns) / period_ns;

		assert_in_range(recording->samples, expected * 3 / 4,
				expected * 5 / 4 + while_stolen);
		assert_int_equal(
			perf_script_count(RECORDING, "-F period", test_format(" %ld ", period_ns)),
			recording->samples);
	}
}

static void frequency_sets_the_period(UNUSED void **state)
{
	check_period("-F 2000", MS / 2);
}

static void count_sets_the_period_of_a_clock(UNUSED void **state)
{
	check_period("-e task-clock -c 800000", 800000);
}

static void count_keeps_every_nth_hit(UNUSED void **state)
{
	struct marks marks = { .each = 1000, .may_be_lost = true };

	assert_int_equal(record(MARKS " -c 10 -- swarm -m 1000")->lost, 0);
	assert_int_equal(check_marks(RECORDING, marks)->found, 100);
	assert_int_equal(perf_script_count(RECORDING, "-F period", " 10 "), 100);
}

/* One word a frame, one line a sample. */
static char *stacks(void)
{
	char *text = perf_script(RECORDING, "-F ip,sym");
	char *joined = test_keep(calloc(strlen(text) + 1, 1)), *end = joined;

	for (char *line; (line = strsep(&text, "\n")) && text;)
		end = stpcpy(end, strrchr(line, ' ') ?: "\n");
	return joined;
}

static void check_stacks(const char *mode, long rings)
{
	struct puppet puppet = puppet_start();
	struct process *recorder =
		recorder_start(MARKS ",cpu-clock -g --rings %s -p %d", mode, puppet.pid);
	char *all;

	recorder_await_rings(recorder, rings);
	puppet_do(&puppet, "burn 100000");
	puppet_do(&puppet, "marks 0 0 100");
	puppet_finish(&puppet, recorder);
	all = stacks();
	assert_in_range(count_lines_with(all, " puppet_burn obey main "), 50, 1000);
	/* The C library's syscall() keeps no frame, which can hide its caller. */
	assert_in_range(count_lines_with(all, " syscall obey main ") +
				count_lines_with(all, " syscall puppet_marks obey main "),
			100, 200);
}

static void stacks_by_the_ring(UNUSED void **state)
{
	check_stacks("always", PUPPET_THREADS);
}

static void stacks_by_the_bridge(UNUSED void **state)
{
	check_stacks("never", 0);
}

static void kernel_frames_have_names(UNUSED void **state)
{
	record("-- dd if=/dev/zero of=/dev/null bs=1M count=3000");
	assert_true(count_lines_with(stacks(), " vfs_read ") > 0);
}

static void only_clocks_have_stacks_by_default(UNUSED void **state)
{
	record(MARKS " -- swarm -m 10");
	assert_lacks(stacks(), "start_thread");
	record("-- swarm -c 50000");
	assert_contains(stacks(), " swarm_burn swarm_task start_thread");
	record("--call-graph none -- swarm -c 50000");
	assert_contains(stacks(), "swarm_burn");
	assert_lacks(stacks(), "swarm_burn swarm_task");
}

static void perf_report_reads_it_without_a_warning(UNUSED void **state)
{
	struct outcome report;

	record("-- swarm -n 2 -c 100000");
	report = run("perf report -i " RECORDING
		     " --stdio --no-children -g none -s comm,sym | grep -m1 '^ .*%%'");
	assert_string_equal(report.err, "");
	assert_contains(report.out, "swarm  ");
	assert_contains(report.out, "[.] swarm_burn");
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(brief_threads_are_sampled_at_99_hz),
		TEST(brief_threads_are_sampled_at_999_hz),
		TEST(brief_processes_are_sampled_at_999_hz),
		TEST(frequency_sets_the_period),
		TEST(count_sets_the_period_of_a_clock),
		TEST(count_keeps_every_nth_hit),
		TEST(stacks_by_the_ring),
		TEST(stacks_by_the_bridge),
		TEST(kernel_frames_have_names),
		TEST(only_clocks_have_stacks_by_default),
		TEST(perf_report_reads_it_without_a_warning),
	};

	return RUN_TESTS(tests, argc, argv);
}
