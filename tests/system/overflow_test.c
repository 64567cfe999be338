// SPDX-License-Identifier: GPL-2.0-or-later
/* Each kind of buffer overflows while the recorder is stopped, and is named with its remedy. */
#include <signal.h>

#include "support/puppet.h"

#define ONE_PAGE "--rings always -m 1 "

static void assert_remedy(struct process *recorder, const char *remedy)
{
	assert_contains(recorder_wait(recorder).err, test_format("hint: %s", remedy));
	assert_contains(run_ok("hytrace info"), remedy);
	assert_contains(run_ok("hytrace report"), remedy);
}

static struct process *start_frozen(const struct puppet *puppet, const char *flags)
{
	struct process *recorder = recorder_start("--threads=1 %s -p %d", flags, puppet->pid);

	if (!strstr(flags, "never"))
		recorder_await_rings(recorder, PUPPET_THREADS);
	recorder_freeze(recorder);
	return recorder;
}

static void exit_and_thaw(const struct puppet *puppet, const struct process *recorder)
{
	process_wait(puppet->process);
	assert_int_equal(kill(process_pid(recorder), SIGCONT), 0);
}

static void ticks_that_a_ring_refuses_go_by_the_bridge(UNUSED void **state)
{
	struct puppet puppet = puppet_start();
	struct process *recorder = start_frozen(&puppet, ONE_PAGE);
	const struct recorded_thread *thread;

	puppet_do(&puppet, "burn 300000");
	exit_and_thaw(&puppet, recorder);
	recorder_wait(recorder);
	thread = recording_thread(recording_read_finished(), puppet.pid);
	assert_int_equal(thread->lost, 0);
	assert_in_range(thread->bridged, 200, thread->samples - 1);
}

static void a_ringbuf_loses_hits(UNUSED void **state)
{
	struct puppet puppet = puppet_start();
	struct process *recorder = start_frozen(&puppet, MARKS " --rings never");

	puppet_do(&puppet, "marks 0 0 250000");
	exit_and_thaw(&puppet, recorder);
	assert_remedy(recorder, "BPF's ringbufs overflowed: record with more readers");
}

static void ticks_that_the_bridge_has_are_not_lost(UNUSED void **state)
{
	struct puppet puppet = puppet_start();
	struct process *recorder = start_frozen(&puppet, MARKS ",cpu-clock --rings always -m 64K");

	puppet_do(&puppet, "marks 0 0 5000");
	puppet_do(&puppet, "burn 100000");
	assert_int_equal(kill(process_pid(recorder), SIGCONT), 0);
	assert_int_equal(puppet_finish(&puppet, recorder)->lost, 0);
}

/* No record follows the loss, so the kernel writes no LOST record of its own. */
static void the_track_loses_its_last_records(UNUSED void **state)
{
	struct process *swarm = workload_start("taskset -c 0 swarm -w -n 12000 -j 16");
	struct process *recorder = recorder_start(MARKS " -p %d", process_pid(swarm));
	struct recording *recording;

	recorder_freeze(recorder);
	process_send(swarm, "\n");
	process_wait(swarm);
	assert_int_equal(kill(process_pid(recorder), SIGCONT), 0);
	assert_contains(recorder_wait(recorder).err, "hint: record with -m 4M");
	recording = recording_read_finished();
	/* A ring of 1 MiB holds at most 16,384 of the 24,000 records of births and exits. */
	assert_true(recording->lost_track >= 24000 - 16384);
	assert_int_equal(
		atol(run_ok("perf script -i " RECORDING " --show-lost-events 2>/dev/null | "
			    "awk '/PERF_RECORD_LOST lost/ { n += $NF } END { print n }'")),
		recording->lost_track);
	assert_lacks(run_ok("hytrace script --json"), "\"lost\"");
	assert_contains(run_ok("hytrace report --json"), "\"lost\":0");
	/* They do not stand in for samples whose loss only the manifest knows of. */
	run_ok("sed -i -E 's/(\"lost_unplaced\": *)0/\\17/' " RECORDING "/hytrace/manifest.json && "
	       "hytrace export --format perf -o merged");
	assert_contains(run_ok("hytrace report --json merged"), "\"lost\":7");
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(ticks_that_a_ring_refuses_go_by_the_bridge),
		TEST(a_ringbuf_loses_hits),
		TEST(ticks_that_the_bridge_has_are_not_lost),
		TEST(the_track_loses_its_last_records),
	};

	return RUN_TESTS(tests, argc, argv);
}
