// SPDX-License-Identifier: GPL-2.0-or-later
/* No gap: every hit of every task is recorded exactly once, however briefly the task lives. */
#include "support/recording.h"
#include "support/stall.h"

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

/* A loss is dated when there is room again, so its cause lies in the time just before. */
#define LOOK_BACK_NS 200000000
/* Even on a fast machine, a thread lives several times as long as it waits for its ring. */
#ifdef __SANITIZE_THREAD__ /* the reader is much slower, and loses marks without a stall */
#define FLOOD 1000000
#define MOST_FLOODS 1
#else
#define FLOOD 200000
#define MOST_FLOODS 3
#endif

static bool stalls_explain_each_loss(const struct stalls *stalls)
{
	char *times = run_ok("hytrace script --json | "
			     "sed -n 's/^{\"type\":\"lost\",\"time_ns\":\\([0-9]*\\).*/\\1/p'");
	bool is_explained = *times;

	for (long time_ns; is_explained && (time_ns = strtol(times, &times, 10));) {
		long stall_ns = stalls_between(stalls, time_ns - LOOK_BACK_NS, time_ns);

		print_message("loss at %.3f s: a CPU had stood still for %ld of the last %d ms\n",
			      time_ns / 1e9, stall_ns / 1000000, LOOK_BACK_NS / 1000000);
		is_explained = stall_ns >= LONG_STALL_NS;
	}
	return is_explained;
}

static struct recording *record_flood(long threads)
{
	for (int floods = 1;; floods++) {
		struct stalls *stalls = stalls_watch();
		struct recording *recording =
			record(MARKS " -- swarm -n %ld -j 2 -m %d", threads, FLOOD);

		stalls_stop(stalls);
		assert_int_equal(recording->samples + recording->lost, threads * FLOOD);
		if (!recording->lost || floods == MOST_FLOODS || !stalls_explain_each_loss(stalls))
			return recording;
		/* The stall excuses the loss, and nothing else. */
		check_marks(RECORDING, (struct marks){ 0, threads - 1, FLOOD, true });
		print_message("%ld marks were lost to the machine; once more\n", recording->lost);
	}
}

static void busy_threads_cross_to_their_rings(UNUSED void **state)
{
	long threads = scaled(30), crossed = 0;
	struct recording *recording = record_flood(threads);

#ifndef __SANITIZE_THREAD__ /* which makes a reader many times slower than the flood */
	assert_int_equal(recording->lost, 0);
#endif
	check_marks(RECORDING, (struct marks){ 0, threads - 1, FLOOD, recording->lost });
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
