// SPDX-License-Identifier: GPL-2.0-or-later
/* record --syscalls, and the strings of the syscalls:* events. */
#include <signal.h>

#include "support/recording.h"

#define MISSING "openat(AT_FDCWD, \"untouched\", O_RDONLY) = -1 ENOENT"

static char *longest_path(void)
{
	char *path = test_keep(calloc(1, 4096));

	for (size_t i = 0; i < 4095; i++)
		path[i] = "a/"[i % 2];
	return path;
}

static void each_view_shows_them(UNUSED void **state)
{
	char *script, *slices;

	record("--syscalls --off-cpu -- sh -c 'caller awkward; swarm -n 3 -m 50'");
	script = run_ok("hytrace script");
	assert_contains(script, MISSING);
	assert_contains(script, test_format("\"%s\", O_RDONLY) = -1 ENOENT", longest_path()));
	assert_contains(script, "--- SIGCHLD {si_signo=SIGCHLD, si_code=CLD_EXITED");
	assert_int_equal(count_lines_with(script, " lseek(-1, "), 150);
	assert_string_equal(
		run_ok("hytrace script --json | jq -c '.syscall | select(.paths == [\"untouched\"]) | .errno'"),
		"\"ENOENT\"\n");
	assert_string_equal(run_ok("hytrace report --limit 0 | awk '/ lseek  / { print $1, $2 }'"),
			    "150 150\n");
	assert_int_equal(count_lines_with(run_ok("hytrace report --sort pid"), "call:"), 1);
	slices = run_ok(
		"hytrace export --format perfetto >out && /usr/bin/python3 %s <out | grep ^slice",
		test_source("tests/support/perfetto_lines.py"));
	assert_int_equal(count_lines_with(slices, " lseek "), 150);
	assert_contains(slices, "\"untouched\"");
	assert_int_equal(perf_script_count(RECORDING, "-G", "result=-9"),
			 count_lines_with(script, " = -1 EBADF"));
}

/* The read of the shell begins in one recording and ends in the next. */
static void parts_and_snapshots_have_them(UNUSED void **state)
{
	static const char *const modes[] = { "--switch-output=signal", "--overwrite" };

	for (size_t i = 0; i < ARRAY_SIZE(modes); i++) {
		struct process *recorder = recorder_start(
			"--syscalls %s -- sh -c 'caller awkward; echo half; read _; swarm -m 50'",
			modes[i]);

		process_expect(recorder, "half");
		kill(process_pid(recorder), SIGUSR2);
		process_expect(recorder, RECORDING ".2");
		recorder_wait(recorder);
		assert_contains(run_ok("hytrace script " RECORDING ".2*"), MISSING);
		assert_int_equal(count_lines_with(run_ok("hytrace script"), " lseek(-1, "), 50);
		perf_script(RECORDING, "-G");
		run_ok("rm -r " RECORDING "*");
	}
}

static void a_flight_recorder_keeps_the_last_calls(UNUSED void **state)
{
	char *script;

	run_ok("hytrace --syscalls --overwrite --budget 2M -- sh -c 'swarm -m 50000; caller awkward'");
	script = run_ok("hytrace script --event 'call:*'");
	assert_contains(script, MISSING);
	assert_in_range(count_lines_with(script, " lseek(-1, "), 1, 49999);
}

static void secrets_stay_out(UNUSED void **state)
{
	run_ok("SECRET=hunter2 hytrace --syscalls --string-limit 4096 -g -- sh -c '/bin/true opensesame; :'");
	assert_contains(run_ok("hytrace script"), "[\"/bin/true\", \"opensesame\"]");
	assert_int_equal(run("grep -rqa hunter2 " RECORDING).status, 1);
	run_ok("hytrace --syscalls --no-argv -- sh -c '/bin/true opensesame; :'");
	assert_contains(run_ok("hytrace script"), "execve(\"/bin/true\", 0x");
	assert_int_equal(run("grep -rqa opensesame " RECORDING).status, 1);
}

/* A few events are attached one by one, and many share a program. */
static void tracepoints_have_whole_strings(UNUSED void **state)
{
	static const char *const events[] = { "syscalls:sys_*_openat", "syscalls:*" };

	for (size_t i = 0; i < ARRAY_SIZE(events); i++) {
		char *script, *whole = test_format(" \"%s\", flags: ", longest_path());

		record("-e '%s' -- caller awkward", events[i]);
		script = run_ok("hytrace script --event 'syscalls:sys_*_openat'");
		assert_int_equal(count_lines_with(script, whole), 2);
		assert_int_equal(count_lines_with(script, " \"untouched\", flags: "), 1);
		assert_int_equal(count_lines_with(script, "filename: 0x00001234, flags: "), 2);
		assert_lacks(script, "\"\"");
		assert_contains(run_ok("hytrace script --json"), "\"__filename_val\":null");
		script = perf_script(RECORDING, "-G");
		assert_contains(script, whole);
		assert_contains(script, "filename: 0x00001234, flags: ");
	}
}

static void without_bpf_the_formats_are_the_kernels(UNUSED void **state)
{
	run_ok("forbid bpf hytrace -e 'syscalls:sys_*_openat' -- caller awkward");
	assert_contains(run_ok("hytrace script"), "openat(dfd: 0xffffff9c, filename: 0x00001234");
	assert_lacks(run_ok("hytrace script --json"), "__arg2_val");
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(each_view_shows_them),
		TEST(parts_and_snapshots_have_them),
		TEST(a_flight_recorder_keeps_the_last_calls),
		TEST(secrets_stay_out),
		TEST(tracepoints_have_whole_strings),
		TEST(without_bpf_the_formats_are_the_kernels),
	};

	return RUN_TESTS(tests, argc, argv);
}
