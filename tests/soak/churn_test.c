// SPDX-License-Identifier: GPL-2.0-or-later
/* stress-ng's fork, clone and pthread stressors, for $CHURN_SECONDS. perf counts the births. */
#include <fcntl.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/units.h"
#include "perfdata/manifest.h"
#include "perfdata/thread_table.h"
#include "support/footprint.h"

#define QUARTERS 4
#define LOOKS_PER_QUARTER 25
/* Of each stressor. So many tasks may hold a ring and a file at any look. */
#define AT_ONCE 64
/* The clone stressor leaves a hundred zombies a second until it ends, and pids would run out. */
#define ROUND_SECONDS 20
#define MEMORY_SLACK (4 * MIB)
/* perf, and the child that it counts from its exec on. */
#define UNCOUNTED_TASKS 2

/* What is held for a while comes and goes; a leak raises the floor. */
static struct footprint floor_over(const struct process *recorder, uint64_t end_ns)
{
	struct footprint least = footprint_of(recorder);

	for (int left = LOOKS_PER_QUARTER; left; left--) {
		uint64_t now_ns = clock_now_ns(), pause_ns = (MAX(end_ns, now_ns) - now_ns) / left;
		struct footprint now;

		nanosleep(&(struct timespec){ pause_ns / NS_PER_SEC, pause_ns % NS_PER_SEC }, NULL);
		now = footprint_of(recorder);
		least.descriptors = MIN(least.descriptors, now.descriptors);
		least.mappings = MIN(least.mappings, now.mappings);
		least.bytes = MIN(least.bytes, now.bytes);
	}
	print_message("at least %ld descriptors, %ld mappings, %s\n", least.descriptors,
		      least.mappings, units_size(least.bytes).text);
	return least;
}

/* Not through `info --json`, which for millions of threads would not fit this test's memory. */
static void check_table(long births)
{
	CLEANUP(thread_table_deinit) struct thread_table table = { 0 };
	CLEANUP(manifest_deinit) struct manifest manifest = { 0 };
	AUTO_CLOSE int fd = open(RECORDING, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	long born = 0, exited = 0;
	struct error err;

	assert_int_equal(manifest_read(fd, RECORDING, &manifest, &err), 0);
	assert_int_equal(thread_table_read(fd, RECORDING, &table, &err), 0);
	vec_for_each(row, &table.rows) {
		born += !(row->flags & THREAD_ROW_SUCCESSOR);
		exited += !!(row->flags & THREAD_ROW_EXITED);
	}
	print_message("perf counted %ld births; the table has %ld, and %ld exits\n", births,
		      born - UNCOUNTED_TASKS, exited - UNCOUNTED_TASKS);
	assert_true(manifest.finished && births > 0);
	assert_int_equal(manifest.missed_threads + manifest.lost_notices, 0);
	assert_int_equal(born, births + UNCOUNTED_TASKS);
	assert_int_equal(exited, born);
}

/* As nobody, since the clone stressor tries every flag. perf mounts tracefs, hence unshare. */
static void churn_leaves_nothing_behind(UNUSED void **state)
{
	long seconds = ALIGN_UP(MAX(atol(getenv("CHURN_SECONDS") ?: "600"), 1), ROUND_SECONDS);
	struct process *recorder = recorder_start(
		"-- unshare -m perf stat -x, -o births -e sched:sched_process_fork -- "
		"setpriv --reuid=65534 --regid=65534 --clear-groups sh -ec 'for _ in $(seq %ld); do "
		"stress-ng --temp-path /tmp -t %d --fork 1 --clone 1 --clone-max %d --pthread 1 "
		"--pthread-max %d; done'",
		seconds / ROUND_SECONDS, ROUND_SECONDS, AT_ONCE, AT_ONCE);
	struct footprint floors[QUARTERS];
	uint64_t start_ns;

	process_expect(recorder, "dispatching hogs");
	start_ns = clock_now_ns();
	for (int i = 0; i < QUARTERS; i++)
		floors[i] = floor_over(recorder,
				       start_ns + (seconds - 1) * NS_PER_SEC * (i + 1) / QUARTERS);
	assert_contains(recorder_wait(recorder).err, " successful run completed");
	check_table(atol(run_ok("grep sched_process_fork births")));
	/* In the first quarter, buffers reach their working size. */
	assert_in_range(floors[3].descriptors, 0, floors[1].descriptors + AT_ONCE);
	if (!MEMORY_IS_OURS)
		return;
	assert_in_range(floors[3].mappings, 0, floors[1].mappings + AT_ONCE);
	assert_in_range(floors[3].bytes, 0, floors[1].bytes + MEMORY_SLACK);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(churn_leaves_nothing_behind),
	};

	return RUN_TESTS(tests, argc, argv);
}
