// SPDX-License-Identifier: GPL-2.0-or-later
/* Machines that are set up in other ways, and other tracers on them. */
#include "support/guest.h"

#define MAX_SAMPLE_RATE "/proc/sys/kernel/perf_event_max_sample_rate"

static void output_on_a_9p_share(UNUSED void **state)
{
	const char *path = "/share/recording";

	/* The second has to move the first away. */
	for (long threads = 3; threads <= 4; threads++)
		run_ok("hytrace " MARKS " -o %s -- swarm -n %ld -j 2 -m 100", path, threads);
	assert_true(recording_read(path)->finished);
	assert_marks(path, 0, 3, 100);
	assert_int_equal(recording_read("/share/recording.old")->samples, 300);
	assert_int_equal(count_lines_with(run_ok("hytrace script %s", path), "lseek"), 400);
}

static void lowered_sample_rate_is_used_and_told(UNUSED void **state)
{
	struct outcome recorder;
	long samples;

	guest_set(MAX_SAMPLE_RATE, 500);
	recorder = run("hytrace -F 4000 --call-graph none -- swarm -c 200000");
	assert_int_equal(recorder.status, 0);
	assert_contains(recorder.err, "sampling at 500 Hz, not 4000");
	samples = recording_read_finished()->samples;
	assert_true(samples > 0);
	assert_int_equal(perf_script_count(RECORDING, "-F period", " 2000000 "), samples);
}

static void check_throttling(const char *mode, long rings)
{
	struct puppet puppet = puppet_start();
	struct process *recorder = recorder_start("-F 2000 --rings %s -p %d", mode, puppet.pid);

	recorder_await_rings(recorder, rings);
	guest_set(MAX_SAMPLE_RATE, 250);
	guest_burn(&puppet);
	assert_contains(recorder_stop(recorder).err, "throttled sampling to about 250 Hz");
	assert_contains(recording_read_finished()->notes, "throttled");
}

static void throttled_ring_is_told(UNUSED void **state)
{
	check_throttling("always", PUPPET_THREADS);
}

static void throttled_bridge_is_told(UNUSED void **state)
{
	check_throttling("never", 0);
}

/* A BPF program on a tracepoint can drop the hit for all, and a sampler's maps are easily upset. */
static void perf_keeps_its_hits_and_names(UNUSED void **state)
{
	struct puppet ours = puppet_start(), outsider = puppet_start();
	struct process *recorder = recorder_start(MARKS ",cpu-clock -p %d", ours.pid);
	struct process *perf =
		workload_start("unshare -m perf record -o perf.data -q -N --no-bpf-event " MARKS
			       " -e cpu-clock/freq=999/ -p %d -- sh -c 'echo ready; cat'",
			       outsider.pid);

	/* The maps of this program are in no /proc file that perf has read. */
	run_ok("cp %s late", test_built("tests/workloads/puppet"));
	puppet_exec(&outsider, "./late");
	guest_burn(&outsider);
	puppet_do(&outsider, "marks 1 0 100");
	puppet_do(&ours, "marks 0 0 100");
	assert_int_equal(process_wait(perf).status, 0);
	assert_int_equal(puppet_finish(&ours, recorder)->thread_count, PUPPET_THREADS);
	assert_marks(RECORDING, 0, 0, 100);
	assert_marks("perf.data", 1, 1, 100);
	assert_true(perf_script_count("perf.data", "-F ip,sym", "puppet_burn") >= 10);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		GUEST_TEST(output_on_a_9p_share),
		GUEST_TEST(lowered_sample_rate_is_used_and_told),
		GUEST_TEST(throttled_ring_is_told),
		GUEST_TEST(throttled_bridge_is_told),
		GUEST_TEST(perf_keeps_its_hits_and_names),
	};

	return RUN_TESTS(tests, argc, argv);
}
