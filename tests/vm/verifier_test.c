// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Flags decide which BPF code the verifier sees. These few runs show it all, and check each source.
 */
#include "support/guest.h"

#define SWARM " -- swarm -n 2 -j 2 -m 10 -s 5000 -c 100000"

static long weight_of(const char *event, const char *frames)
{
	return guest_weight(guest_folded(test_format("-e %s", event)), frames);
}

static void check_waits(void)
{
	char *stacks = guest_folded("-e offcpu-time");

	/* The stack ends in the scheduler, with none of the tracer's own frames on top. */
	assert_true(guest_weight(stacks, ";do_nanosleep;schedule;__schedule ") > 0);
	assert_lacks(stacks, "bpf_");
	assert_true(weight_of("hytrace:waker", ";try_to_wake_up ") > 0);
}

static void filters_probes_and_waits_with_frame_pointers(UNUSED void **state)
{
	char *events;

	record("-g --off-cpu --rings always " MARKS " --filter 'whence == 1 && offset < 5' "
	       "-e sched:sched_process_exit --filter 'comm ~ \"sw*\"' "
	       "-e cpu-clock,page-faults,uprobe:%s:swarm_task" SWARM,
	       test_built("tests/workloads/swarm"));
	assert_marks(RECORDING, 1, 1, 5);
	events = perf_script(RECORDING, "-F event");
	assert_int_equal(count_lines_with(events, "sched_process_exit"), 3);
	assert_int_equal(count_lines_with(events, "swarm_task"), 2);
	assert_true(count_lines_with(events, "page-faults") > 0);
	assert_true(weight_of("cpu-clock", ";swarm_task;swarm_burn") > 0);
	check_waits();
}

/* Unwinding is slow here, so there are few samples to unwind. */
static void all_system_calls_and_waits_with_stack_copies(UNUSED void **state)
{
	record("--call-graph dwarf --off-cpu --rings never -F 99 "
	       "-e 'syscalls:sys_enter_*,sched:sched_process_exit,cpu-clock,kprobe:ksys_lseek'" SWARM);
	assert_int_equal(perf_script_count(RECORDING, "-G -F event", "sys_enter_lseek"), 20);
	assert_int_equal(weight_of("kprobe:ksys_lseek --no-inline", ";swarm_task;"), 20);
}

/* The syscalls' records differ in length. */
static void hits_with_no_option(UNUSED void **state)
{
	record("-g " MARKS ",syscalls:sys_exit_lseek,sched:sched_process_exit,cpu-clock" SWARM);
	assert_int_equal(perf_script_count(RECORDING, "-G", "sys_enter_lseek: fd: 0xffffffff"), 20);
	assert_int_equal(perf_script_count(RECORDING, "-G", "sys_exit_lseek: 0xfffffffffffffff7"),
			 20);
}

/* In a PID namespace, ids are read by other code. */
static void flight_recorder(UNUSED void **state)
{
	run_ok("unshare -pf --mount-proc hytrace --overwrite --snapshot-on crash --snapshot-on syscalls:sys_enter_reboot "
	       "-g --off-cpu " MARKS ",cpu-clock,kprobe:ksys_lseek" SWARM);
	assert_marks(RECORDING, 0, 1, 10);
}

/* The time-stamp counter is the one counter that an emulated CPU has. */
static void counters_read_at_each_switch(UNUSED void **state)
{
	char *counts = run_ok("hytrace stat -q -e msr/tsc/ " MARKS SWARM " 2>&1 | tr -s ' '");

	assert_contains(counts, " 20 syscalls:sys_enter_lseek");
	assert_contains(counts, " msr/tsc/");
	assert_lacks(counts, " 0 msr/tsc/");
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		GUEST_TEST(filters_probes_and_waits_with_frame_pointers),
		GUEST_TEST(all_system_calls_and_waits_with_stack_copies),
		GUEST_TEST(hits_with_no_option),
		GUEST_TEST(flight_recorder),
		GUEST_TEST(counters_read_at_each_switch),
	};

	return RUN_TESTS(tests, argc, argv);
}
