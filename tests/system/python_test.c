// SPDX-License-Identifier: GPL-2.0-or-later
/* Python's frames. HYTRACE_TEST_PYTHON names an interpreter other than the distribution's. */
#include <signal.h>
#include <unistd.h>

#include "support/recording.h"

#define FOLDED "hytrace export --format folded"

static const char *python(void)
{
	return getenv("HYTRACE_TEST_PYTHON") ?: "/usr/bin/python3";
}

static struct process *start_snake(const char *part)
{
	return workload_start("%s %s %s", python(), test_source("tests/workloads/snake.py"), part);
}

/* Returns the recorder, once it knows the interpreter and the workload has been told to go. */
static struct process *attach(struct process *snake, const char *arguments)
{
	struct process *recorder = process_start("hytrace %s --verbose -p %d --follow-forks",
						 arguments, process_pid(snake));

	process_expect(recorder, "a file holds runtime");
	WAIT_UNTIL(!access(RECORDING, F_OK));
	process_send(snake, "go\n");
	return recorder;
}

static void record_snake(const char *part, const char *flags)
{
	struct process *snake = start_snake(part), *recorder = attach(snake, flags);

	assert_int_equal(process_wait(snake).status, 0);
	recorder_wait(recorder);
}

static long check(const char *what)
{
	return atol(run_ok("hytrace script --json | /usr/bin/python3 %s %s",
			   test_source("tests/support/snake_check.py"), what));
}

static void serve(struct process *snake, const char *request)
{
	process_send(snake, test_format("%s\n", request));
	process_expect(snake, "done");
}

static void frames_are_those_that_python_sees(UNUSED void **state)
{
	record_snake("marks", MARKS " -g");
	assert_true(check("marks") > 360);
	assert_contains(run_ok(FOLDED " --interpreter-frames"),
			"_PyEval_EvalFrameDefault;delegate;");
}

static void shares_are_right_in_every_view(UNUSED void **state)
{
	char *perf;

	record_snake("shares", "");
	assert_int_equal(check("shares"), 7);
	assert_true(atof(run_ok("hytrace info --json | jq .user_stacks.whole_percent")) >= 98);
	assert_string_equal(
		run_ok("hytrace report --no-children --json | jq -r '[.events[0].rows[].symbol] | any(. == \"spin\")'"),
		"true\n");
	assert_contains(run_ok("hytrace report --sort srcline"), "snake.py:");
	assert_contains(run_ok("hytrace script"), " spin (/");
	assert_contains(run_ok(FOLDED " | grep share_thread"), "größe-1;");
	assert_contains(run_ok("hytrace export --format flamegraph -o -"), "<rect class=\"python");
	run_ok("hytrace export --format pprof -o - | zcat | grep -aq share_asyncio");
	run_ok("hytrace export --format perfetto -o - | grep -aq share_asyncio");

	perf = run_ok("perf script -i " RECORDING " -F comm,ip,sym");
	assert_contains(perf, "_PyEval_EvalFrameDefault");
	assert_int_equal(atol(run_ok("perf script -i " RECORDING " -G -F tid | wc -l")),
			 recording_read(RECORDING)->samples);
	run_ok("hytrace export --format perf -o one.data");
	assert_lacks(run_ok(FOLDED " one.data"), "Python]");
}

/* The recorder is stopped until they have all gone. */
static void brief_processes_keep_their_names(UNUSED void **state)
{
	struct process *snake = start_snake("serve"), *recorder = attach(snake, MARKS " -g");

	recorder_freeze(recorder);
	serve(snake, "brief ()");
	kill(process_pid(recorder), SIGCONT);
	recorder_stop(recorder);
	assert_int_equal(atol(run_ok(FOLDED " | grep -c '<module> (<string>);brief_[0-9]*;'")), 20);
}

static void waiting_for_the_gil_is_named(UNUSED void **state)
{
	char *report;

	record_snake("gil", "--off-cpu");
	report = run_ok("hytrace report --wall --limit 0");
	assert_contains(report, "went on waiting for Python's GIL");
	assert_contains(report, "blocked on the GIL: rival-");
	/* No other wait is. */
	assert_lacks(run_ok(FOLDED " -e offcpu-time | grep -e nanosleep -e do_select"), "GIL");
	assert_lacks(run_ok(FOLDED " -e offcpu-time | grep sem_wait"), "GIL");
	assert_true(atol(run_ok("hytrace report --wall --json | jq .wall.gil_ns")) > 0);
}

static void threads_have_pythons_names(UNUSED void **state)
{
	struct process *snake = start_snake("serve"), *recorder = attach(snake, MARKS " -g");

	/* The name is read while the thread lives. */
	serve(snake, "marked = threading.Event()");
	serve(snake, "threading.Thread(target=lambda: (mark(), marked.set(), time.sleep(999)), "
		     "name='größe-größeü', daemon=True).start(); marked.wait()");
	recorder_stop(recorder);
	assert_contains(run_ok("hytrace info"), "{größe-größe}");
	assert_contains(run_ok(FOLDED " | grep ';mark;'"), "größe-größe;");
}

static void a_stack_too_deep_is_marked_as_cut(UNUSED void **state)
{
	struct process *snake = start_snake("serve"), *recorder = attach(snake, MARKS " -g");
	char *folded;

	serve(snake, "sys.setrecursionlimit(5000); recurse(1500, mark)");
	recorder_stop(recorder);
	folded = run_ok(FOLDED " | grep 'recurse;mark;'");
	assert_int_equal(count_lines_with(folded, ";[cut];"), count_lines_with(folded, "recurse"));
	assert_lacks(folded, "_start;");
}

static void snapshots_and_parts_have_the_names(UNUSED void **state)
{
	static const char *const modes[][2] = { { "--overwrite", "snapshot " },
						{ "--switch-output signal", "part " } };

	for (size_t i = 0; i < ARRAY_SIZE(modes); i++) {
		struct process *snake = start_snake("serve"),
			       *recorder = attach(snake, modes[i][0]);

		/* The second has no news of what the first has used. */
		for (int turn = 0; turn < 2; turn++) {
			char *folded;

			serve(snake, test_format("turn_%d", turn));
			kill(process_pid(recorder), SIGUSR2);
			folded = run_ok(FOLDED " %s",
					strtok(process_expect(recorder, modes[i][1]), ":"));
			assert_contains(folded, test_format("turn_%d;contend", turn));
			assert_lacks(folded, "[unknown Python]");
		}
		recorder_stop(recorder);
		run_ok("rm -r " RECORDING "*");
	}
}

static void live_views_have_the_names(UNUSED void **state)
{
	struct process *snake = start_snake("serve"), *recorder = attach(snake, "--print"), *top;

	serve(snake, "printed");
	process_expect(recorder, " printed (<string>:1)");
	recorder_stop(recorder);
	top = process_start("hytrace top -p %d", process_pid(snake));
	process_send(snake, "while True: contend()\n");
	process_expect(top, "contend");
}

/* Its Python is in a mount that only it has, and is deleted before the recording is read. */
static void names_outlast_a_container(UNUSED void **state)
{
	struct process *snake, *recorder;

	run_ok("mkdir root");
	snake = workload_start(
		"unshare -mpf --kill-child sh -c 'mount -t tmpfs none root && cp %1$s root && cp $(realpath %2$s) root/python && "
		"PYTHONHOME=$(%2$s -c \"import sys; print(sys.base_prefix)\") LD_LIBRARY_PATH=$(dirname %2$s)/../lib exec root/python root/snake.py gil'",
		test_source("tests/workloads/snake.py"), python());
	recorder = attach(snake, "");
	assert_int_equal(process_wait(snake).status, 0);
	recorder_wait(recorder);
	assert_contains(run_ok(FOLDED " | grep ^rival-2"), "run;contend");
}

static void lost_names_are_told_of(UNUSED void **state)
{
	record_snake("gil", "");
	run_ok("truncate -s 100 " RECORDING "/hytrace/names");
	assert_contains(run_ok("hytrace report"), "hytrace/names cannot be read: it is damaged");
	assert_contains(run_ok(FOLDED), "[unknown Python]");
}

/* Programs that export what those interpreters do. */
static void other_pythons_get_one_note(UNUSED void **state)
{
	static const char *const kinds[][2] = {
		{ "", "a Python older than 3.9" },
		{ "const int Py_Version = 0x036300f0;",
		  "Python 3.99, so its stacks are native only" },
		{ "const int Py_Version = 0x030d00f0; int _Py_DecRefShared;",
		  "a free-threaded Python" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		struct process *program, *recorder;

		run_ok("echo 'int Py_GetVersion, PyCode_Type, _PyRuntime, getchar(); %s int main() { getchar(); }' | "
		       "gcc -rdynamic -o other -x c -",
		       kinds[i][0]);
		program = process_start("./other");
		recorder = process_start("hytrace -p %d", process_pid(program));
		process_expect(recorder, kinds[i][1]);
		process_wait(program);
		recorder_wait(recorder);
		assert_int_equal(count_lines_with(recording_read(RECORDING)->notes, "Python"), 1);
	}
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(frames_are_those_that_python_sees),  TEST(shares_are_right_in_every_view),
		TEST(brief_processes_keep_their_names),	  TEST(waiting_for_the_gil_is_named),
		TEST(threads_have_pythons_names),	  TEST(a_stack_too_deep_is_marked_as_cut),
		TEST(snapshots_and_parts_have_the_names), TEST(live_views_have_the_names),
		TEST(names_outlast_a_container),	  TEST(lost_names_are_told_of),
		TEST(other_pythons_get_one_note),
	};

	return RUN_TESTS(tests, argc, argv);
}
