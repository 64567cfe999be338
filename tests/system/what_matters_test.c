// SPDX-License-Identifier: GPL-2.0-or-later
/* Waits as a user reads them: idle threads, wakers, CPU quotas, windows of time and `top`. */
#include "support/container.h"
#include "support/recording.h"

#include <unistd.h>
#include "support/stall.h"

static long number(const char *command)
{
	return atol(run_ok("%s", command));
}

static void idle_threads_take_one_line(UNUSED void **state)
{
	struct process *pool = workload_start("laggard pool"), *recorder;
	char *text;

	WAIT_UNTIL(!run("grep -q '(spare) S' /proc/%d/task/*/stat", process_pid(pool)).status);
	recorder = recorder_start("--off-cpu -p %d", process_pid(pool));
	process_send(pool, "\n");
	process_expect(pool, "done");
	recorder_stop(recorder);
	text = run_ok("hytrace report --wall --limit 0");
	assert_contains(run_ok("hytrace report --wall | grep ' idle throughout, for '"), "spare");
	assert_lacks(text, "  spare\n");
	assert_lacks(text, " blocked: spare");
	assert_contains(text, "< post_to_ledger <");
	assert_contains(run_ok("hytrace report --idle --limit 0"), " blocked: spare");
	/* With nothing else to show, they are the answer. */
	assert_contains(run_ok("hytrace report --wall --comm 'sp*'"), " blocked: spare");
	assert_contains(run_ok("hytrace report --wall --comm 'm?pper'"), "        rwsem_");
	assert_lacks(run_ok("hytrace report --wall --comm 'm?pper'"), "wake_up_q");
}

static void any_window_has_the_same_totals_everywhere(UNUSED void **state)
{
	static const char *const windows[] = { "+0.2s,+0.7s", "30%,50%", ",+15ms", "+0.9s," };

	record("--off-cpu -- laggard locks");
	for (size_t i = 0; i < ARRAY_SIZE(windows); i++) {
		long waited_ns;

		setenv("WINDOW", windows[i], 1);
		waited_ns = number(
			"hytrace report --wall --json --time $WINDOW | jq '[.wall.stacks[] | .blocked_ns + .runnable_ns] | add'");
		assert_true(waited_ns > 0);
		assert_int_equal(
			number("hytrace report -e offcpu-time --json --time $WINDOW | jq .events[0].period"),
			waited_ns);
		assert_int_equal(
			number("hytrace export --format folded --wall --time $WINDOW | awk '/\\[off-cpu\\] / { n += $NF } END { printf \"%.0f\", n }'"),
			waited_ns);
		assert_int_equal(
			number("hytrace export --format perf --time $WINDOW -o part && unshare -m perf script -i part -G -F period,event | awk '/offcpu/ { n += $1 } END { printf \"%.0f\", n }'"),
			waited_ns);
		assert_int_equal(
			number("hytrace export --format pprof -e offcpu-time --time $WINDOW -o p && go tool pprof -top -unit ns p | sed -n 's/.* of \\([0-9]*\\)ns total/\\1/p'"),
			waited_ns);
	}
	/* Two threads are blocked through all of it. */
	assert_true(
		number("hytrace export --format folded -e offcpu-time --time +0.6s,+0.8s | awk '/;idle;/ { print $NF }'") ==
		200000000);
}

static void time_lost_to_a_quota_is_throttled(UNUSED void **state)
{
	bool is_v1 = !access("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", F_OK);
	char *dir = is_v1 ? test_format("/sys/fs/cgroup/cpu%s", cgroup_base()) : cgroup_dir("");
	long throttled_ns, counted_ns;
	struct stalls *stalls;

	if (run(is_v1 ? "mkdir -p %1$s && echo 10000 >%1$s/cpu.cfs_quota_us"
		      : "mkdir -p %1$s && echo 10000 >%1$s/cpu.max",
		dir)
		    .status)
		test_skip_without("a cgroup with the cpu controller");
	stalls = stalls_watch();
	record("--off-cpu -- sh -c 'echo $$ >%s/cgroup.procs && exec taskset -c 0 swarm -c 80000'",
	       dir);
	stalls_stop(stalls);
	throttled_ns =
		number("hytrace report --wall --json | jq '[.wall.threads[].throttled_ns] | max'");
	counted_ns = number(test_format(
		"awk '/^throttled_time/ { print $2 } /^throttled_usec/ { print $2 \"000\" }' %s/cpu.stat",
		dir));
	/* A wait counts whole, though the CPU may be gone when the quota comes back. */
	assert_in_range(throttled_ns, counted_ns / 2, counted_ns * 1.2 + stalls_total_ns(stalls));
	assert_contains(run_ok("hytrace report --wall"), "%) throttled: swarm ");
	assert_contains(run_ok("hytrace report"),
			"was runnable but throttled, by a cgroup's CPU quota");
	record("--off-cpu -- taskset -c 0 swarm -n 2 -j 2 -c 30000");
	assert_lacks(run_ok("hytrace report --wall"), "throttled");
}

static void top_shows_a_wait_while_it_lasts(UNUSED void **state)
{
	struct process *victim = workload_start("laggard stuck");
	struct process *top = recorder_start("top --off-cpu -I 200ms -p %d", process_pid(victim));

	process_send(victim, "\n");
	process_expect(top, " main (laggard)");
	process_expect(top, " main (laggard)");
	recorder_stop(top);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(idle_threads_take_one_line),
		TEST(any_window_has_the_same_totals_everywhere),
		CONTAINER_TEST(time_lost_to_a_quota_is_throttled),
		TEST(top_shows_a_wait_while_it_lasts),
	};

	return RUN_TESTS(tests, argc, argv);
}
