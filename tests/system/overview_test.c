// SPDX-License-Identifier: GPL-2.0-or-later
/* What the user is told: `hytrace info`, the status line and the summary. */
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "support/puppet.h"

static char *line_of(const char *info, const struct recorded_thread *thread)
{
	const char *line = strstr(info, test_format("\n%7ld %7ld ", thread->pid, thread->tid));

	assert_non_null(line);
	return test_format("%.*s\n", (int)strcspn(line + 1, "\n"), line + 1);
}

static long indent_of(const char *info, const struct recorded_thread *thread)
{
	char *line = line_of(info, thread);

	return strrchr(line, ' ') - line;
}

static void info_shows_the_tree_and_how_each_ended(UNUSED void **state)
{
	static const char script[] = "./failing -c 'life marks 1; exit 3'\n"
				     "./killed -c 'kill -KILL $$'\n"
				     "exit 0\n";
	const struct recorded_thread *top, *failing, *killed, *life;
	struct recording *recording;
	char *info;

	test_write_file("script", script, strlen(script));
	run_ok("ln -s /bin/sh failing && ln -s /bin/sh killed");
	recording = record(MARKS " -- sh script");
	top = recording_named(recording, "sh");
	failing = recording_named(recording, "failing");
	killed = recording_named(recording, "killed");
	life = recording_named(recording, "life");
	assert_int_equal(failing->ppid, top->pid);
	assert_int_equal(life->ppid, failing->pid);
	assert_true(failing->start_ns < life->start_ns && life->start_ns < life->end_ns);
	/* A thread ends at its last switch, which can come long after its parent has moved on. */
	assert_true(life->start_ns < killed->start_ns && life->end_ns < recording->end_ns);
	assert_int_equal(failing->exit_status, 3);
	assert_int_equal(killed->signal, SIGKILL);
	assert_int_equal(killed->exit_status, -1);

	info = run_ok("hytrace info");
	assert_contains(info, "target     sh script\nthreads    4 in 4 processes");
	assert_contains(line_of(info, failing), " exit 3 ");
	assert_contains(line_of(info, killed), " SIGKILL ");
	assert_contains(line_of(info, life), test_format("  exit 0   data.%ld ", life->tid));
	assert_int_equal(indent_of(info, failing), indent_of(info, top) + 2);
	assert_int_equal(indent_of(info, life), indent_of(info, top) + 4);
	assert_int_equal(indent_of(info, killed), indent_of(info, top) + 2);
}

static long kernel_cpu_ns(const struct puppet *puppet)
{
	const char *task = test_format("/proc/%d/task/%d", puppet->pid, puppet->helper_tid);

	WAIT_UNTIL(strstr(test_read_file(test_format("%s/stat", task)), ") S "));
	return atol(test_read_file(test_format("%s/schedstat", task)));
}

static void cpu_time_is_exact_and_counts_from_attach(UNUSED void **state)
{
	struct puppet puppet = puppet_start();
	struct process *recorder;
	long before_ns, used_ns;

	puppet_do(&puppet, "@burn 50000");
	before_ns = kernel_cpu_ns(&puppet);
	recorder = recorder_start("-p %d", puppet.pid);
	puppet_do(&puppet, "@burn 30000");
	used_ns = kernel_cpu_ns(&puppet) - before_ns;
	recorder_stop(recorder);
	assert_in_range(recording_named(recording_read_finished(), "helper")->cpu_ns,
			used_ns - 100000, used_ns + 100000);
}

static void the_summary_says_what_was_recorded_and_what_is_next(UNUSED void **state)
{
	struct outcome outcome = run("hytrace -o run.data -- swarm -n 2 -c 50000");

	assert_string_equal(outcome.out, "");
	assert_contains(outcome.err, "hytrace: tracing swarm -n 2 -c 50000: cpu-clock at 999 Hz\n");
	assert_contains(outcome.err, test_format("hytrace: 3 threads, %ld samples (",
						 recording_read("run.data")->samples));
	assert_contains(outcome.err, "hytrace: samples account for ");
	assert_contains(outcome.err, " to run.data; next: hytrace report run.data\n");
	assert_lacks(outcome.err, "\r");
}

static char *read_until(int terminal, const char *text)
{
	char *all = "", chunk[4096];

	while (!strstr(all, text)) {
		ssize_t got = read(terminal, chunk, sizeof(chunk));

		if (got <= 0)
			fail_msg("the terminal never showed \"%s\":\n%s", text, all);
		all = test_format("%s%.*s", all, (int)got, chunk);
	}
	return all;
}

static void a_terminal_gets_one_live_status_line(UNUSED void **state)
{
	AUTO_CLOSE int terminal = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
	struct puppet puppet = puppet_start();
	struct process *recorder;

	assert_false(terminal < 0 || grantpt(terminal) || unlockpt(terminal));
	recorder = process_start("env TERM=xterm hytrace " MARKS " -p %d 2>%s", puppet.pid,
				 ptsname(terminal));
	read_until(terminal, "threads: 2 live, 2 with rings, 2 in all  samples: 0");
	puppet_do(&puppet, "threads 0 3");
	assert_lacks(read_until(terminal, "5 in all  samples: 30"), "\n");
	kill(process_pid(recorder), SIGINT);
	assert_contains(read_until(terminal, "next: "), "hytrace: 5 threads, 30 samples");
	recorder_wait(recorder);
}

static void a_crash_is_pointed_out(UNUSED void **state)
{
	static const char script[] =
		"ulimit -c 0\n./doomed -c 'kill -SEGV $$'\n./ended -c 'kill $$'\nexit 0\n";
	const char *text;
	long pid;

	test_write_file("script", script, strlen(script));
	run_ok("ln -s /bin/sh doomed && ln -s /bin/sh ended");
	text = run_ok("hytrace -o run.data -e syscalls:sys_enter_kill -- sh script 2>&1");
	assert_contains(text, "(doomed) was killed by SIGSEGV; for its last events: ");
	pid = recording_named(recording_read("run.data"), "doomed")->pid;
	text = run_ok("hytrace report run.data");
	assert_contains(
		text,
		test_format(
			"process %ld (doomed) was killed by SIGSEGV; for its last events: hytrace script --pid %ld run.data | tail\n",
			pid, pid));
	assert_lacks(text, "SIGTERM");
	assert_contains(run_ok("hytrace script --pid %ld run.data | tail -1", pid),
			") killed by SIGSEGV\n");
	assert_string_equal(
		run_ok("hytrace script --json run.data | grep -o '\"signal\":[0-9]*' | sort"),
		"\"signal\":11\n\"signal\":15\n");
}

static void children_that_are_left_out_are_mentioned(UNUSED void **state)
{
	struct process *parent = process_start("sh -c 'sleep 600 & echo child $!; wait'");
	const char *child = process_expect(parent, "child ");
	pid_t pid = process_pid(parent);

	assert_contains(run_ok("hytrace -d 1ms -p %d 2>&1", pid),
			"hytrace: 1 child process is not traced; -f adds descendants\n");
	assert_lacks(run_ok("hytrace -d 1ms -f -p %d 2>&1", pid), "not traced");
	assert_lacks(run_ok("hytrace -d 1ms -p %d,%s 2>&1", pid, child), "not traced");
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(info_shows_the_tree_and_how_each_ended),
		TEST(cpu_time_is_exact_and_counts_from_attach),
		TEST(the_summary_says_what_was_recorded_and_what_is_next),
		TEST(a_terminal_gets_one_live_status_line),
		TEST(a_crash_is_pointed_out),
		TEST(children_that_are_left_out_are_mentioned),
	};

	return RUN_TESTS(tests, argc, argv);
}
