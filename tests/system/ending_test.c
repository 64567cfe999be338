// SPDX-License-Identifier: GPL-2.0-or-later
/* How a recording ends, and with what exit status. */
#include <signal.h>

#include "support/puppet.h"

static void check_signal(int signal)
{
	struct puppet puppet = puppet_start();
	struct process *recorder = recorder_await(
		process_start("env --default-signal hytrace " MARKS " -p %d", puppet.pid));
	struct recording *recording;

	puppet_do(&puppet, "marks 0 0 10");
	puppet_do(&puppet, "threads 1 1");
	kill(process_pid(recorder), signal);
	assert_contains(recorder_wait(recorder).err, "hytrace: 3 threads, 20 samples");
	recording = recording_read_finished();
	assert_marks(RECORDING, 0, 1, 10);
	assert_string_equal(recording_thread(recording, puppet.pid)->end, "running");
	puppet_do(&puppet, "burn 1");
}

static void sigint_stops_after_a_final_drain(UNUSED void **state)
{
	check_signal(SIGINT);
}

static void sigterm_stops_after_a_final_drain(UNUSED void **state)
{
	check_signal(SIGTERM);
}

static void sighup_stops_after_a_final_drain(UNUSED void **state)
{
	check_signal(SIGHUP);
}

static void duration_stops_and_leaves_the_target_alive(UNUSED void **state)
{
	struct puppet puppet = puppet_start();
	struct recording *recording = record("-d 300ms -p %d", puppet.pid);

	assert_true(recording->end_ns - recording->start_ns >= 300000000);
	assert_string_equal(recording_thread(recording, puppet.pid)->end, "running");
	puppet_do(&puppet, "burn 1");
}

/* What was recorded up to the stop has no hole, and the rest does not count as lost. */
static void a_stop_in_full_flow_loses_nothing(UNUSED void **state)
{
	struct puppet puppet = puppet_start();
	struct process *recorder = recorder_start(MARKS " -p %d", puppet.pid);
	struct recording *recording;

	puppet_do(&puppet, "marks 0 0 1000");
	process_send(puppet.process, "marks 0 1000 1000000000\n");
	recorder_stop(recorder);
	kill(puppet.pid, SIGKILL);
	recording = recording_read_finished();
	assert_int_equal(recording->lost, 0);
	assert_true(recording->samples >= 1000);
	assert_marks(RECORDING, 0, 0, recording->samples);
}

static void a_command_gives_its_exit_status(UNUSED void **state)
{
	assert_int_equal(run("hytrace -- sh -c 'exit 42'").status, 42);
	assert_int_equal(recording_named(recording_read_finished(), "sh")->exit_status, 42);
	assert_int_equal(run("hytrace -- sh -c 'kill -TERM $$'").status, 128 + SIGTERM);
	assert_int_equal(recording_named(recording_read_finished(), "sh")->signal, SIGTERM);
}

static void an_attached_target_does_not_give_its_exit_status(UNUSED void **state)
{
	struct puppet puppet = puppet_start();
	struct process *recorder = recorder_start("-p %d", puppet.pid);

	process_send(puppet.process, "exit 7\n");
	recorder_wait(recorder);
	assert_int_equal(recording_thread(recording_read_finished(), puppet.pid)->exit_status, 7);
}

static void a_command_keeps_its_streams_and_signals(UNUSED void **state)
{
	const char *probe = "grep -E '^Sig(Blk|Ign)' /proc/self/status";

	assert_string_equal(run_ok("echo hello | hytrace -- cat"), "hello\n");
	assert_string_equal(run_ok("hytrace -- %s", probe), run_ok("%s", probe));
	assert_string_equal(run_ok("hytrace -- ls /proc/self/fd"), run_ok("ls /proc/self/fd"));
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(sigint_stops_after_a_final_drain),
		TEST(sigterm_stops_after_a_final_drain),
		TEST(sighup_stops_after_a_final_drain),
		TEST(duration_stops_and_leaves_the_target_alive),
		TEST(a_stop_in_full_flow_loses_nothing),
		TEST(a_command_gives_its_exit_status),
		TEST(an_attached_target_does_not_give_its_exit_status),
		TEST(a_command_keeps_its_streams_and_signals),
	};

	return RUN_TESTS(tests, argc, argv);
}
