// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Targets that only a machine of our own can offer: all of it, a kernel thread, a v2-only cgroup.
 */
#include <signal.h>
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

#define WAKEUPS "sched:sched_wakeup --filter 'comm == \"swarm\"'"
#define SLEEPS " -- swarm -m 100 -s 5000"

/* perf records the same run. An interrupt for the 9p share stands for a disk's completion. */
static void hits_on_idle_cpus_equal_perfs(UNUSED void **state)
{
	const struct recording *recording = record(
		"-a -e " WAKEUPS " -e irq:irq_handler_entry -- perf record -qaBN --no-bpf-event "
		"-o perf.data --synth=no -e " WAKEUPS SLEEPS);
	const char *flags = "-F comm,tid,event";
	char *ours = perf_script(RECORDING, flags), *perfs = perf_script("perf.data", flags);

	assert_int_equal(recording->lost, 0);
	assert_string_equal(recording->notes, "");
	assert_string_equal(recording_thread(recording, 0)->comm, "swapper");
	assert_true(count_lines_with(perfs, "sched_wakeup") >= 100);
	assert_int_equal(count_lines_with(ours, "sched_wakeup"),
			 count_lines_with(perfs, "sched_wakeup"));
	assert_int_equal(guest_weight(guest_folded("-e sched:sched_wakeup"), "swapper;"),
			 count_lines_with(perfs, "swapper"));
	assert_true(guest_weight(guest_folded("-e irq:irq_handler_entry"), "swapper;") > 0);
}

/* Each sleep is a switch to an idle CPU and one from it. */
static void stat_counts_switches_from_idle(UNUSED void **state)
{
	assert_true(atol(run_ok("hytrace stat -a --per-thread" SLEEPS
				" | awk '/^swapper-0 .*context-switches/ { print $2 }'")) >= 50);
}

/* Nothing runs when that timer ends, so the trigger fires on an idle CPU. */
static void a_timer_callback_triggers_a_snapshot(UNUSED void **state)
{
	char *events;

	record("-a --overwrite -F 99 -e cpu-clock --snapshot-on kprobe:it_real_fn "
	       "--filter 'common_pid == 0' -- perl -e '$SIG{ALRM} = sub {}; "
	       "until (glob \"" RECORDING ".2*\") { alarm 1; sleep }'");
	events = run_ok("hytrace script -G --tid 0 $(ls -d " RECORDING ".2* | head -n1)");
	assert_contains(events, "swapper     0 ");
	assert_contains(events, "kprobe:it_real_fn");
	assert_lacks(events, "cpu-clock");
}

/* The recorder's row begins only when it first makes way for that program, in a later part. */
static void the_recorder_has_its_name_in_a_later_part(UNUSED void **state)
{
	struct process *recorder = recorder_start("-a --switch-output signal -e sched:sched_switch "
						  "--filter 'next_comm == \"swarm\"'");
	char *stacks;

	kill(process_pid(recorder), SIGUSR2);
	process_expect(recorder, "hytrace: part ");
	run_ok("taskset -apc 0 %d", process_pid(recorder));
	run_ok("taskset -c 0 swarm -m 300 -s 1000 -c 300000");
	recorder_stop(recorder);
	stacks = guest_folded(test_format("--tid %d", process_pid(recorder)));
	assert_true(guest_weight(stacks, "hytrace;") > 0);
}

static void bystanders_lack_no_waits(UNUSED void **state)
{
	recording_thread(
		record("-a --off-cpu --call-graph none -e " WAKEUPS " -- swarm -m 20 -s 20000"), 0);
	assert_lacks(run_ok("hytrace report --wall 2>&1"), "most in thread 0 ");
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
		GUEST_TEST(hits_on_idle_cpus_equal_perfs),
		GUEST_TEST(stat_counts_switches_from_idle),
		GUEST_TEST(a_timer_callback_triggers_a_snapshot),
		GUEST_TEST(the_recorder_has_its_name_in_a_later_part),
		GUEST_TEST(bystanders_lack_no_waits),
		GUEST_TEST(kernel_thread_has_kernel_stacks),
		GUEST_TEST(kernel_thread_has_no_stack_to_copy),
		GUEST_TEST(cgroup_on_a_host_without_v1),
	};

	return RUN_TESTS(tests, argc, argv);
}
