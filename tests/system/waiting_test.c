// SPDX-License-Identifier: GPL-2.0-or-later
/* --off-cpu and system calls from end to end: real threads, read back through report and script. */
#include "support/forge.h"
#include "support/recording.h"

#define RECORD "record --off-cpu --call-graph dwarf "
#define WALL "hytrace report --wall --json "
#define NAMES_IN(owner) "[f['symbol'] for f in " owner "['stack']]"
#define STACKS_WITH(name) "[s for s in it[0]['wall']['stacks'] if '" name "' in " NAMES_IN("s") "]"
#define LONGEST_IN(name) STACKS_WITH(name) "[0]"

static long stolen_meanwhile_ns;

/* Returns the number that the workload printed. */
static long record_waits(const char *arguments)
{
	long before_ns = stolen_ns();
	const char *out = run_ok("hytrace %s", arguments);

	stolen_meanwhile_ns = stolen_ns() - before_ns;
	return atol(out);
}

/* Time that is stolen from a running thread is in none of the three parts. */
static void assert_lives_add_up(long threads)
{
	const char *misfits = test_format(
		"[t for t in it[0]['wall']['threads'] if not -t['life_ns'] / 20 <= t['life_ns'] - "
		"t['running_ns'] - t['runnable_ns'] - t['blocked_ns'] <= t['life_ns'] / 20 + %ld]",
		stolen_meanwhile_ns);

	assert_int_equal(atol(json_query(WALL, "len(it[0]['wall']['threads'])")), threads);
	assert_string_equal(json_query(WALL, misfits), "[]");
}

static void four_sleeps_show_two_seconds(UNUSED void **state)
{
	static const char *const rings[] = { "always", "never" };

	for (size_t i = 0; i < ARRAY_SIZE(rings); i++) {
		long slept_ms =
			record_waits(test_format(RECORD "--rings %s -- waits sleep", rings[i]));

		/* On a machine that stalls, the sleeps do take longer. */
		assert_in_range(atol(json_query(WALL, "sum(s['blocked_ns'] for s in " STACKS_WITH(
							      "sleep_long") ") // 10**6")),
				1900, MAX(2100, slept_ms));
		assert_contains(json_query(WALL, NAMES_IN(LONGEST_IN("sleep_long"))), "nanosleep");
		assert_string_equal(json_query(WALL, "{w['kind'] for w in " LONGEST_IN(
							     "sleep_long") "['wakers']}"),
				    "{'interrupt'}");
		assert_lives_add_up(5);
	}
	assert_contains(run_ok("hytrace report"),
			"blocked: sleeper (several threads), 4 times, woken by an interrupt");
}

static void the_waker_is_the_thread_that_released(UNUSED void **state)
{
	static const char *const cases[][2] = { { "pipe", "pipe_write" },
						{ "mutex", "futex_wake" } };
	const char *waker = LONGEST_IN("wait_for_release") "['wakers'][0]";

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const struct recorded_thread *releaser;
		const char *stack;

		record_waits(test_format(RECORD "-- waits %s", cases[i][0]));
		releaser = recording_named(recording_read_finished(), "releaser");
		stack = json_query(WALL "--comm waiter", test_format(NAMES_IN("%s"), waker));
		assert_int_equal(atol(json_query(WALL, test_format("%s['tid']", waker))),
				 releaser->tid);
		assert_contains(stack, cases[i][1]);
		assert_contains(stack, "'release'");
		assert_contains(
			run_ok("hytrace script --comm waiter -e offcpu-time"),
			test_format("woken by releaser %ld/%ld\n", releaser->pid, releaser->tid));
		assert_lives_add_up(3);
	}
}

static void threads_that_share_a_cpu_are_runnable(UNUSED void **state)
{
	long cpu_ms = record_waits("record --off-cpu -- waits crowd");

	assert_lives_add_up(4);
	assert_in_range(
		atol(json_query(WALL "--comm rival", "it[0]['wall']['running_ns'] // 10**6")),
		cpu_ms * 95 / 100, cpu_ms * 105 / 100);
	assert_true(atol(json_query(WALL "--comm rival", "it[0]['wall']['runnable_ns'] // 10**6")) >
		    100);
}

/* A new thread's wait for its first turn makes up for its last switch, which starts no interval. */
static void every_switch_has_its_interval(UNUSED void **state)
{
	const char *switches = "sorted((t['tid'], t['voluntary_switches'] + "
			       "t['involuntary_switches']) for t in it[0]['threads'][1:])";
	const char *intervals = "[(tid, sum(e['tid'] == tid for e in it)) for tid in "
				"sorted({e['tid'] for e in it if e['tid'] != e['pid']})]";
	struct recording *recording = record("record --off-cpu-min 0 -- waits busy");

	assert_int_equal(recording->lost, 0);
	assert_string_equal(json_query("hytrace script --json -e offcpu-time", intervals),
			    json_query("hytrace info --json", switches));
	assert_int_equal(perf_script_count(RECORDING, "-F event", ":"), recording->samples);
}

static void parts_snapshots_and_delays_lack_no_waits(UNUSED void **state)
{
	static const char *const flags[] = { "--switch-output 1s", "-D 400",
					     "--overwrite --budget 4M --call-graph dwarf" };

	for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
		const char *reports =
			run_ok("hytrace record --off-cpu %s -o %zu.data -- waits busy && "
			       "for part in %zu.data*; do hytrace report --wall $part; done",
			       flags[i], i, i);

		assert_contains(reports, "blocked: dozer");
		assert_lacks(reports, "waits are missing");
	}
}

static void short_waits_are_summed(UNUSED void **state)
{
	record_waits("record --off-cpu-min 10s -- waits naps");
	assert_string_equal(
		json_query("hytrace script --json --comm napper -e offcpu-time",
			   "0 < len(it) < 500 and all(e['off_cpu']['summed'] for e in it)"),
		"True");
	assert_true(atol(json_query(WALL "--comm napper",
				    "it[0]['wall']['blocked_ns'] // 10**6")) >= 50);
	assert_contains(run_ok("hytrace report --wall"), "short waits: napper");
	assert_lives_add_up(2);
}

static struct process *start_sleeper(void)
{
	struct process *idle = workload_start("waits idle");

	WAIT_UNTIL(strstr(test_read_file(test_format("/proc/%d/stat", process_pid(idle))), ") S "));
	return idle;
}

static void a_thread_asleep_throughout_is_shown(UNUSED void **state)
{
	record_waits(test_format("record --off-cpu -d 500ms -p %d", process_pid(start_sleeper())));
	assert_lives_add_up(1);
	assert_true(atol(json_query(WALL, "it[0]['wall']['blocked_ns'] // 10**6")) >= 475);
	assert_contains(run_ok("hytrace report --wall"), "pipe_read");
	assert_contains(run_ok("hytrace report"), ", 1 since before the start, 1 still waiting");
	assert_contains(run_ok("hytrace script"), "still waiting at the end");
}

static void an_outside_waker_shows_no_user_stack(UNUSED void **state)
{
	struct process *idle = start_sleeper();
	struct process *recorder = recorder_start(RECORD "-p %d", process_pid(idle));

	process_send(idle, "\n");
	recorder_wait(recorder);
	assert_string_equal(
		json_query(
			WALL,
			test_format(
				"[(w['pid'], w['comm'], w['in_target'], {f['kind'] for f in w['stack']}) "
				"for s in it[0]['wall']['stacks'] for w in s['wakers'] if w.get('pid') == %d]",
				getpid())),
		test_format("[(%d, 'waiting_test', False, {'kernel'})]", getpid()));
	assert_contains(run_ok("hytrace report --wall"), "(not traced)");
}

static void system_calls_have_results_and_durations(UNUSED void **state)
{
	const char *text;

	record("record -e 'syscalls:sys_*_lseek,syscalls:sys_*_clock_nanosleep,raw_syscalls:*' -- swarm -n 1 -m 2 -s 50000");
	text = run_ok("hytrace script");
	assert_contains(text,
			"sys_enter_lseek: lseek(fd: 0xffffffff, offset: 0x00000001, whence: ");
	assert_int_equal(count_lines_with(text, ") = -1 EBADF (Bad file descriptor) <"), 4);
	assert_contains(text, "raw_syscalls:sys_enter: exit_group(0x0, ");
	assert_string_equal(
		json_query(
			"hytrace script --json -e 'sys_exit*'",
			"{c['duration_ns'] >= 5e7 for c in (e['syscall'] for e in it) if c['name'] == 'clock_nanosleep'}"),
		"{True}");
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(four_sleeps_show_two_seconds),
		TEST(the_waker_is_the_thread_that_released),
		TEST(threads_that_share_a_cpu_are_runnable),
		TEST(every_switch_has_its_interval),
		TEST(parts_snapshots_and_delays_lack_no_waits),
		TEST(short_waits_are_summed),
		TEST(a_thread_asleep_throughout_is_shown),
		TEST(an_outside_waker_shows_no_user_stack),
		TEST(system_calls_have_results_and_durations),
	};

	return RUN_TESTS(tests, argc, argv);
}
