// SPDX-License-Identifier: GPL-2.0-or-later
/* Which threads have a ring, how large it is, and the hand-over in both directions. */
#include <limits.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "support/puppet.h"

static long ring_bytes(const struct process *recorder)
{
	char *maps = test_read_file(test_format("/proc/%d/maps", process_pid(recorder)));
	long bytes = 0;

	for (char *line, *end; (line = strsep(&maps, "\n"));) {
		unsigned long start = strtoul(line, &end, 16);

		if (strstr(line, "[perf_event]"))
			bytes += strtoul(end + 1, NULL, 16) - start;
	}
	return bytes;
}

static void eight_new_threads_get_eight_rings_and_eight_files(UNUSED void **state)
{
	struct process *swarm = workload_start("swarm -w -h -n 8 -m 100");
	struct process *recorder = recorder_start(MARKS " -p %d", process_pid(swarm));
	struct recording *recording;
	struct mark_owner *owners;

	recorder_await_rings(recorder, 1);
	process_send(swarm, "\n");
	process_expect(swarm, "held");
	recorder_await_rings(recorder, 1 + 8);
	process_send(swarm, "\n");
	process_expect(swarm, "done");
	recorder_await_rings(recorder, 1);
	recorder_stop(recorder);
	recording = recording_read_finished();
	owners = assert_marks(RECORDING, 0, 7, 100);
	assert_string_equal(run_ok("ls " RECORDING " | grep -c '^data\\.[0-9]'"), "8\n");
	for (long i = 0; i < 8; i++) {
		const struct recorded_thread *thread = recording_thread(recording, owners[i].tid);

		assert_string_equal(thread->file, test_format("data.%ld", thread->tid));
		assert_in_range(thread->bridged, 0, 99);
		run_ok("rm -rf alone && mkdir alone && cd " RECORDING
		       " && ln data data.track %s ../alone",
		       thread->file);
		assert_marks("alone", i, i, 100);
	}
}

static void never_means_no_ring(UNUSED void **state)
{
	struct puppet puppet = puppet_start();
	struct process *recorder = recorder_start(MARKS " --rings never -p %d", puppet.pid);

	puppet_do(&puppet, "burn 50000");
	puppet_do(&puppet, "marks 0 0 1000");
	assert_int_equal(recorder_rings(recorder), sysconf(_SC_NPROCESSORS_ONLN));
	assert_int_equal(puppet_finish(&puppet, recorder)->bridged, 1000);
}

static long bytes_with(const struct puppet *puppet, const char *flags, long rings)
{
	struct process *recorder = recorder_start("%s -p %d", flags, puppet->pid);
	long bytes;

	recorder_await_rings(recorder, rings);
	bytes = ring_bytes(recorder);
	recorder_stop(recorder);
	return bytes;
}

/* Each mapping also has a page for the ring's header. */
static void ring_size_is_in_pages_or_bytes(UNUSED void **state)
{
	struct puppet puppet = puppet_start();
	long track = bytes_with(&puppet, "--rings never", 0), page = getpagesize();

	assert_int_equal(bytes_with(&puppet, "-m 3", PUPPET_THREADS) - track,
			 PUPPET_THREADS * (4 + 1) * page);
	assert_int_equal(bytes_with(&puppet, "-m 1M", PUPPET_THREADS) - track,
			 PUPPET_THREADS * (MIB + page));
}

static void a_ring_grows_under_pressure_and_shrinks_at_rest(UNUSED void **state)
{
	struct puppet puppet = puppet_start();
	struct process *recorder = recorder_start(MARKS " -p %d", puppet.pid);
	long at_rest, made = 0;

	recorder_await_rings(recorder, PUPPET_THREADS);
	at_rest = ring_bytes(recorder);
	for (; ring_bytes(recorder) <= at_rest; made += 5000) {
		assert_true(made < 5000000);
		puppet_do(&puppet, "marks 0 %ld 5000", made);
		recorder_await_rings(recorder, PUPPET_THREADS);
	}
	puppet_do(&puppet, "marks 0 %ld 5000", made);
	WAIT_UNTIL(ring_bytes(recorder) == at_rest);
	puppet_do(&puppet, "marks 0 %ld 10", made + 5000);
	assert_int_equal(puppet_finish(&puppet, recorder)->lost, 0);
	assert_marks(RECORDING, 0, 0, made + 5010);
}

static void a_tiny_ring_spills_to_the_bridge(UNUSED void **state)
{
	struct puppet puppet = puppet_start();
	struct process *recorder = recorder_start(MARKS " -m 1 -p %d", puppet.pid);
	struct recording *recording;

	for (long burst = 0; burst < 10; burst++) {
		recorder_await_rings(recorder, PUPPET_THREADS);
		puppet_do(&puppet, "marks 0 %ld 5000", burst * 5000);
	}
	recording = puppet_finish(&puppet, recorder);
	assert_int_equal(recording->lost, 0);
	assert_in_range(recording->bridged, 1, 50000 - 1);
	assert_marks(RECORDING, 0, 0, 50000);
}

static void threads_that_switch_often_go_to_the_bridge_and_back(UNUSED void **state)
{
	struct process *rally = workload_start("rally");
	struct process *recorder =
		recorder_start(MARKS ",cpu-clock -m 4M -p %d", process_pid(rally));
	struct recording *recording;
	struct mark_owner *owners;
	long made;

	recorder_await_rings(recorder, 3);
	process_send(rally, "\n");
	recorder_await_rings(recorder, 1);
	process_send(rally, "\n");
	recorder_await_rings(recorder, 3);
	process_send(rally, "\n");
	made = atol(process_expect(rally, "made"));
	recorder_wait(recorder);
	recording = recording_read_finished();
	assert_int_equal(recording->lost, 0);
	owners = assert_marks(RECORDING, 0, 1, made);
	for (int i = 0; i < 2; i++) {
		const struct recorded_thread *player = recording_thread(recording, owners[i].tid);

		assert_in_range(player->bridged, 1, player->samples - 1);
	}
}

static void a_flood_keeps_its_ring(UNUSED void **state)
{
	struct puppet puppet = puppet_start();
	struct process *recorder = recorder_start(MARKS " -p %d", puppet.pid);
	struct recording *recording;
	long made = 0;

	/* Each burst fits half of the largest ring, so the reader's speed does not matter. */
	for (; made < 400000; made += 10000) {
		recorder_await_rings(recorder, PUPPET_THREADS);
		puppet_do(&puppet, "marks 0 %ld 10000", made);
	}
	recording = puppet_finish(&puppet, recorder);
	assert_int_equal(recording->lost, 0);
	assert_in_range(recording->bridged, 0, made / 2);
	assert_marks(RECORDING, 0, 0, made);
}

static void a_million_marks_pass_through_one_page(UNUSED void **state)
{
	struct puppet puppet = puppet_start();
	struct process *recorder = recorder_start(MARKS " -m 1 -p %d", puppet.pid);
	long marks = scaled(1000000), burst = MIN(marks, 100000);
	struct recording *recording;

	recorder_await_rings(recorder, PUPPET_THREADS);
	/* The reader keeps up: each burst is on disk before the next. */
	for (long made = 0; made < marks; made += burst) {
		puppet_do(&puppet, "marks 0 %ld %ld", made, burst);
		WAIT_UNTIL(recording_read(RECORDING)->samples == made + burst);
	}
	recording = puppet_finish(&puppet, recorder);
	assert_int_equal(recording->lost, 0);
	assert_in_range(recording->bridged, 1, marks - 1);
	assert_marks(RECORDING, 0, 0, marks);
}

static struct recording *record_on_rings(const char *flags, const char *command)
{
	struct puppet puppet = puppet_start();
	struct process *recorder = recorder_start("%s -p %d", flags, puppet.pid);

	recorder_await_rings(recorder, PUPPET_THREADS);
	puppet_do(&puppet, "%s", command);
	recorder_stop(recorder);
	return recording_read_finished();
}

static void every_kind_of_event_comes_by_the_ring(UNUSED void **state)
{
	const struct {
		const char *flags, *command;
		long least, most;
	} cases[] = {
		{ "-F 199", "burn 100000", 5, LONG_MAX },
		{ MARKS " -c 10", "marks 0 0 500", 49, 50 },
		{ MARKS " --filter 'comm ~ \"pup*\"'", "marks 0 0 50", 50, 50 },
		{ "-e 'syscalls:sys_enter_l*,syscalls:sys_exit_l*'", "marks 0 0 25", 50, 50 },
		{ "-e context-switches", "threads 0 1", 1, 50 },
		{ test_format("-e uprobe:%s:puppet_marks", test_built("tests/workloads/puppet")),
		  "marks 0 0 1", 1, 1 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const struct recording *recording =
			record_on_rings(cases[i].flags, cases[i].command);
		const struct recorded_thread *leader =
			recording_thread(recording, recording->threads[0].pid);

		assert_in_range(leader->samples, cases[i].least, cases[i].most);
		assert_int_equal(leader->bridged, 0);
	}
}

/* The wait that it was in at attach has no stack of its own making. */
static void the_stacks_of_waits_come_by_the_ring(UNUSED void **state)
{
	struct puppet puppet = puppet_start();
	struct process *recorder = recorder_start(MARKS " --off-cpu-min 0 -p %d", puppet.pid);
	const struct recorded_thread *leader;

	recorder_await_rings(recorder, PUPPET_THREADS);
	for (int i = 0; i < 10; i++) {
		puppet_do(&puppet, "marks 0 0 0");
		WAIT_UNTIL(
			strstr(test_read_file(test_format("/proc/%d/stat", puppet.pid)), ") S "));
	}
	recorder_stop(recorder);
	leader = recording_thread(recording_read_finished(), puppet.pid);
	assert_true(leader->samples - leader->bridged >= 10);
	assert_contains(run_ok("hytrace export --format folded -e offcpu-time"), "pipe_read");
}

static void a_passing_lack_of_descriptors_does_not_end_rings(UNUSED void **state)
{
	struct process *swarm = workload_start("swarm -w -h -n 4 -m 10");
	struct process *recorder = recorder_start(
		"-e syscalls:sys_enter_reboot --bundle none -p %d", process_pid(swarm));
	struct rlimit usual, none;

	recorder_await_rings(recorder, 1);
	assert_int_equal(prlimit(process_pid(recorder), RLIMIT_NOFILE, NULL, &usual), 0);
	none = (struct rlimit){ .rlim_max = usual.rlim_max };
	assert_int_equal(prlimit(process_pid(recorder), RLIMIT_NOFILE, &none, NULL), 0);
	process_send(swarm, "\n");
	process_expect(recorder, "rings have used up the descriptors");
	assert_int_equal(prlimit(process_pid(recorder), RLIMIT_NOFILE, &usual, NULL), 0);
	recorder_await_rings(recorder, 1 + 4);
	recorder_stop(recorder);
}

/* An open can wait for as long as the target likes, as it does during an exec. */
static void a_stuck_open_stalls_no_drain(UNUSED void **state)
{
	struct puppet puppet = puppet_start();
	struct process *recorder =
		recorder_start(MARKS " --threads=1 --rings always -p %d", puppet.pid);
	pid_t opener;

	recorder_await_rings(recorder, PUPPET_THREADS);
	opener = recorder_freeze_thread(recorder, "hytrace-o0", "futex");
	puppet_do(&puppet, "threads 0 20");
	WAIT_UNTIL(recording_read(RECORDING)->samples == 200);
	recorder_thaw_thread(opener);
	puppet_finish(&puppet, recorder);
	assert_marks(RECORDING, 0, 19, 10);
}

/* A child process allocates it, so that the recorder's address space is not locked meanwhile. */
static void a_huge_ring_works_and_leaves_no_child(UNUSED void **state)
{
	struct puppet puppet = puppet_start();
	struct process *recorder = recorder_start(MARKS " -m 64M -p %d", puppet.pid);

	recorder_await_rings(recorder, PUPPET_THREADS);
	WAIT_UNTIL(!*run_ok("cat /proc/%d/task/*/children", process_pid(recorder)));
	assert_true(ring_bytes(recorder) > PUPPET_THREADS * 64 * (long)MIB);
	recorder_freeze(recorder);
	puppet_do(&puppet, "marks 0 0 %ld", scaled(400000));
	assert_int_equal(kill(process_pid(recorder), SIGCONT), 0);
	assert_int_equal(puppet_finish(&puppet, recorder)->bridged, 0);
	assert_marks(RECORDING, 0, 0, scaled(400000));
}

static void in_churn_only_steady_threads_get_timers(UNUSED void **state)
{
	struct recording *recording = record(
		"-- sh -c 'swarm -n 20; swarm -n 10 -c 40000; swarm -n 20; known_stack 1 1500'");
	long on_rings = 0;

	recording_for_each(thread, recording)
		on_rings += thread->pid != thread->tid && thread->bridged < thread->samples;
	assert_in_range(on_rings, 1, 5);
}

static void marks_around_an_exec_appear_once(UNUSED void **state)
{
	struct puppet puppet = puppet_start();
	struct process *recorder = recorder_start(MARKS " -p %d", puppet.pid);

	for (long round = 0; round < 10; round++) {
		if (round % 2)
			recorder_await_rings(recorder, PUPPET_THREADS);
		puppet_do(&puppet, "marks 0 %ld 100", round * 100);
		puppet_exec(&puppet, test_built("tests/workloads/puppet"));
	}
	assert_int_equal(puppet_finish(&puppet, recorder)->lost, 0);
	assert_marks(RECORDING, 0, 0, 1000);
}

/* The recorder stops looking at a ring that has been empty for a second. */
static void a_late_mark_reaches_its_file_while_recording_goes_on(UNUSED void **state)
{
	struct puppet puppet = puppet_start();
	struct process *recorder = recorder_start(MARKS " --thread-stats -p %d", puppet.pid);

	process_expect(recorder, "reader 0:");
	process_expect(recorder, "reader 0:");
	puppet_do(&puppet, "@marks 0 0 1");
	WAIT_UNTIL(!run("test -s " RECORDING "/data.%d", puppet.helper_tid).status);
	assert_false(recording_read(RECORDING)->finished);
	assert_marks(RECORDING, 0, 0, 1);
	assert_int_equal(puppet_finish(&puppet, recorder)->bridged, 0);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(eight_new_threads_get_eight_rings_and_eight_files),
		TEST(never_means_no_ring),
		TEST(ring_size_is_in_pages_or_bytes),
		TEST(a_ring_grows_under_pressure_and_shrinks_at_rest),
		TEST(a_tiny_ring_spills_to_the_bridge),
		TEST(threads_that_switch_often_go_to_the_bridge_and_back),
		TEST(a_flood_keeps_its_ring),
		TEST(a_million_marks_pass_through_one_page),
		TEST(every_kind_of_event_comes_by_the_ring),
		TEST(the_stacks_of_waits_come_by_the_ring),
		TEST(a_passing_lack_of_descriptors_does_not_end_rings),
		TEST(a_stuck_open_stalls_no_drain),
		TEST(a_huge_ring_works_and_leaves_no_child),
		TEST(in_churn_only_steady_threads_get_timers),
		TEST(marks_around_an_exec_appear_once),
		TEST(a_late_mark_reaches_its_file_while_recording_goes_on),
	};

	return RUN_TESTS(tests, argc, argv);
}
