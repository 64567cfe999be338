// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Targets that only a machine of our own can offer: all of it, a kernel thread, a v2-only cgroup.
 */
#include <unistd.h>

#include "support/guest.h"

static void all_tasks_but_the_recorder(UNUSED void **state)
{
	struct puppet puppet = puppet_start();
	struct process *recorder = recorder_start("-a -e cpu-clock -F 99 " MARKS);
	struct recording *recording;

	puppet_do(&puppet, "marks 0 0 10");
	puppet_do(&puppet, "@marks 1 0 10");
	puppet_do(&puppet, "forks 2 4");
	run_ok("swarm -o 6 -n 20 -j 4 -m 10");
	recorder_stop(recorder);
	recording = recording_read_finished();
	assert_marks(RECORDING, 0, 25, 10);
	assert_true(recording_thread(recording, 1)->preexisting);
	assert_true(recording_named(recording, "kthreadd")->preexisting);
	assert_int_equal(recording_count_named(recording, "swarm"), 21);
	recording_for_each(thread, recording)
		assert_int_not_equal(thread->pid, process_pid(recorder));
}

/* Each move of a running thread to another CPU is a job for the first CPU's migration thread. */
static void check_kernel_thread(const char *flags, long rings)
{
	long tid = atol(run_ok("grep -lx migration/1 /proc/[0-9]*/comm | cut -d/ -f3"));
	struct process *recorder = recorder_start("-e sched:sched_switch %s -p %ld", flags, tid);
	struct recording *recording;
	char *stacks;

	recorder_await_rings(recorder, rings);
	run_ok("taskset -c 1 taskset -c 2 true");
	recorder_stop(recorder);
	recording = recording_read_finished();
	assert_int_equal(recording->thread_count, 1);
	assert_true(recording->samples > 0);
	stacks = guest_folded("");
	assert_int_equal(guest_weight(stacks, ";kthread;smpboot_thread_fn;"), recording->samples);
	assert_int_equal(count_lines_with(stacks, "migration/1;ret_from_fork"),
			 count_lines_with(stacks, ";"));
}

static void kernel_thread_has_kernel_stacks(UNUSED void **state)
{
	check_kernel_thread("-g --rings always", 1);
	check_kernel_thread("-g --rings never", 0);
}

static void kernel_thread_has_no_stack_to_copy(UNUSED void **state)
{
	check_kernel_thread("--call-graph dwarf --rings always", 1);
	check_kernel_thread("--call-graph dwarf --rings never", 0);
}

static void cgroup_on_a_host_without_v1(UNUSED void **state)
{
	struct process *recorder;

	assert_lacks(test_read_file("/proc/mounts"), " cgroup ");
	recorder = recorder_start(MARKS " --wait --cgroup /sys/fs/cgroup/job");
	run_ok("mkdir -p /sys/fs/cgroup/job/step");
	run_ok("echo $$ >/sys/fs/cgroup/job/step/cgroup.procs && exec swarm -p -n 10 -m 10");
	run_ok("swarm -o 100 -m 10");
	recorder_stop(recorder);
	assert_marks(RECORDING, 0, 9, 10);
	WAIT_UNTIL(!rmdir("/sys/fs/cgroup/job/step"));
	assert_int_equal(rmdir("/sys/fs/cgroup/job"), 0);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		GUEST_TEST(all_tasks_but_the_recorder),
		GUEST_TEST(kernel_thread_has_kernel_stacks),
		GUEST_TEST(kernel_thread_has_no_stack_to_copy),
		GUEST_TEST(cgroup_on_a_host_without_v1),
	};

	return RUN_TESTS(tests, argc, argv);
}
