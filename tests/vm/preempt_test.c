// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * With full preemption a thread can lose its CPU half-way through a hit, and the recorder half-way
 * through entering a ring in its map. Marks still add up.
 */
#include "support/guest.h"

#define CROWD 100
#define WITHOUT_SYS_NICE "setpriv --inh-caps=-sys_nice --bounding-set=-sys_nice "
#define WITHOUT_PRIORITY "prlimit --rtprio=0 " WITHOUT_SYS_NICE
#define BRIDGE_NOTE "rings need a real-time priority"

static void set_preemption(const char *model)
{
	assert_contains(run_ok("unshare -m sh -ec 'mount -t debugfs debugfs /sys/kernel/debug; "
			       "cd /sys/kernel/debug/sched; echo %s >preempt; cat preempt'",
			       model),
			test_format("(%s)", model));
}

static int restore_preemption(void **state)
{
	set_preemption("voluntary");
	return guest_teardown(state);
}

/* Four threads compete for one CPU. */
static void check_crowd(const char *flags)
{
	long marks = scaled(100000);
	struct recording *recording;

	set_preemption("full");
	recording = record(MARKS ",cpu-clock,sched:sched_switch %s -- "
				 "taskset -c 1 swarm -n 4 -j 4 -m %ld",
			   flags, marks);
	assert_int_equal(recording->lost, 0);
	assert_marks(RECORDING, 0, 3, marks);
}

static void marks_add_up_by_the_bridge(UNUSED void **state)
{
	check_crowd("--rings never");
}

static void marks_add_up_as_small_rings_fill(UNUSED void **state)
{
	check_crowd("--rings always -m 4");
}

/*
 * The metronome takes the recorder's CPU at any moment that the kernel allows. Were that during a
 * map system call, its mark would be dropped, uncounted, for hytrace and for perf.
 */
static struct recording *record_beside_perf(const char *limits, int crowds, bool has_rings)
{
	struct process *metronome, *recorder, *perf;
	struct recording *recording;
	long marks;

	set_preemption("full");
	metronome = workload_start("taskset -c 1 metronome %d", CROWD);
	perf = workload_start("unshare -m perf record -o perf.data -q -N --no-bpf-event " MARKS
			      " -C 1 -- sh -c 'echo ready; cat'");
	recorder = recorder_await(process_start("%s taskset -c 1 hytrace --rings always " MARKS
						" -p %d",
						limits, process_pid(metronome)));
	for (int turn = 0; turn < 2 * crowds; turn++) {
		bool comes = turn % 2 == 0;

		process_send(metronome, "\n");
		process_expect(metronome, comes ? "came" : "went");
		recorder_await_rings(recorder, has_rings ? 2 + comes * CROWD : 0);
	}
	marks = atol(strstr(process_wait(metronome).out, "marks ") + strlen("marks "));
	recorder_wait(recorder);
	assert_int_equal(process_wait(perf).status, 0);
	recording = recording_read_finished();
	print_message("of %ld marks, hytrace has %ld and perf %ld\n", marks, recording->samples,
		      perf_script_count("perf.data", "-F trace:trace", "fd: 0xffffffff"));
	assert_true(marks > 0);
	assert_int_equal(recording->lost, 0);
	assert_marks(RECORDING, 0, 0, marks);
	assert_marks("perf.data", 0, 0, marks);
	return recording;
}

static void check_rings_come_and_go(const char *limits, int crowds)
{
	struct recording *recording = record_beside_perf(limits, crowds, true);

	assert_true(recording->bridged < recording->samples);
	assert_lacks(recording->notes, BRIDGE_NOTE);
}

static void rings_come_and_go_and_no_tracer_loses_a_hit(UNUSED void **state)
{
	check_rings_come_and_go("", 3);
}

static void a_limit_serves_as_well_as_the_capability(UNUSED void **state)
{
	check_rings_come_and_go("prlimit --rtprio=99 " WITHOUT_SYS_NICE, 1);
}

static void without_the_priority_all_stay_on_the_bridge(UNUSED void **state)
{
	struct recording *recording = record_beside_perf(WITHOUT_PRIORITY, 3, false);

	assert_int_equal(recording->bridged, recording->samples);
	assert_contains(recording->notes, BRIDGE_NOTE);
}

static void doctor_tells_of_the_priority(UNUSED void **state)
{
	char *lack = run_ok(WITHOUT_PRIORITY "hytrace doctor | grep -A1 '^limited  *priority'");

	assert_contains(lack, BRIDGE_NOTE);
	assert_contains(lack, "remedy: add CAP_SYS_NICE");
	run_ok("hytrace doctor | grep '^ok  *priority'");
}

#define PREEMPT_TEST(function) \
	cmocka_unit_test_setup_teardown(function, guest_setup, restore_preemption)

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		PREEMPT_TEST(marks_add_up_by_the_bridge),
		PREEMPT_TEST(marks_add_up_as_small_rings_fill),
		PREEMPT_TEST(rings_come_and_go_and_no_tracer_loses_a_hit),
		PREEMPT_TEST(a_limit_serves_as_well_as_the_capability),
		PREEMPT_TEST(without_the_priority_all_stay_on_the_bridge),
		GUEST_TEST(doctor_tells_of_the_priority),
	};

	return RUN_TESTS(tests, argc, argv);
}
