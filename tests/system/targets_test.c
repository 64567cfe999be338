// SPDX-License-Identifier: GPL-2.0-or-later
/* Who is traced, and who is not. */
#include "support/puppet.h"

#define RELAY_ROUNDS 3

static void check_relay(const char *kind, const char *flags)
{
	for (int round = 0; round < RELAY_ROUNDS; round++) {
		struct process *relay = workload_start("relay %s", kind);
		struct process *recorder =
			recorder_start(MARKS " %s -p %d", flags, process_pid(relay));

		assert_int_equal(process_wait(relay).status, 0);
		recorder_wait(recorder);
		assert_marks(RECORDING, 0, 199, 5);
		assert_int_equal(recording_read_finished()->missed_threads, 0);
	}
}

static void attach_while_threads_come_and_go(UNUSED void **state)
{
	check_relay("threads", "");
}

static void attach_while_processes_come_and_go(UNUSED void **state)
{
	check_relay("processes", "-f");
}

/* Owners 0 to 2 are its threads; 3 and 4 are its children, from before and after attach. */
static struct recording *record_threads_and_children(const char *flags)
{
	struct puppet puppet = puppet_start();
	struct process *recorder;

	puppet_do(&puppet, "child 3");
	recorder = recorder_start(MARKS " %s -p %d", flags, puppet.pid);
	puppet_do(&puppet, "marks 0 0 10");
	puppet_do(&puppet, "@marks 1 0 10");
	puppet_do(&puppet, "threads 2 1");
	puppet_do(&puppet, "release");
	puppet_do(&puppet, "@forks 4 1");
	return puppet_finish(&puppet, recorder);
}

static void a_pid_means_its_threads_but_not_its_children(UNUSED void **state)
{
	assert_int_equal(record_threads_and_children("")->thread_count, 3);
	assert_marks(RECORDING, 0, 2, 10);
}

static void follow_forks_adds_children_present_and_future(UNUSED void **state)
{
	assert_int_equal(record_threads_and_children("--follow-forks")->thread_count, 5);
	assert_marks(RECORDING, 0, 4, 10);
}

static void a_tid_means_that_thread_and_those_it_starts(UNUSED void **state)
{
	struct puppet puppet = puppet_start();
	struct process *recorder = recorder_start(MARKS " -t %d", puppet.helper_tid);

	puppet_do(&puppet, "@marks 0 0 10");
	puppet_do(&puppet, "@threads 1 1");
	puppet_do(&puppet, "@forks 2 1");
	puppet_do(&puppet, "marks 3 0 10");
	puppet_do(&puppet, "threads 4 1");
	assert_int_equal(puppet_finish(&puppet, recorder)->thread_count, 2);
	assert_int_equal(assert_marks(RECORDING, 0, 1, 10)->tid, puppet.helper_tid);
}

static void several_pids_are_traced_until_the_last_ends(UNUSED void **state)
{
	struct puppet first = puppet_start(), second = puppet_start();
	struct process *recorder = recorder_start(MARKS " -p %d,%d", first.pid, second.pid);
	struct mark_owner *owners;

	puppet_do(&first, "marks 0 0 10");
	process_wait(first.process);
	puppet_do(&second, "marks 1 0 10");
	puppet_finish(&second, recorder);
	owners = assert_marks(RECORDING, 0, 1, 10);
	assert_int_equal(owners[0].pid, first.pid);
	assert_int_equal(owners[1].pid, second.pid);
}

static void a_command_is_followed_into_its_children(UNUSED void **state)
{
	assert_int_equal(record(MARKS " -- swarm -p -n 3 -m 10")->thread_count, 4);
	assert_marks(RECORDING, 0, 2, 10);
}

static void no_follow_forks_keeps_to_the_command(UNUSED void **state)
{
	test_write_file("commands", "threads 0 2\nforks 2 2\n", 22);
	assert_int_equal(record(MARKS " --no-follow-forks -- puppet <commands")->thread_count, 4);
	assert_marks(RECORDING, 0, 1, 10);
}

/* The dynamic loader's first system call is the program's first. */
static void a_command_is_traced_from_its_first_instruction(UNUSED void **state)
{
	const char *events = "-e sched:sched_process_exec,raw_syscalls:sys_enter";
	const char *fields = "-F trace:trace | grep -o '^ *NR [0-9]*'";
	char *ours, *perfs;

	run_ok("hytrace %s -- life marks 0", events);
	run_ok("unshare -m perf record -o perf.data -q -N --no-bpf-event %s -- life marks 0",
	       events);
	ours = run_ok("perf script -i " RECORDING " %s", fields);
	perfs = run_ok("perf script -i perf.data %s", fields);
	assert_true(strlen(ours) >= strlen(perfs));
	assert_string_equal(ours + strlen(ours) - strlen(perfs), perfs);
	assert_int_equal(perf_script_count(RECORDING, "-F event", "sched_process_exec"), 1);
}

static void a_command_beside_a_pid_only_measures_the_time(UNUSED void **state)
{
	struct puppet puppet = puppet_start();
	struct process *recorder =
		recorder_start(MARKS " -p %d -- swarm -w -o 5 -m 10", puppet.pid);
	struct recording *recording;

	puppet_do(&puppet, "marks 0 0 10");
	recorder_wait(recorder);
	recording = recording_read_finished();
	assert_marks(RECORDING, 0, 0, 10);
	assert_int_equal(recording->thread_count, PUPPET_THREADS);
	recording = record("-p %d -- sleep 0.2", puppet.pid);
	assert_true(recording->end_ns - recording->start_ns >= 200000000);
	assert_string_equal(recording_thread(recording, puppet.pid)->end, "running");
	puppet_do(&puppet, "burn 1");
}

static void refuse_strangers(char *line, void *pid)
{
	/* Kernel maps and symbols belong to no process. */
	if (atoi(line) > 0 && atoi(line) != *(pid_t *)pid)
		fail_msg("a record of another process: %s", line);
}

static void an_outsider_leaves_no_byte_and_its_tracer_loses_nothing(UNUSED void **state)
{
	struct puppet puppet = puppet_start();
	struct process *recorder = recorder_start(MARKS ",cpu-clock -f -p %d", puppet.pid), *perf;

	run_ok("cp %s zq7outsider", test_built("tests/workloads/swarm"));
	perf = workload_start(
		"unshare -m perf record -o perf.data -q -N --no-bpf-event -m 4M " MARKS
		" -- ./zq7outsider -w -p -o 100 -n 8 -j 2 -m 1000 -c 5000");
	process_send(perf, "\n");
	puppet_do(&puppet, "marks 0 0 1000");
	assert_int_equal(process_wait(perf).status, 0);
	assert_int_equal(puppet_finish(&puppet, recorder)->thread_count, PUPPET_THREADS);
	assert_marks("perf.data", 100, 107, 1000);
	assert_marks(RECORDING, 0, 0, 1000);
	assert_int_equal(run("grep -r zq7outsider " RECORDING).status, 1);
	perf_script_each(RECORDING, "-G -F pid --show-task-events --show-mmap-events",
			 refuse_strangers, &puppet.pid);
}

static void two_recorders_share_a_target(UNUSED void **state)
{
	struct puppet puppet = puppet_start();
	struct process *first = recorder_start(MARKS " -p %d", puppet.pid);
	struct process *second = recorder_start(MARKS " -o second -p %d", puppet.pid);

	puppet_do(&puppet, "marks 0 0 10");
	puppet_do(&puppet, "threads 1 50");
	puppet_finish(&puppet, first);
	recorder_wait(second);
	assert_marks(RECORDING, 0, 50, 10);
	assert_marks("second", 0, 50, 10);
}

static void tracefs_need_not_be_mounted(UNUSED void **state)
{
	char *mounts =
		run_ok("unshare -m sh -c 'mount -t tmpfs tmpfs /sys/kernel/tracing && "
		       "{ mount -t tmpfs tmpfs /sys/kernel/debug; cat /proc/mounts >before; } && "
		       "hytrace " MARKS " -- swarm -m 10 && cat /proc/mounts'");

	assert_string_equal(mounts, test_read_file("before"));
	assert_marks(RECORDING, 0, 0, 10);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(attach_while_threads_come_and_go),
		TEST(attach_while_processes_come_and_go),
		TEST(a_pid_means_its_threads_but_not_its_children),
		TEST(follow_forks_adds_children_present_and_future),
		TEST(a_tid_means_that_thread_and_those_it_starts),
		TEST(several_pids_are_traced_until_the_last_ends),
		TEST(a_command_is_followed_into_its_children),
		TEST(no_follow_forks_keeps_to_the_command),
		TEST(a_command_is_traced_from_its_first_instruction),
		TEST(a_command_beside_a_pid_only_measures_the_time),
		TEST(an_outsider_leaves_no_byte_and_its_tracer_loses_nothing),
		TEST(two_recorders_share_a_target),
		TEST(tracefs_need_not_be_mounted),
	};

	return RUN_TESTS(tests, argc, argv);
}
