// SPDX-License-Identifier: GPL-2.0-or-later
/* `hytrace latency`, on waits whose number and length the workload knows. */
#include "support/container.h"
#include "support/recording.h"

#define LATENCY "hytrace latency --json -o out "

static char *query(const char *filter)
{
	return run_ok("jq -sjc '%s' out", filter);
}

static char *laggard(void)
{
	return test_built("tests/workloads/laggard");
}

static void assert_near(const char *filter, long truth)
{
	assert_in_range(atol(query(filter)), truth - truth / 10, truth + truth / 10);
}

/* The workload's own clock is around the call, and so takes in the probe's traps too. */
static void sleeps_make_two_peaks(UNUSED void **state)
{
	long median, slow, sum;

	assert_int_equal(
		sscanf(run_ok(LATENCY "syscall:clock_nanosleep,uprobe:%s:nap -- laggard sleeps",
			      laggard()),
		       "%ld %ld %ld", &median, &slow, &sum),
		3);
	for (int i = 0; i < 2; i++) {
		const char *row = test_format(".[0].rows[%d] | ", i);

		assert_string_equal(query(test_format("%s.count", row)), "100");
		assert_near(test_format("%s.p50_ns", row), median);
		assert_near(test_format("%s.p99_ns", row), slow);
		assert_near(test_format("%s.sum_ns", row), sum);
		assert_string_equal(query(test_format("%s[.histogram[].count] | add", row)), "100");
	}
	assert_string_equal(query(".[0].rows[0].name"), "syscall:clock_nanosleep");
	assert_contains(
		run_ok("hytrace latency syscall:clock_nanosleep,syscall:sync -- laggard sleeps"),
		" 16.8 ms to 33.6 ms   |#");
}

static void fields_split_and_filter_the_rows(UNUSED void **state)
{
	run_ok(LATENCY "uprobe:%s:nap --by ms,retval -- laggard sleeps", laggard());
	assert_string_equal(query(".[0].rows | map([.fields.ms, .fields.retval, .count])"),
			    "[[\"30\",\"-1\",20],[\"1\",\"0\",80]]");
	run_ok(LATENCY "syscall:openat --by filename,retval --filter 'filename ~ \"no*\"' "
		       "--filter 'retval < 0' -- sh -c 'touch now; cat none none now; true'");
	assert_string_equal(query(".[0].rows | map([.fields[], .count])"),
			    "[[\"none\",\"-2 (ENOENT)\",2]]");
}

static void nested_calls_each_have_their_own_time(UNUSED void **state)
{
	run_ok(LATENCY "uprobe:%s:descend --by depth,stack -- laggard nested", laggard());
	assert_string_equal(
		query(".[0].rows | map([.fields.depth, (.stack | map(select(. == \"descend\")) | length)])"),
		"[[\"3\",1],[\"2\",2],[\"1\",3],[\"0\",4]]");
	assert_string_equal(
		query(".[0].rows | map(.sum_ns / 1e7 >= (.fields.depth | tonumber) + 1) | all"),
		"true");
}

static void brief_threads_and_a_flood_are_all_counted(UNUSED void **state)
{
	long threads = scaled(2000), marks = scaled(1000000);

	run_ok(LATENCY "syscall:lseek --by tid -- swarm -n %ld -j 4 -m 10", threads);
	assert_string_equal(query(".[0].rows | [length, (map(.count) | unique)]"),
			    test_format("[%ld,[10]]", threads));
	run_ok(LATENCY "syscall:lseek -I 100ms -- sh -c 'swarm -n 2 -j 2 -m %ld; sleep 0.3'",
	       marks);
	assert_int_equal(atol(query("map(.rows[].count) | add")), 2 * marks);
	assert_string_equal(query("[length > 1, (map(.uncounted[].lost) | add)]"), "[true,0]");
}

static void the_run_queue_agrees_with_the_scheduler(UNUSED void **state)
{
	long tid, queued_ns;

	assert_int_equal(sscanf(run_ok(LATENCY "runq --by tid -- taskset -c 0 laggard spin"),
				"%ld %ld", &tid, &queued_ns),
			 2);
	assert_near(test_format(".[0].rows | map(select(.tid == %ld).sum_ns) | add", tid),
		    queued_ns);
}

static void block_io_is_its_issuers_alone(UNUSED void **state)
{
	struct process *reader, *recorder;

	if (run("dd if=/dev/zero of=file bs=4096 count=100 oflag=direct conv=fsync && test -e /sys/dev/block/$(stat -c %%Hd:%%Ld file)")
		    .status)
		test_skip_without("direct I/O to a block device, under the temporary directory");
	run_ok("echo | laggard reads file");
	reader = workload_start("laggard reads file");
	recorder =
		recorder_start("latency --json -o out block --by bytes -p %d", process_pid(reader));
	run_ok("echo | laggard reads file");
	process_wait(reader);
	recorder_wait(recorder);
	assert_string_equal(
		query(".[0].rows | map([(.name | test(\"^block:.*:read$\")), .fields.bytes, .count])"),
		"[[true,\"4096\",100]]");
}

static void contended_locks_lead_the_table(UNUSED void **state)
{
	run_ok(LATENCY "lock -- laggard locks");
	assert_string_equal(
		query(".[0].rows | map(select(.kind == \"mutex\"))[0] | [.name, .caller, (.ended_by | map(.comm) | unique)]"),
		"[\"ledger_lock\",\"post_to_ledger\",[\"clerk\"]]");
	assert_string_equal(query(".[0].rows | map(select(.kind | startswith(\"rwsem\")))[0].name"),
			    "mmap_lock");
	assert_string_equal(query(".[0].rows[:2] | map(.name) - [\"ledger_lock\", \"mmap_lock\"]"),
			    "[]");
	/* It is the longest wait of all. */
	assert_string_equal(
		query(".[0].rows | map(select(.caller == \"idle\") | [.kind, .is_lock, .ended_by[0].how])"),
		"[[\"condition\",false,\"timeout\"]]");
}

static void a_deadlock_is_not_passed_over(UNUSED void **state)
{
	struct process *victim = workload_start("laggard stuck");
	struct process *recorder = recorder_start("latency lock -p %d", process_pid(victim));

	process_send(victim, "\n");
	WAIT_UNTIL(strstr(run_ok("cat /proc/%d/wchan", process_pid(victim)), "futex"));
	assert_contains(recorder_stop(recorder).out,
			"Not counted, of lock: 1 still going on, for up to ");
}

static void a_container_is_timed_without_its_neighbour(UNUSED void **state)
{
	char *id = container_id("1a7e");
	struct process *recorder;

	container_prepare(id, "tenant", "/opt/app", "\"idle\"");
	container_start(id);
	recorder = recorder_start(
		"latency --json -o out syscall:lseek --by comm,stack --container %s", id);
	run_ok(RUNC " exec %s /opt/app marks 1 10; tenant marks 2 7", id);
	recorder_stop(recorder);
	assert_string_equal(
		query(".[0].rows | map(select(.comm | test(\"app|tenant\")) | [.count, (.stack | any(. == \"main\"))])"),
		"[[10,true]]");
}

static void reports_table_of_calls_has_percentiles(UNUSED void **state)
{
	long median;
	double p50_ms;

	median = atol(run_ok("hytrace --syscalls=clock_nanosleep -- laggard sleeps"));
	p50_ms = atof(run_ok(
		"hytrace report | awk '$NF == \"clock_nanosleep\" && $1 == 100 { print $7 }'"));
	assert_in_range(p50_ms * 1e6, median - median / 10, median + median / 10);
}

static void mistakes_are_named(UNUSED void **state)
{
	static const char *const cases[][2] = {
		{ "read", "write syscall:read" },
		{ "disk", "runq, block or lock" },
		{ "syscall:opneat", "openat" },
		{ "runq,runq", "runq is given twice" },
		{ "runq --by fd", "runq has no fields for --by" },
		{ "syscall:read --by fdd", "its fields are fd, " },
		{ "syscall:read --filter 'fd == 1 && retval < 0'",
		  "give retval a --filter of its own" },
		{ "block --by a,b,c", "at most 2 fields" },
		{ "block -I 1ms", "at least 100ms" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct outcome outcome = run("hytrace latency %s -- touch launched", cases[i][0]);

		assert_int_equal(outcome.status, 2);
		assert_contains(outcome.err, cases[i][1]);
	}
	assert_string_equal(run_ok("ls"), "");
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(sleeps_make_two_peaks),
		TEST(fields_split_and_filter_the_rows),
		TEST(nested_calls_each_have_their_own_time),
		TEST(brief_threads_and_a_flood_are_all_counted),
		TEST(the_run_queue_agrees_with_the_scheduler),
		TEST(block_io_is_its_issuers_alone),
		TEST(contended_locks_lead_the_table),
		TEST(a_deadlock_is_not_passed_over),
		CONTAINER_TEST(a_container_is_timed_without_its_neighbour),
		TEST(reports_table_of_calls_has_percentiles),
		TEST(mistakes_are_named),
	};

	return RUN_TESTS(tests, argc, argv);
}
