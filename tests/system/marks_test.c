// SPDX-License-Identifier: GPL-2.0-or-later
/* No gap: every hit of every task is recorded exactly once, however briefly the task lives. */
#include "support/recording.h"

static struct recording *check_swarm(const char *mode, const char *kind, long tasks)
{
	struct process *swarm = workload_start("swarm -w %s -n %ld -j 4 -m 20", kind, tasks);
	struct process *recorder =
		recorder_start(MARKS " --rings %s -f -p %d", mode, process_pid(swarm));
	struct recording *recording;

	assert_int_equal(process_wait(swarm).status, 0);
	recorder_wait(recorder);
	recording = recording_read_finished();
	assert_int_equal(recording->thread_count, tasks + 1);
	assert_int_equal(recording->samples, tasks * 20);
	assert_int_equal(recording->lost, 0);
	assert_marks(RECORDING, 0, tasks - 1, 20);
	return recording;
}

static void brief_threads_auto(UNUSED void **state)
{
	check_swarm("auto", "", scaled(10000));
}

static void brief_threads_always(UNUSED void **state)
{
	check_swarm("always", "", scaled(10000));
}

static void brief_threads_never(UNUSED void **state)
{
	struct recording *recording = check_swarm("never", "", scaled(10000));

	assert_int_equal(recording->bridged, recording->samples);
}

static void brief_processes_auto(UNUSED void **state)
{
	check_swarm("auto", "-p", scaled(3000));
}

static void brief_processes_always(UNUSED void **state)
{
	check_swarm("always", "-p", scaled(3000));
}

static void brief_processes_never(UNUSED void **state)
{
	struct recording *recording = check_swarm("never", "-p", scaled(3000));

	assert_int_equal(recording->bridged, recording->samples);
}

/* A reader whose CPU is taken away for this long falls a whole ringbuf behind a flood. */
#define LONG_STALL_NS 80000000

/* Only a loss that the hypervisor can have caused earns a second run. */
static struct recording *record_flood(long threads)
{
	for (bool is_last = false;; is_last = true) {
		long before_ns = stolen_ns();
		struct recording *recording =
			record(MARKS " -- swarm -n %ld -j 2 -m 60000", threads);
		long stall_ns = stolen_ns() - before_ns;

		assert_int_equal(recording->samples + recording->lost, threads * 60000);
		if (is_last || !recording->lost || stall_ns < LONG_STALL_NS)
			return recording;
		print_message("%ld marks lost while %ld ms were stolen\n", recording->lost,
			      stall_ns / 1000000);
	}
}

static void busy_threads_cross_to_their_rings(UNUSED void **state)
{
	long threads = scaled(100), crossed = 0;
	struct recording *recording = record_flood(threads);

#ifndef __SANITIZE_THREAD__ /* which makes a reader many times slower than the flood */
	assert_int_equal(recording->lost, 0);
#endif
	check_marks(RECORDING, (struct marks){ 0, threads - 1, 60000, recording->lost });
	recording_for_each(thread, recording)
		crossed += thread->bridged && thread->bridged < thread->samples;
	print_message("%ld of %ld threads crossed; %ld of %ld marks by the bridge\n", crossed,
		      threads, recording->bridged, recording->samples);
	assert_true(crossed);
#ifndef __SANITIZE_THREAD__
	/* One stall of the readers can outlast the two threads that run at the time. */
	assert_in_range(threads - crossed, 0, MAX(threads / 10, 2));
	assert_in_range(recording->bridged, 1, recording->samples / 2);
#endif
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(brief_threads_auto),
		TEST(brief_threads_always),
		TEST(brief_threads_never),
		TEST(brief_processes_auto),
		TEST(brief_processes_always),
		TEST(brief_processes_never),
		TEST(busy_threads_cross_to_their_rings),
	};

	return RUN_TESTS(tests, argc, argv);
}
