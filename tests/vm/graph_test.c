// SPDX-License-Identifier: GPL-2.0-or-later
/* `hytrace graph`. Linux 6.1 hooks with kprobes, and 6.12 with fprobes. */
#include <signal.h>

#include "support/guest.h"

static char *query(const char *filter)
{
	return run_ok("jq -sjc '%s' out", filter);
}

static void the_first_einval_is_found_with_no_glob(UNUSED void **state)
{
	struct process *neighbour =
		process_start("sh -c 'while laggard sockopt; do sleep 1; done'");
	struct outcome outcome =
		run("hytrace graph __sys_setsockopt --errors=EINVAL -- laggard sockopt");

	kill(process_pid(neighbour), SIGKILL);
	assert_int_equal(outcome.status, 0);
	assert_contains(outcome.err, "3 calls of __sys_setsockopt, 1 shown");
	assert_contains(outcome.out, "  __sys_setsockopt(fd=3, level=6, optname=4, ");
	assert_contains(outcome.out, "      tcp_sock_set_keepidle_locked(sk=0xffff");
	assert_contains(outcome.out, ", val=-1) = -22 (EINVAL)  <- first EINVAL\n");
}

static void calls_nest_and_slow_ones_are_picked(UNUSED void **state)
{
	run_ok("hytrace graph hrtimer_nanosleep --allow 'do_nanosleep,schedule,hrtimer_start*' --deny 'hrtimer_start*' "
	       "--min 25ms --json -o out -- laggard sleeps");
	assert_in_range(atol(query("length")), 20, 100);
	assert_string_equal(
		query("map(select(.args.rqtp == 30000000) | [.. | .function? // empty][:3]) | [length, unique]"),
		"[20,[[\"hrtimer_nanosleep\",\"do_nanosleep\",\"schedule\"]]]");
	assert_string_equal(
		query("map(.duration_ns >= 25e6 and .duration_ns >= .calls[0].duration_ns) | all"),
		"true");
}

/* With kprobes, the kernel follows only about sixteen of them. */
static void a_missed_return_moves_no_call(UNUSED void **state)
{
	run_ok("echo | hytrace graph hrtimer_nanosleep --allow do_nanosleep --json -o out -- swarm -h -n 50 -j 50 -m 1 -s 1000000");
	assert_string_equal(
		query("[length, (map([.. | .function? // empty] - [\"preempt_schedule_irq\"]) | unique)]"),
		"[50,[[\"hrtimer_nanosleep\",\"do_nanosleep\"]]]");
	assert_string_equal(query("map(.result == 0 or .return_missed or .unfinished) | all"),
			    "true");
}

static long hooked_functions(void)
{
	return atol(run_ok("unshare -m sh -c 'mount -t tracefs tracefs /sys/kernel/tracing"
			   " && grep -c ^[a-z_] /sys/kernel/tracing/enabled_functions || true'"));
}

static void nothing_outlives_sigkill(UNUSED void **state)
{
	struct puppet puppet = puppet_start();
	struct process *recorder =
		recorder_start("graph tcp_sendmsg --allow '%s' -p %d",
			       scaled(100) > 2 ? "tcp_*,inet_*" : "tcp_v4_*", puppet.pid);

	assert_true(hooked_functions() > (scaled(100) > 2 ? 500 : 20));
	kill(process_pid(recorder), SIGKILL);
	assert_int_equal(process_wait(recorder).status, 128 + SIGKILL);
	WAIT_UNTIL(!hooked_functions());
	WAIT_UNTIL(!strstr(run_ok("bpftool prog list"), "hytrace"));
	puppet_do(&puppet, "marks 0 0 10");
}

static void mistakes_and_dangers_are_refused(UNUSED void **state)
{
	static const char *const cases[][2] = {
		{ "vfs_raed", "did you mean vfs_read?" },
		{ "_raw_spin_lock", "could recurse, or hang the machine" },
		{ "vfs_read --allow 'bpf_ringbuf_*'",
		  "matches no kernel function that can be hooked safely" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct outcome outcome = run("hytrace graph %s -- touch launched", cases[i][0]);

		assert_int_equal(outcome.status, 2);
		assert_contains(outcome.err, cases[i][1]);
	}
	assert_string_equal(run_ok("ls"), "");
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		GUEST_TEST(the_first_einval_is_found_with_no_glob),
		GUEST_TEST(calls_nest_and_slow_ones_are_picked),
		GUEST_TEST(a_missed_return_moves_no_call),
		GUEST_TEST(nothing_outlives_sigkill),
		GUEST_TEST(mistakes_and_dangers_are_refused),
	};

	return RUN_TESTS(tests, argc, argv);
}
