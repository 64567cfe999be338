// SPDX-License-Identifier: GPL-2.0-or-later
/* Running out of something changes how a thread is traced, not whether, and loss adds up. */
#include <signal.h>
#include <unistd.h>

#include "support/footprint.h"
#include "support/puppet.h"

#define BYTES_PER_TASK 16
#define SLACK_BYTES (256 * KIB)
/* A thread's first malloc() makes two. */
#define SLACK_MAPPINGS 4
/* Longer than it takes an idle recorder to give back its queues to the disk. */
#define SETTLING_US 1500000
/* Keeps malloc() from holding on to freed memory. */
#define THRIFTY "env MALLOC_TRIM_THRESHOLD_=65536 "

static void await_exits(long count)
{
	WAIT_UNTIL(atol(run_ok("hytrace info | grep -c ' exit 0 ' || true")) == count);
}

static bool is_flat(struct footprint first, struct footprint now, long tasks)
{
	return now.descriptors <= first.descriptors && now.rings <= first.rings &&
	       now.file_mappings <= first.file_mappings &&
	       (!MEMORY_IS_OURS ||
		(now.mappings <= first.mappings + SLACK_MAPPINGS &&
		 now.bytes <= first.bytes + (long)SLACK_BYTES + tasks * BYTES_PER_TASK));
}

static void assert_flat(const struct process *recorder, struct footprint first, long tasks)
{
	struct footprint now = footprint_of(recorder), told = { 0 };

	for (unsigned int looks = 0;; now = footprint_of(recorder)) {
		if (now.bytes != told.bytes || now.descriptors != told.descriptors)
			print_message("after %ld tasks: descriptors %+ld, mappings %+ld, "
				      "memory %+ld KiB\n",
				      tasks, now.descriptors - first.descriptors,
				      now.mappings - first.mappings,
				      (now.bytes - first.bytes) / 1024);
		told = now;
		if (is_flat(first, now, tasks))
			return;
		test_pause(looks++, "the recorder is as small as before", __FILE__, __LINE__);
	}
}

/* Tasks come in bursts of one size, each once the one before is on disk. */
struct churn {
	struct process *recorder, *target;
	void (*run_burst)(const struct churn *churn);
	long burst_size, tasks;
};

static void play_burst(struct churn *churn, bool is_frozen)
{
	if (is_frozen)
		recorder_freeze(churn->recorder);
	churn->run_burst(churn);
	assert_int_equal(kill(process_pid(churn->recorder), SIGCONT), 0);
	await_exits(churn->tasks += churn->burst_size);
}

/*
 * A stall enlarges buffers, but none can do more than one that lasts a whole burst. So that one
 * comes first, and whatever is added and kept after it is a leak.
 */
static void assert_no_leak(struct churn *churn, long bursts)
{
	struct footprint first;

	play_burst(churn, false);
	play_burst(churn, true);
	usleep(SETTLING_US);
	first = footprint_of(churn->recorder);
	for (long i = 0; i < bursts; i++)
		play_burst(churn, false);
	assert_flat(churn->recorder, first, bursts * churn->burst_size);
}

static void run_threads(const struct churn *churn)
{
	process_send(churn->target,
		     test_format("threads %ld %ld\n", churn->tasks, churn->burst_size));
	process_expect(churn->target, "ok");
}

static void threads_that_came_and_went_leave_nothing_behind(UNUSED void **state)
{
	struct puppet puppet = puppet_start();
	struct churn churn = {
		.recorder = recorder_await(process_start(
			THRIFTY "hytrace " MARKS " --threads=1 --rings always -p %d", puppet.pid)),
		.target = puppet.process,
		.run_burst = run_threads,
		.burst_size = 2500,
	};

	assert_no_leak(&churn, scaled(20));
	assert_int_equal(puppet_finish(&puppet, churn.recorder)->samples, churn.tasks * 10);
}

static void run_commands(const struct churn *churn)
{
	process_send(
		churn->target,
		test_format(
			"i=0; while [ $i -lt %ld ]; do life marks 0; i=$((i+1)); done; echo ran\n",
			churn->burst_size));
	process_expect(churn->target, "ran");
}

/* `make soak` sets $COMMANDS to 50,000. */
static void a_shell_runs_many_commands_under_256_descriptors(UNUSED void **state)
{
	struct churn churn = { .target = process_start("sh"), .run_burst = run_commands };
	struct recording *recording;

	run_commands(&churn);
	churn.burst_size = 250;
	churn.recorder = recorder_await(
		process_start(THRIFTY "prlimit --nofile=256:256 hytrace " MARKS
				      " --threads=1 --max-files 100 --rings always -f -p %d",
			      process_pid(churn.target)));
	assert_no_leak(&churn, scaled(atol(getenv("COMMANDS") ?: "4000") / churn.burst_size));
	recorder_stop(churn.recorder);
	recording = recording_read_finished();
	assert_int_equal(recording->lost, 0);
	assert_int_equal(perf_script_count(RECORDING, "-F trace:trace", "fd: 0xffffffff"),
			 churn.tasks * 10);
}

static struct process *hold_threads(const char *wrapper, long threads)
{
	return recorder_await(process_start(
		"%s hytrace " MARKS " --rings always -- "
		"sh -c 'echo limits $(ulimit -Sn) $(ulimit -Hn); exec swarm -h -n %ld -m 20'",
		wrapper, threads));
}

static struct recording *release_threads(struct process *recorder, long threads)
{
	struct recording *recording;

	recorder_wait(recorder);
	recording = recording_read_finished();
	assert_int_equal(recording->lost, 0);
	assert_marks(RECORDING, 0, threads - 1, 20);
	return recording;
}

static void a_soft_descriptor_limit_is_raised_for_hytrace_alone(UNUSED void **state)
{
	struct process *recorder = hold_threads("prlimit --nofile=1024:4096", 2000);

	assert_string_equal(process_expect(recorder, "limits "), "1024 4096");
	process_expect(recorder, "held");
	recorder_await_rings(recorder, 2001);
	assert_string_equal(release_threads(recorder, 2000)->notes, "");
}

static void a_hard_descriptor_limit_leaves_threads_on_the_bridge(UNUSED void **state)
{
	struct process *recorder = hold_threads("prlimit --nofile=1024:1024", 2000);

	assert_string_equal(process_expect(recorder, "limits "), "1024 1024");
	process_expect(recorder, "held");
	process_expect(recorder, "rings have used up the descriptors");
	assert_contains(release_threads(recorder, 2000)->notes, "descriptors (ulimit -n)");
}

/* There is room for the track, which any process on the machine can fill, and for few rings. */
static void little_locked_memory_leaves_threads_on_the_bridge(UNUSED void **state)
{
	struct process *recorder = hold_threads(
		"prlimit --memlock=1048576:1048576 setpriv --bounding-set=-ipc_lock --inh-caps=-ipc_lock",
		500);

	process_expect(recorder, "held");
	process_expect(recorder, "rings have used up the locked memory");
	release_threads(recorder, 500);
}

static struct recording *check_loss(struct process *recorder, long owners, long each)
{
	struct marks marks = { .last = owners - 1, .each = each, .may_be_lost = true };
	struct recording *recording;
	struct mark_owner *seen;
	long found = 0;

	assert_contains(recorder_wait(recorder).err, "samples were lost");
	recording = recording_read_finished();
	assert_true(recording->lost > 0);
	assert_int_equal(recording->samples + recording->lost, owners * each);
	seen = check_marks(RECORDING, marks);
	for (long i = 0; i < owners; i++)
		found += seen[i].found;
	assert_int_equal(found, recording->samples);
	return recording;
}

/* The sizes below are not scaled: they have to overflow the bridge. */
static void threads_born_while_the_recorder_is_stopped_are_repaired(UNUSED void **state)
{
	struct process *swarm = workload_start("swarm -w -h -n 40 -m 20000");
	struct process *recorder = recorder_start(MARKS " --threads=1 -p %d", process_pid(swarm));
	struct recording *recording;

	recorder_freeze(recorder);
	process_send(swarm, "\n");
	process_expect(swarm, "held");
	kill(process_pid(recorder), SIGCONT);
	WAIT_UNTIL(recording_read(RECORDING)->thread_count == 41);
	process_wait(swarm);
	recording = check_loss(recorder, 40, 20000);
	recording_for_each(thread, recording)
		assert_int_equal(thread->samples + thread->lost,
				 thread->tid == thread->pid ? 0 : 20000);
}

static void threads_that_end_while_the_recorder_is_stopped_are_counted(UNUSED void **state)
{
	struct process *swarm = workload_start("swarm -w -n 5000 -j 2 -m 100");
	struct process *recorder = recorder_start(MARKS " --threads=1 -p %d", process_pid(swarm));
	struct recording *recording;

	recorder_freeze(recorder);
	process_send(swarm, "\n");
	process_expect(swarm, "done");
	kill(process_pid(recorder), SIGCONT);
	process_wait(swarm);
	recording = check_loss(recorder, 5000, 100);
	assert_int_equal(recording->thread_count + recording->missed_threads, 5001);
}

static void loss_just_before_exit_adds_up(UNUSED void **state)
{
	struct puppet puppet = puppet_start();
	struct process *recorder = recorder_start(MARKS " --threads=1 -m 1 -p %d", puppet.pid);
	const struct recorded_thread *thread;

	puppet_do(&puppet, "marks 0 0 100000");
	recorder_await_rings(recorder, PUPPET_THREADS);
	recorder_freeze(recorder);
	puppet_do(&puppet, "marks 0 100000 900000");
	process_wait(puppet.process);
	kill(process_pid(recorder), SIGCONT);
	thread = recording_thread(check_loss(recorder, 1, 1000000), puppet.pid);
	assert_int_equal(thread->samples + thread->lost, 1000000);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(threads_that_came_and_went_leave_nothing_behind),
		TEST(a_shell_runs_many_commands_under_256_descriptors),
		TEST(a_soft_descriptor_limit_is_raised_for_hytrace_alone),
		TEST(a_hard_descriptor_limit_leaves_threads_on_the_bridge),
		TEST(little_locked_memory_leaves_threads_on_the_bridge),
		TEST(threads_born_while_the_recorder_is_stopped_are_repaired),
		TEST(threads_that_end_while_the_recorder_is_stopped_are_counted),
		TEST(loss_just_before_exit_adds_up),
	};

	return RUN_TESTS(tests, argc, argv);
}
