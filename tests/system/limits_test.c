// SPDX-License-Identifier: GPL-2.0-or-later
/* Running out of something changes how a thread is traced, not whether, and loss adds up. */
#include <limits.h>
#include <signal.h>
#include <unistd.h>

#include "support/footprint.h"
#include "support/puppet.h"

#define ROUNDS 4
#define BYTES_PER_THREAD 64
#define ROUND_SLACK (64 * KIB)
/* What the queues to the disk may keep after it has stalled. */
#define BUFFER_BYTES (16 * MIB)
#define BUFFER_MAPPINGS 16

static void await_exits(long count)
{
	WAIT_UNTIL(atol(run_ok("hytrace info | grep -c ' exit 0 ' || true")) == count);
}

static struct footprint footprint_at_rest(const struct process *recorder, long descriptors)
{
	struct footprint now;

	WAIT_UNTIL((now = footprint_of(recorder)).descriptors <= descriptors);
	return now;
}

/*
 * Takes the footprints from before the first round and after each. A stall enlarges buffers in the
 * round in which it falls, whereas a leak shows in every round.
 */
static void assert_flat(const struct footprint *seen, long tasks_per_round)
{
	const struct footprint *first = seen, *last = seen + ROUNDS;
	long bytes = LONG_MAX, mappings = LONG_MAX;

	for (int i = 0; i < ROUNDS; i++) {
		bytes = MIN(bytes, seen[i + 1].bytes - seen[i].bytes);
		mappings = MIN(mappings, seen[i + 1].mappings - seen[i].mappings);
	}
	print_message("after %ld tasks: descriptors %ld to %ld, mappings %ld to %ld, "
		      "memory %+ld KiB, %+ld KiB in the best round\n",
		      ROUNDS * tasks_per_round, first->descriptors, last->descriptors,
		      first->mappings, last->mappings, (last->bytes - first->bytes) / 1024,
		      bytes / 1024);
	assert_in_range(last->rings, 0, first->rings);
	assert_in_range(last->file_mappings, 0, first->file_mappings);
	if (!MEMORY_IS_OURS)
		return;
	assert_true(mappings <= 0);
	assert_in_range(last->mappings, 0, first->mappings + BUFFER_MAPPINGS);
	assert_in_range(MAX(bytes, 0), 0, ROUND_SLACK + tasks_per_round * BYTES_PER_THREAD);
	assert_in_range(last->bytes, 0,
			first->bytes + BUFFER_BYTES + ROUNDS * tasks_per_round * BYTES_PER_THREAD);
}

/* The first thousand threads open the shared file, and bring buffers to their working size. */
static void threads_that_came_and_went_leave_nothing_behind(UNUSED void **state)
{
	long each = scaled(50000) / ROUNDS, threads = 1000;
	struct puppet puppet = puppet_start();
	struct process *recorder =
		recorder_start(MARKS " --threads=1 --rings always -p %d", puppet.pid);
	struct footprint seen[ROUNDS + 1];

	puppet_do(&puppet, "threads 0 %ld", threads);
	await_exits(threads);
	seen[0] = footprint_of(recorder);
	for (int i = 1; i <= ROUNDS; i++) {
		puppet_do(&puppet, "threads %ld %ld", threads, each);
		await_exits(threads += each);
		seen[i] = footprint_at_rest(recorder, seen[0].descriptors);
	}
	assert_flat(seen, each);
	assert_int_equal(puppet_finish(&puppet, recorder)->samples, threads * 10);
}

static void run_commands(struct process *shell, long count)
{
	process_send(
		shell,
		test_format(
			"i=0; while [ $i -lt %ld ]; do life marks 0; i=$((i+1)); done; echo ran\n",
			count));
	process_expect(shell, "ran");
}

/* `make soak` sets $COMMANDS to 50,000. */
static void a_shell_runs_many_commands_under_256_descriptors(UNUSED void **state)
{
	long each = scaled(atol(getenv("COMMANDS") ?: "4000")) / ROUNDS, commands = 300;
	struct process *shell = process_start("sh"), *recorder;
	struct recording *recording;
	struct footprint seen[ROUNDS + 1];

	run_commands(shell, 0);
	recorder =
		recorder_await(process_start("prlimit --nofile=256:256 hytrace " MARKS
					     " --threads=1 --max-files 100 --rings always -f -p %d",
					     process_pid(shell)));
	run_commands(shell, commands);
	await_exits(commands);
	seen[0] = footprint_of(recorder);
	for (int i = 1; i <= ROUNDS; i++) {
		run_commands(shell, each);
		await_exits(commands += each);
		seen[i] = footprint_at_rest(recorder, seen[0].descriptors);
	}
	assert_flat(seen, each);
	recorder_stop(recorder);
	recording = recording_read_finished();
	assert_int_equal(recording->lost, 0);
	assert_int_equal(perf_script_count(RECORDING, "-F trace:trace", "fd: 0xffffffff"),
			 commands * 10);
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

static void little_locked_memory_leaves_threads_on_the_bridge(UNUSED void **state)
{
	struct process *recorder = hold_threads(
		"prlimit --memlock=65536:65536 setpriv --bounding-set=-ipc_lock --inh-caps=-ipc_lock",
		500);

	process_expect(recorder, "held");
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
