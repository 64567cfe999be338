// SPDX-License-Identifier: GPL-2.0-or-later
/* A recorder whose clocks a time namespace has shifted, ahead or back, against the kernel's. */
#include "support/recording.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/clock.h"
#include "sys/task_state.h"

#define SWARM " -- swarm -n 8 -j 2 -m 200"
#define SWARM_MARKS 1600
#define WAYS 2

/* A prefix for a command. The second puts the births of older processes before its zero. */
static char *shifted(size_t way)
{
	long uptime_s = clock_now_ns() / NS_PER_SEC;

	if (access("/proc/self/timens_offsets", F_OK))
		test_skip_without("time namespaces");
	return way ? test_format("unshare -f -T --monotonic -%ld --boottime -%ld ", uptime_s / 2,
				 uptime_s)
		   : "unshare -f -T --monotonic 100000 --boottime 300000 ";
}

/* Records with `command`, and holds the dates against this process's clocks, which are true. */
static void assert_recorded_on_time(const char *command)
{
	uint64_t before_ns = clock_now_ns(), wall_before_ns = clock_read_ns(CLOCK_REALTIME);
	const char *path = run_ok("%s >&2 && ls -d " RECORDING "* | tr -d '\\n'", command);
	uint64_t after_ns = clock_now_ns(), wall_after_ns = clock_read_ns(CLOCK_REALTIME);
	struct recording *recording = recording_read(path);
	double wall_s, monotonic_s;

	assert_in_range(recording->start_ns, before_ns, after_ns);
	assert_in_range(recording->end_ns, recording->start_ns, after_ns);
	assert_string_equal(recording->notes, "");
	recording_for_each(thread, recording) {
		assert_in_range(thread->start_ns, before_ns, after_ns);
		assert_in_range(thread->end_ns, thread->start_ns, after_ns);
	}
	assert_int_equal(count_lines_with(perf_script(path, ""), "whence"), SWARM_MARKS);
	assert_int_equal(sscanf(run_ok("unshare -m perf report --header-only -i %s | "
				       "sed -n 's/^# reference time: .* = \\(.* (TOD) = \\)/\\1/p'",
				       path),
				"%lf (TOD) = %lf", &wall_s, &monotonic_s),
			 2);
	assert_in_range(wall_s * NS_PER_SEC, wall_before_ns, wall_after_ns);
	assert_in_range(monotonic_s * NS_PER_SEC, before_ns, after_ns);
	run_ok("rm -r " RECORDING "*");
}

static void every_mode_keeps_its_marks_and_dates(UNUSED void **state)
{
	static const char *const modes[] = { "", "--rings always", "--overwrite",
					     "--switch-output=1m" };

	for (size_t way = 0; way < WAYS; way++)
		for (size_t i = 0; i < ARRAY_SIZE(modes); i++)
			assert_recorded_on_time(
				test_format("%s hytrace %s " MARKS SWARM, shifted(way), modes[i]));
}

static void without_bpf_too(UNUSED void **state)
{
	for (size_t way = 0; way < WAYS; way++) {
		uint64_t before_ns = clock_now_ns();
		struct recording *recording;

		run_ok("%s forbid bpf hytrace -- known_stack 1 100", shifted(way));
		recording = recording_read_finished();
		assert_in_range(recording->start_ns, before_ns, clock_now_ns());
		recording_for_each(thread, recording)
			assert_in_range(thread->end_ns, recording->start_ns, clock_now_ns());
		assert_contains(run_ok("hytrace report"), " leaf\n");
	}
}

static void live_views_show_everything(UNUSED void **state)
{
	for (size_t way = 0; way < WAYS; way++) {
		assert_int_equal(count_lines_with(run_ok("%s hytrace --print " MARKS SWARM " 2>&1",
							 shifted(way)),
						  "lseek(fd: 0xffffffff"),
				 SWARM_MARKS);
		assert_contains(run_ok("%s hytrace top -- known_stack 1 100", shifted(way)),
				" leaf (");
	}
}

/* Runs in the namespace: prints when a task was born, and when a wait of 50 ms ended. */
static int print_times(pid_t tid)
{
	struct timespec deadline = clock_deadline(clock_now_ns() + 50 * NS_PER_MS);
	struct task_state task;

	if (task_state_read(tid, &task) ||
	    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &deadline, NULL))
		return EXIT_FAILURE;
	printf("%" PRIu64 " %" PRIu64 " %" PRIu64 "\n", task.birth_ns, task.birth_wall_ns,
	       clock_now_ns());
	return EXIT_SUCCESS;
}

static void births_and_deadlines_are_in_the_kernels_time(UNUSED void **state)
{
	uint64_t two_ticks_ns = 2 * NS_PER_SEC / sysconf(_SC_CLK_TCK);
	struct task_state own;

	assert_int_equal(task_state_read(getpid(), &own), 0);
	for (size_t way = 0; way < WAYS; way++) {
		uint64_t before_ns = clock_now_ns(), birth_ns, birth_wall_ns, woken_ns;

		assert_int_equal(
			sscanf(run_ok("%s %s --times %d", shifted(way),
				      test_built("tests/system/time_namespace_test"), getpid()),
			       "%" SCNu64 " %" SCNu64 " %" SCNu64, &birth_ns, &birth_wall_ns,
			       &woken_ns),
			3);
		assert_in_range(birth_ns, own.birth_ns - two_ticks_ns, own.birth_ns + two_ticks_ns);
		assert_in_range(birth_wall_ns, own.birth_wall_ns - two_ticks_ns,
				own.birth_wall_ns + two_ticks_ns);
		assert_in_range(woken_ns, before_ns + 50 * NS_PER_MS, clock_now_ns());
	}
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(every_mode_keeps_its_marks_and_dates),
		TEST(without_bpf_too),
		TEST(live_views_show_everything),
		TEST(births_and_deadlines_are_in_the_kernels_time),
	};

	if (argc == 3 && !strcmp(argv[1], "--times"))
		return print_times(atoi(argv[2]));
	return RUN_TESTS(tests, argc, argv);
}
