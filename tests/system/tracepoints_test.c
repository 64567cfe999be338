// SPDX-License-Identifier: GPL-2.0-or-later
/* A tracepoint's fields are the same by the bridge, by a ring, and in `perf record`. */
#include "support/puppet.h"

#define LONG_NAME "./a-name-that-is-much-longer-than-the-fixed-part-of-any-of-these-records"

static char *fields_of(const char *event, const char *mode, struct puppet *puppet,
		       void (*act)(struct puppet *))
{
	bool by_ring = !strcmp(mode, "always");
	struct process *recorder =
		recorder_start("-e %s --rings %s -p %d", event, mode, puppet->pid);
	struct recording *recording;

	recorder_await_rings(recorder, by_ring ? PUPPET_THREADS : 0);
	act(puppet);
	recorder_stop(recorder);
	recording = recording_read_finished();
	assert_int_equal(recording->lost, 0);
	assert_int_equal(recording->bridged, by_ring ? 0 : recording->samples);
	return perf_script(RECORDING, "-F trace:pid,tid,event,trace");
}

static char *fields_in_perf(const char *event, struct puppet *puppet, void (*act)(struct puppet *))
{
	struct process *perf = workload_start(
		"unshare -m perf record -o perf.data -q -N --no-bpf-event -e %s -p %d "
		"-- sh -c 'echo ready; cat'",
		event, puppet->pid);

	act(puppet);
	assert_int_equal(process_wait(perf).status, 0);
	return perf_script("perf.data", "-F trace:pid,tid,event,trace");
}

static char *without_repeats(const char *lines)
{
	test_write_file("lines", lines, strlen(lines));
	return run_ok("uniq lines");
}

/*
 * perf 6.1 on a loaded machine has been seen to record one hit twice. If that is all the
 * difference, perf alone is asked again.
 */
static void assert_perf_agrees(const char *fields, const char *event, struct puppet *puppet,
			       void (*act)(struct puppet *))
{
	char *perfs = fields_in_perf(event, puppet, act);

	if (strlen(perfs) > strlen(fields) &&
	    !strcmp(without_repeats(perfs), without_repeats(fields))) {
		print_message("perf repeated a hit, and is asked again:\n%s", perfs);
		perfs = fields_in_perf(event, puppet, act);
	}
	assert_string_equal(fields, perfs);
}

static char *check_fields(const char *event, void (*act)(struct puppet *))
{
	struct puppet puppet = puppet_start();
	char *fields = fields_of(event, "never", &puppet, act);

	assert_string_equal(fields_of(event, "always", &puppet, act), fields);
	assert_perf_agrees(fields, event, &puppet, act);
	return fields;
}

static void exec_by_two_names(struct puppet *puppet)
{
	puppet_exec(puppet, "p");
	puppet_exec(puppet, LONG_NAME);
}

static void strings_of_any_length(UNUSED void **state)
{
	const char *event = "sched:sched_process_exec";
	struct puppet puppet = puppet_start();
	char *fields;

	run_ok("ln -s %s p && ln -s p " LONG_NAME, test_built("tests/workloads/puppet"));
	fields = fields_of(event, "never", &puppet, exec_by_two_names);
	assert_contains(fields, "filename=p pid=");
	assert_contains(fields, "filename=" LONG_NAME " pid=");
	assert_perf_agrees(fields, event, &puppet, exec_by_two_names);
}

static void wait_under_two_names(struct puppet *puppet)
{
	puppet_do(puppet, "name p");
	puppet_do(puppet, "release");
	puppet_do(puppet, "name fifteen-letters");
	puppet_do(puppet, "release");
}

/* Newer kernels store this name as a __data_loc string, with fixed fields after its place. */
static void strings_among_other_fields(UNUSED void **state)
{
	char *fields = check_fields("sched:sched_process_wait", wait_under_two_names);

	assert_contains(fields, "comm=p pid=");
	assert_contains(fields, "comm=fifteen-letters pid=");
}

static void rename_and_back(struct puppet *puppet)
{
	puppet_do(puppet, "name fifteen-letters");
	puppet_do(puppet, "name puppet");
}

static void arrays_of_fixed_length(UNUSED void **state)
{
	assert_contains(check_fields("task:task_rename", rename_and_back),
			"oldcomm=puppet newcomm=fifteen-letters");
}

static void open_missing_file(struct puppet *puppet)
{
	puppet_do(puppet, "open missing");
}

/* Only the newest kernels give perf the path itself. */
static void system_call_arguments_and_results(UNUSED void **state)
{
	const char *events = "syscalls:sys_enter_openat,syscalls:sys_exit_openat";
	struct puppet puppet = puppet_start();
	char *fields = fields_of(events, "never", &puppet, open_missing_file);
	char *path = strstr(fields, " \"missing\"");

	assert_string_equal(fields_of(events, "always", &puppet, open_missing_file), fields);
	assert_int_equal(count_lines_with(fields, "sys_enter_openat"), 1);
	assert_contains(fields, "0xfffffffffffffffe");
	assert_non_null(path);
	if (!strstr(fields_in_perf(events, &puppet, open_missing_file), "missing"))
		fields = test_format("%.*s%s", (int)(path - fields), fields, strchr(path, ','));
	assert_perf_agrees(fields, events, &puppet, open_missing_file);
}

static void open_long_paths(struct puppet *puppet)
{
	for (int length = 61; length <= 66; length++)
		puppet_do(puppet, "open %0*d", length, 7);
	puppet_do(puppet, "open %0200d", 7);
}

/* The kernel's own record has at most the start of such a path. */
static void long_paths_are_whole(UNUSED void **state)
{
	const char *event = "syscalls:sys_enter_openat";
	struct puppet puppet = puppet_start();
	char *fields = fields_of(event, "never", &puppet, open_long_paths);

	assert_string_equal(fields_of(event, "always", &puppet, open_long_paths), fields);
	assert_int_equal(count_lines_with(fields, "007\", flags: "), 7);
	assert_contains(fields, test_format(" \"%0200d\"", 7));
}

static void several_events_at_once(UNUSED void **state)
{
	long marks = scaled(40000);
	struct recording *recording =
		record(MARKS ",cpu-clock -e syscalls:sys_exit_lseek -e sched:sched_process_exit "
			     "-- swarm -n 2 -j 2 -m %ld -c 100000",
		       marks);
	char *events = perf_script(RECORDING, "-F event");

	assert_marks(RECORDING, 0, 1, marks);
	assert_int_equal(count_lines_with(events, "sys_exit_lseek"), 2 * marks);
	assert_int_equal(count_lines_with(events, "sched_process_exit"), 3);
	assert_true(count_lines_with(events, "cpu-clock") >= 100);
	assert_int_equal(count_lines_with(events, ":"), recording->samples);
	assert_int_equal(recording->lost, 0);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(strings_of_any_length),  TEST(strings_among_other_fields),
		TEST(arrays_of_fixed_length), TEST(system_call_arguments_and_results),
		TEST(long_paths_are_whole),   TEST(several_events_at_once),
	};

	return RUN_TESTS(tests, argc, argv);
}
