// SPDX-License-Identifier: GPL-2.0-or-later
/* A disk that stalls, runs past a quota, or fails, as tests/workloads/bad_disk.c makes it. */
#include <errno.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/units.h"
#include "support/footprint.h"
#include "support/kill.h"
#include "support/puppet.h"

#define OUTPUT "disk/run"
#define FIRST_MARKS 100L
#define STACK_COPY (32 * KIB)
#define BURST 64L
#define BURSTS 400L
#define MEMORY_BOUND (320 * MIB)
_Static_assert(2 * MEMORY_BOUND < BURSTS * BURST * STACK_COPY, "far more is offered than is kept");

static struct process *start_on_bad_disk(const char *faults, const char *flags)
{
	run_ok("mkdir disk");
	return recorder_await(process_start(
		"env ASAN_OPTIONS=verify_asan_link_order=0 LD_PRELOAD=%s %s hytrace " MARKS
		" -o " OUTPUT " %s",
		test_built("tests/workloads/bad_disk"), faults, flags));
}

static struct recording *fail_with(int code, const char *more_faults, const char *flags)
{
	struct puppet puppet = puppet_start();
	struct process *recorder =
		start_on_bad_disk(test_format("DISK_ERRNO=%d %s", code, more_faults),
				  test_format("%s -p %d", flags, puppet.pid));
	struct recording *recording;
	struct outcome outcome;

	puppet_do(&puppet, "marks 0 0 %ld", FIRST_MARKS);
	WAIT_UNTIL(recording_read(OUTPUT)->samples == FIRST_MARKS);
	puppet_do(&puppet, "marks 0 %ld 30000", FIRST_MARKS);
	outcome = process_wait(recorder);
	assert_int_equal(outcome.status, 1);
	assert_contains(outcome.err, test_format("cannot write to " OUTPUT ": %s", strerror(code)));
	puppet_do(&puppet, "burn 1");

	recording = recording_read(OUTPUT);
	assert_contains(outcome.err,
			test_format(", %s samples", units_count(recording->samples).text));
	assert_true(check_counts_agree(OUTPUT, 0, FIRST_MARKS + 30000)->found >= FIRST_MARKS);
	assert_lacks(run("hytrace repair " OUTPUT).err, "whole record");
	assert_int_equal(recording_read(OUTPUT)->samples, recording->samples);
	return recording;
}

static void a_quota_is_reached(UNUSED void **state)
{
	struct recording *recording = fail_with(EDQUOT, "", "");

	assert_true(recording->finished);
	assert_contains(recording->notes, "stopped early (Disk quota exceeded)");
}

static void a_write_fails(UNUSED void **state)
{
	struct recording *recording = fail_with(EIO, "", "--max-files 1");

	assert_true(recording->finished);
	assert_contains(recording->notes, "stopped early (Input/output error)");
}

static void the_disk_dies(UNUSED void **state)
{
	assert_false(fail_with(EIO, "DISK_DIES=1", "")->finished);
}

static void a_failure_shows_only_at_close(UNUSED void **state)
{
	struct process *recorder = start_on_bad_disk(test_format("DISK_CLOSE_ERRNO=%d", EDQUOT),
						     "--max-files 1 -- swarm -n 3 -m 10");
	struct outcome outcome = process_wait(recorder);

	assert_int_equal(outcome.status, 1);
	assert_contains(outcome.err, "Disk quota exceeded");
	assert_contains(recording_read(OUTPUT)->notes, "Disk quota exceeded");
}

static void dive(struct process *diver, long marks)
{
	process_send(diver, test_format("%ld\n", marks));
	process_expect(diver, "ok");
}

static bool is_accounted(long marks)
{
	const struct recording *recording = recording_read(OUTPUT);

	return recording->samples + recording->lost >= marks;
}

/* The losses that `script` shows for this thread, all of which must lie between the two times. */
static long lost_between(pid_t tid, uint64_t from_ns, uint64_t to_ns)
{
	char *rest = run_ok("hytrace script -G --json --tid %d " OUTPUT " | grep '\"lost\":'", tid);
	long lost = 0;

	for (char *line; *(line = strsep(&rest, "\n"));) {
		assert_in_range(atol(strchr(strstr(line, "\"time_ns\":"), ':') + 1), from_ns,
				to_ns);
		lost += atol(strchr(strstr(line, "\"lost\":"), ':') + 1);
	}
	return lost;
}

static void deep_stacks_on_a_stalled_disk(UNUSED void **state)
{
	struct process *busy = workload_start("diver 0"), *quiet = workload_start("diver 1");
	struct process *recorder =
		start_on_bad_disk("", test_format("-z --call-graph dwarf,%llu -p %d,%d", STACK_COPY,
						  process_pid(busy), process_pid(quiet)));
	const struct recorded_thread *thread;
	uint64_t stalled_ns, caught_up_ns;
	struct recording *recording;
	long most_bytes, late = 0;

	dive(busy, 10);
	dive(quiet, 10);
	WAIT_UNTIL(is_accounted(20));
	stalled_ns = clock_now_ns();
	test_write_file("stall", "", 0);
	/* In bursts that a reader keeps up with, so that it is the disk that causes the loss. */
	for (long i = 0; i < BURSTS; i++) {
		dive(busy, BURST);
		usleep(1000);
	}
	assert_int_equal(unlink("stall"), 0);
	/* A loss is written with the next sample of its thread that gets through. */
	WAIT_UNTIL((dive(busy, 1), late++, is_accounted(20 + BURSTS * BURST)));
	dive(busy, 10);
	WAIT_UNTIL(is_accounted(20 + BURSTS * BURST + late));
	caught_up_ns = clock_now_ns();
	dive(quiet, 10);
	most_bytes = footprint_of(recorder).most_bytes;
	assert_contains(recorder_stop(recorder).err, "samples were lost");

	recording = recording_read(OUTPUT);
	thread = recording_thread(recording, process_pid(busy));
	print_message("%ld kept and %ld lost, in at most %s\n", thread->samples, thread->lost,
		      units_size(most_bytes).text);
	if (MEMORY_IS_OURS)
		assert_in_range(most_bytes, 0, MEMORY_BOUND);
	assert_int_equal(thread->samples + thread->lost, 20 + BURSTS * BURST + late);
	assert_int_equal(lost_between(thread->tid, stalled_ns, caught_up_ns), thread->lost);
	assert_int_equal(recording->lost, thread->lost);
	assert_int_equal(recording_thread(recording, process_pid(quiet))->samples, 20);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(a_quota_is_reached),
		TEST(a_write_fails),
		TEST(the_disk_dies),
		TEST(a_failure_shows_only_at_close),
		TEST(deep_stacks_on_a_stalled_disk),
	};

	return RUN_TESTS(tests, argc, argv);
}
