// SPDX-License-Identifier: GPL-2.0-or-later
/* However a task begins and ends, it is traced, and under the right names. */
#include "support/puppet.h"

/* Of the 100 samples that 100 ms of CPU time should give. */
#define ENOUGH_SAMPLES 50

static struct recording *record_scenario(const char *flags, const char *scenario, long rings)
{
	struct process *life = workload_start("life %s", scenario);
	struct process *recorder = recorder_start("%s -p %d", flags, process_pid(life));

	if (rings)
		recorder_await_rings(recorder, rings);
	assert_int_equal(process_wait(life).status, 0);
	recorder_wait(recorder);
	return recording_read_finished();
}

static void assert_sampled(const char *flags, const char *function)
{
	long count = perf_script_count(RECORDING, test_format("-F ip,sym %s", flags), function);

	if (count < ENOUGH_SAMPLES)
		fail_msg("only %ld samples in %s", count, function);
}

static void workers_that_spin_before_attach(UNUSED void **state)
{
	struct recording *recording = record_scenario("", "spinners", 0);

	assert_int_equal(recording_count_named(recording, "spinner"), 8);
	recording_for_each(thread, recording) {
		assert_true(thread->preexisting);
		if (thread->tid != thread->pid)
			assert_sampled(test_format("--tid %ld", thread->tid), "life_burn");
	}
}

static void threads_that_are_gone_before_their_ring_opens(UNUSED void **state)
{
	long threads = scaled(10000);
	struct outcome outcome = run("hytrace --rings always -- swarm -n %ld -j 4", threads);
	struct recording *recording = recording_read_finished();

	assert_int_equal(outcome.status, 0);
	assert_lacks(outcome.err, "cannot");
	assert_string_equal(recording->notes, "");
	assert_int_equal(recording->thread_count, threads + 1);
	recording_for_each(thread, recording)
		assert_int_equal(thread->exit_status, 0);
}

static void every_way_to_fork_is_followed(UNUSED void **state)
{
	struct recording *recording = record_scenario("-f " MARKS, "family", 0);
	struct mark_owner *owners = assert_marks(RECORDING, 1, 5, 10);

	assert_int_equal(recording->thread_count, 7);
	for (int i = 0; i < 5; i++) {
		const struct recorded_thread *child = recording_thread(recording, owners[i].tid);

		assert_int_equal(child->pid, child->tid);
		assert_int_equal(child->samples, 10);
		assert_int_equal(child->exit_status, 0);
		assert_int_equal(recording_thread(recording, child->ppid)->preexisting, i < 4);
	}
}

static void check_worker_outlives_main(const char *scenario)
{
	record_scenario(
		"", test_format("%s %s", scenario, test_built("tests/workloads/life_plugin")), 0);
	assert_sampled("", "life_burn");
	assert_sampled("", "plugin_burn");
}

static void main_exits_after_attach(UNUSED void **state)
{
	check_worker_outlives_main("main-exits-late");
}

static void main_exits_before_attach(UNUSED void **state)
{
	check_worker_outlives_main("main-exits-early");
}

static void check_third_thread_execs(const char *flags, long rings)
{
	struct recording *recording =
		record_scenario(test_format(MARKS ",cpu-clock %s", flags), "third-execs", rings);
	struct mark_owner *owners = assert_marks(RECORDING, 1, 5, 10);

	assert_string_equal(recording_thread(recording, owners[2].tid)->end, "exec");
	assert_string_equal(recording_thread(recording, owners[4].tid)->comm, "swarm");
	assert_int_equal(recording_count_named(recording, "life"), 4);
	assert_int_equal(recording_count_named(recording, "swarm"), 2);
	assert_int_equal(recording->lost, 0);
	recording_for_each(thread, recording) {
		assert_int_equal(thread->pid, owners[0].pid);
		assert_true(thread->end_ns >= thread->start_ns);
		if (!strcmp(thread->comm, "swarm"))
			assert_int_equal(thread->exit_status, 0);
	}
	assert_sampled("--comms swarm", "swarm_burn");
}

static void third_thread_execs_on_its_ring(UNUSED void **state)
{
	check_third_thread_execs("--rings always", 4);
}

static void third_thread_execs_on_the_bridge(UNUSED void **state)
{
	check_third_thread_execs("--rings never", 0);
}

/* The kernel closes a task's perf events at such an exec. The tmpfs is one that honours the bit. */
static void tracing_goes_on_after_a_setuid_exec(UNUSED void **state)
{
	struct process *process =
		workload_start("unshare -m sh -c 'mkdir bin && mount -t tmpfs tmpfs bin && "
			       "install -o 65534 -m 4755 %s bin/setuid && exec puppet'",
			       test_built("tests/workloads/puppet"));
	struct puppet puppet = { .process = process, .pid = process_pid(process) };
	struct process *recorder = recorder_start(MARKS ",cpu-clock -p %d", puppet.pid);
	struct recording *recording;

	recorder_await_rings(recorder, PUPPET_THREADS);
	puppet_do(&puppet, "marks 0 0 100");
	puppet_exec(&puppet, "bin/setuid");
	assert_contains(test_read_file(test_format("/proc/%d/status", puppet.pid)),
			"Uid:\t0\t65534");
	puppet_do(&puppet, "marks 0 100 100");
	puppet_do(&puppet, "burn 100000");
	puppet_do(&puppet, "marks 0 200 100");
	recording = puppet_finish(&puppet, recorder);
	assert_marks(RECORDING, 0, 0, 300);
	assert_int_equal(recording->lost, 0);
	assert_int_equal(recording_named(recording, "setuid")->exit_status, 0);
	assert_in_range(perf_script_count(RECORDING, "-F comm,event --comms setuid", "cpu-clock"),
			ENOUGH_SAMPLES, 1000);
}

static void a_thread_makes_ten_marks_and_exits(UNUSED void **state)
{
	struct recording *recording = record(MARKS " -- swarm -m 10");
	struct mark_owner *owner = assert_marks(RECORDING, 0, 0, 10);

	assert_int_equal(recording_thread(recording, owner->tid)->samples, 10);
}

static void one_tid_is_used_twice(UNUSED void **state)
{
	struct recording *recording;
	struct mark_owner *owners;
	long plain = 0, numbered = 0;

	run_ok("unshare --pid --fork --mount-proc hytrace " MARKS " -- life reuse");
	recording = recording_read_finished();
	owners = assert_marks(RECORDING, 1, 2, 10);
	assert_int_equal(owners[0].tid, owners[1].tid);
	recording_for_each(thread, recording) {
		if (thread->tid != owners[0].tid)
			continue;
		assert_int_equal(thread->samples, 10);
		plain += !strcmp(thread->file, test_format("data.%ld", thread->tid));
		numbered += !strcmp(thread->file, test_format("data.%ld.1", thread->tid));
	}
	/* Whichever is written first gets the plain name. */
	assert_int_equal(plain, 1);
	assert_int_equal(numbered, 1);
}

static void hytrace_does_not_trace_itself(UNUSED void **state)
{
	struct process *shell = process_start("sh");
	struct recording *recording;

	process_send(shell, "hytrace " MARKS ",cpu-clock -f -p $$ &\n");
	recorder_await(shell);
	process_send(shell, "swarm -m 10; kill $!; wait $!\n");
	recorder_wait(shell);
	recording = recording_read_finished();
	assert_marks(RECORDING, 0, 0, 10);
	assert_int_equal(recording_named(recording, "sh")->tid, process_pid(shell));
	assert_int_equal(recording_count_named(recording, "swarm"), 2);
	assert_int_equal(recording->thread_count, 3);
	assert_lacks(perf_script(RECORDING, "-F comm --show-task-events"), "hytrace");
}

static void io_uring_workers_are_traced(UNUSED void **state)
{
	struct outcome outcome = run("hytrace -- uring_reads");
	struct recording *recording;
	long workers = 0;

	if (outcome.status == 77)
		test_skip_without("io_uring");
	assert_int_equal(outcome.status, 0);
	recording = recording_read_finished();
	for (char *tid = strtok(outcome.out, "\n"); tid; tid = strtok(NULL, "\n")) {
		const struct recorded_thread *thread = recording_thread(recording, atol(tid));

		if (thread->tid != thread->pid) {
			assert_contains(thread->comm, "iou-wrk");
			workers++;
		}
	}
	assert_true(workers > 0);
	assert_in_range(perf_script_count(RECORDING, "-F comm", "iou-wrk"), 2 * ENOUGH_SAMPLES,
			1000);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(workers_that_spin_before_attach),
		TEST(threads_that_are_gone_before_their_ring_opens),
		TEST(every_way_to_fork_is_followed),
		TEST(main_exits_after_attach),
		TEST(main_exits_before_attach),
		TEST(third_thread_execs_on_its_ring),
		TEST(third_thread_execs_on_the_bridge),
		TEST(tracing_goes_on_after_a_setuid_exec),
		TEST(a_thread_makes_ten_marks_and_exits),
		TEST(one_tid_is_used_twice),
		TEST(hytrace_does_not_trace_itself),
		TEST(io_uring_workers_are_traced),
	};

	return RUN_TESTS(tests, argc, argv);
}
