// SPDX-License-Identifier: GPL-2.0-or-later
/* Waits and wakers in script and report, on a forged recording whose sums are known. */
#include "base/clock.h"
#include "perfdata/layout.h"
#include "support/forge.h"

#define MS NS_PER_MS
#define THREAD_MS \
	"[[t[k + '_ns'] // 10**6 for k in ('life', 'running', 'runnable', 'blocked')] for t in it[0]['wall']['threads']]"

enum {
	SCHEDULE,
	PIPE_READ,
	PIPE_WRITE,
	TIMER,
	VECTOR,
	NANOSLEEP,
	BYSTANDER
};
enum {
	MAIN,
	WAIT,
	RELEASE
};

/* Thread 10 lives from 1 s to 2 s. Thread 11 wakes it once, and is interrupted to wake it again. */
static void forge_waits(void)
{
	const uint64_t *in_read =
		STACK(KERNEL(SCHEDULE), KERNEL(PIPE_READ), USER(WAIT), USER(MAIN));

	forge_begin(true);
	forge_kernel(NAMES("__schedule", "pipe_read", "pipe_write", "hrtimer_wakeup",
			   "asm_sysvec_apic_timer_interrupt", "do_nanosleep", "bystander"));
	forge_process(10, "waiter", NAMES("main", "wait", "release"));
	synth_comm(&forged, "helper", 0, forge_at(10, 11, 0));
	forge_life(10, 10, "waiter", 1000 * MS, 2000 * MS, 100 * MS);
	SAMPLE(.pid = 10, .time = 1050 * MS, .period = 90 * MS, .stack = STACK(USER(MAIN)));
	SAMPLE(FORGED_WAKER, 10, 11, .time = 1500 * MS,
	       .stack = STACK(KERNEL(PIPE_WRITE), USER(RELEASE)),
	       RAW(forged_waker, 10, 10, 11, 1, "helper"));
	SAMPLE(FORGED_OFF_CPU, 10, .time = 1520 * MS, .period = 420 * MS, .address = 20 * MS,
	       .stack = in_read);
	SAMPLE(FORGED_OFF_CPU, 10, .time = 1550 * MS, .period = 30 * MS,
	       .address = OFF_CPU_PREEMPTED | 30 * MS,
	       .stack = STACK(KERNEL(SCHEDULE), USER(MAIN)));
	SAMPLE(FORGED_WAKER, 10, 11, .time = 1850 * MS,
	       .stack = STACK(KERNEL(TIMER), KERNEL(VECTOR), KERNEL(BYSTANDER), USER(RELEASE)),
	       RAW(forged_waker, 10, 10, 11, 1, "helper"));
	SAMPLE(FORGED_OFF_CPU, 10, .time = 1850 * MS, .period = 300 * MS,
	       .stack = STACK(KERNEL(SCHEDULE), KERNEL(NANOSLEEP), USER(MAIN)));
	SAMPLE(FORGED_OFF_CPU, 10, .time = 1900 * MS, .period = 50 * MS,
	       .address = OFF_CPU_SUMMED | 10 * MS);
	SAMPLE(FORGED_OFF_CPU, 10, .time = 2000 * MS, .period = 100 * MS,
	       .address = OFF_CPU_UNENDED, .stack = in_read);
	forge_file("10");
}

static void script_describes_each_wait(UNUSED void **state)
{
	static const char *const flags[] = { "", "--tid 10", "-e offcpu-time -G" };

	forge_waits();
	for (size_t i = 0; i < ARRAY_SIZE(flags); i++)
		assert_string_equal(
			run_ok("hytrace script %s | sed -nE 's/.*offcpu-time: //; T; s/ +[0-9a-f]+ [^ ]+ [(].*//; p'",
			       flags[i]),
			"blocked 0.400000 s, runnable 0.020000 s, woken by helper 10/11\n"
			"preempted, runnable 0.030000 s\n"
			"blocked 0.300000 s, runnable 0.000000 s, woken by an interrupt\n"
			"sum of short waits, blocked 0.040000 s, runnable 0.010000 s\n"
			"blocked 0.100000 s, runnable 0.000000 s, still waiting at the end\n");
	assert_string_equal(json_query("hytrace script --json -e offcpu-time",
				       "it[0]['off_cpu']['waker']['stack']"),
			    "['pipe_write', 'release']");
	assert_contains(run_ok("rm hytrace.data/kcore_dir/kallsyms; hytrace script"),
			"helper 10/11 or an interrupt");
}

static void times_add_up_and_are_clipped(UNUSED void **state)
{
	forge_waits();
	assert_string_equal(json_query("hytrace report --wall --json", THREAD_MS),
			    "[[1000, 100, 60, 840]]");
	assert_string_equal(json_query("hytrace report --wall --json --time 1.4,1.6", THREAD_MS),
			    "[[200, 0, 50, 150]]");
	assert_string_equal(json_query("hytrace report --wall --json --time ,1.2", THREAD_MS),
			    "[[200, 90, 0, 100]]");
	assert_string_equal(json_query("hytrace report --wall --json --comm other", THREAD_MS),
			    "[]");
}

/* A life of 100 ms, of which 60 are recorded as runnable. */
static const char *times_with_cpu_ms(uint64_t cpu_ms)
{
	forge_begin(true);
	forge_process(10, "waiter", NAMES("main"));
	forge_life(10, 10, "waiter", 1000 * MS, 1100 * MS, cpu_ms * MS);
	SAMPLE(FORGED_OFF_CPU, 10, .time = 1080 * MS, .period = 60 * MS, .address = 60 * MS);
	forge_file("10");
	return json_query("hytrace report --wall --json", THREAD_MS);
}

static void time_counted_twice_stays_cpu_time(UNUSED void **state)
{
	assert_string_equal(times_with_cpu_ms(43), "[[100, 43, 57, 0]]");
}

static void an_excess_beyond_the_switches_shows(UNUSED void **state)
{
	assert_string_equal(times_with_cpu_ms(70), "[[100, 70, 50, 0]]");
}

static void stacks_show_their_wakers(UNUSED void **state)
{
	const char *text;

	forge_waits();
	text = run_ok("hytrace report --wall --tid 10");
	assert_contains(text, "(52.0%) blocked: waiter 10/10, 2 times");
	assert_contains(text, "    pipe_read < wait < main\n    woken by helper 10/11: 1 time");
	assert_contains(text, "        pipe_write < release\n");
	assert_contains(text, "woken by an interrupt");
	assert_contains(text, "        hrtimer_wakeup < asm_sysvec_apic_timer_interrupt\n");
	assert_lacks(text, "bystander");
	text = run_ok("hytrace report");
	assert_contains(text, "10.0% running, 6.0% runnable, 84.0% blocked");
	assert_lacks(text, OFF_CPU_WAKER_EVENT_NAME);
}

static void an_export_prefers_waits_to_wakers(UNUSED void **state)
{
	forge_begin(true);
	forge_process(10, "app", NAMES("main", "wait", "release"));
	SAMPLE(FORGED_WAKER, 10, .time = 8, .stack = STACK(USER(RELEASE)),
	       RAW(forged_waker, 10, 10, 10, 1, "app"));
	SAMPLE(FORGED_OFF_CPU, 10, .time = 9, .period = 5, .stack = STACK(USER(WAIT)));
	forge_file("10");
	assert_string_equal(run_ok("hytrace export --format folded"), "app;wait 5\n");
}

static void the_view_needs_off_cpu_records(UNUSED void **state)
{
	forge_begin(false);
	assert_contains(run("hytrace report --wall").err, "hint: record with --off-cpu");
	assert_int_equal(run("hytrace report --wall --sort comm").status, 2);
}

static void workers_and_their_named_callers_come_first(UNUSED void **state)
{
	const char *text;

	forge_begin(true);
	forge_kernel(NAMES("schedule_timeout", "pipe_read", "do_syscall_64", "ksys_read"));
	forge_process(10, "server", NAMES("main", "wait"));
	forge_life(10, 10, "idle", 1000 * MS, 3000 * MS, 0);
	forge_life(10, 11, "worker", 1000 * MS, 2000 * MS, 100 * MS);
	SAMPLE(FORGED_OFF_CPU, 10, .time = 3000 * MS, .period = 2000 * MS,
	       .stack = STACK(KERNEL(0), KERNEL(1), KERNEL(3), KERNEL(2), USER(1), USER(7), 0x1234,
			      USER(0)));
	forge_file("10");
	assert_string_equal(json_query("hytrace report --wall --json",
				       "[t['tid'] for t in it[0]['wall']['threads']]"),
			    "[11, 10]");
	assert_contains(run_ok("hytrace report"), "\n    pipe_read < wait < ? < main\n");
	text = run_ok("hytrace report --wall");
	assert_contains(
		text, "\n    pipe_read < ksys_read < wait < [generated code] < [unknown] < main\n");
	assert_lacks(text, "before the start");
}

static void a_waker_that_ended_little_is_not_blamed(UNUSED void **state)
{
	forge_begin(true);
	forge_process(10, "server", NAMES("main"));
	SAMPLE(FORGED_WAKER, 10, 11, .time = 2 * MS, RAW(forged_waker, 10, 10, 11, 1, "helper"));
	SAMPLE(FORGED_OFF_CPU, 10, .time = 2 * MS, .period = MS, .stack = STACK(USER(MAIN)));
	SAMPLE(FORGED_OFF_CPU, 10, .time = 1000 * MS, .period = 900 * MS,
	       .address = OFF_CPU_UNENDED, .stack = STACK(USER(MAIN)));
	forge_file("10");
	assert_lacks(run_ok("hytrace report"), "woken by");
	assert_contains(run_ok("hytrace report --wall"), ": 1 time, after 1.00 ms");
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(script_describes_each_wait),
		TEST(times_add_up_and_are_clipped),
		TEST(time_counted_twice_stays_cpu_time),
		TEST(an_excess_beyond_the_switches_shows),
		TEST(stacks_show_their_wakers),
		TEST(the_view_needs_off_cpu_records),
		TEST(an_export_prefers_waits_to_wakers),
		TEST(workers_and_their_named_callers_come_first),
		TEST(a_waker_that_ended_little_is_not_blamed),
	};

	return RUN_TESTS(tests, argc, argv);
}
