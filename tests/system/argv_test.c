// SPDX-License-Identifier: GPL-2.0-or-later
/* Command lines: of execs, of processes at attach, and titles; in each view; and their absence. */
#include <signal.h>

#include "support/recording.h"

#define TITLE "retitle: a worker with a title that is longer than its arguments were"
#define SECRET_FIRST "env -i SECRET=hunter2 PATH=$PATH "
#define COUNT_TO(n) "'i=0; while [ $i -lt " #n " ]; do i=$((i+1)); done'"

/* For each leader of this name, in JSON. */
static char *commands_of(const char *recording, const char *comm)
{
	return run_ok(
		"hytrace info --json %s | jq -c '.threads[] | select(.pid == .tid and .comm == \"%s\") | .argv'",
		recording, comm);
}

static bool recording_has(const char *text)
{
	return !run("grep -rqaF '%s' " RECORDING, text).status;
}

static void every_brief_exec_has_its_own(UNUSED void **state)
{
	static const char *const modes[] = { "", "--overwrite -e sched:sched_process_exit" };

	for (size_t i = 0; i < ARRAY_SIZE(modes); i++) {
		run_ok(SECRET_FIRST
		       "hytrace %s -- sh -c 'for i in $(seq 100); do /bin/true $i \"a b\" \"\"; done'",
		       modes[i]);
		assert_string_equal(
			commands_of(RECORDING, "true"),
			run_ok("seq 100 | sed 's|.*|[\"/bin/true\",\"&\",\"a b\",\"\"]|'"));
		assert_false(recording_has("hunter2"));
	}
	assert_contains(run_ok("hytrace info"), "    /bin/true 100 a b \n");
	run_ok("unshare -m perf script -i " RECORDING " --show-task-events");
}

static void one_past_the_limit_is_marked(UNUSED void **state)
{
	/* With "/bin/true" and two NULs, 4,085 bytes are the most that fit. */
	run_ok("hytrace -- sh -c 'for n in 4085 4086 100000; do /bin/true $(printf %%0${n}d 0); done'");
	assert_string_equal(
		run_ok("hytrace info --json | jq -c '.threads[] | select(.comm == \"true\") | [(.argv[1] | length), .argv_cut]'"),
		"[4085,null]\n[4085,true]\n[4085,true]\n");
	assert_string_equal(run_ok("hytrace info | grep -c '0 \\[...\\]$'"), "2\n");
}

static void those_at_attach_have_theirs_and_children_inherit(UNUSED void **state)
{
	struct process *shell = process_start("sh -c 'echo up; read x; (:); :' zero 'one two'");
	const char *expected = "[\"sh\",\"-c\",\"echo up; read x; (:); :\",\"zero\",\"one two\"]\n";
	struct process *recorder;

	process_expect(shell, "up");
	recorder = recorder_start("-f -p %d", process_pid(shell));
	process_wait(shell);
	recorder_wait(recorder);
	assert_string_equal(commands_of(RECORDING, "sh"), test_format("%1$s%1$s", expected));
}

static struct process *start_retitle(const char *flags, const char *manner)
{
	struct process *recorder =
		recorder_start("%s -- " SECRET_FIRST "retitle %s", flags, manner);

	process_expect(recorder, "titled");
	return recorder;
}

static void a_title_is_picked_up_and_inherited(UNUSED void **state)
{
	struct process *recorder = start_retitle("", "blank");

	run_ok("until grep -qa 'a worker' " RECORDING "/data.track; do sleep 0.01; done");
	recorder_wait(recorder);
	assert_string_equal(commands_of(RECORDING, "retitle"),
			    "[\"" TITLE "\"]\n[\"" TITLE "\"]\n");
	assert_string_equal(run_ok("hytrace info --json | jq -c '.threads[0].first_argv'"),
			    "[\"retitle\",\"blank\"]\n");
	assert_contains(run_ok("hytrace report --sort pid --cmdline 'a worker'"), TITLE);
}

static void a_title_does_not_bring_the_environment(UNUSED void **state)
{
	struct process *recorder = start_retitle("", "careless");

	run_ok("until grep -qa xxxxxxxx " RECORDING "/data.track; do sleep 0.01; done");
	recorder_wait(recorder);
	assert_contains(run_ok("hytrace info"), "  xxxxxxxxxxxxxxxxx [...]\n");
	assert_string_equal(run("grep -c hunter2 " RECORDING "/data.track").out, "1\n"); /* env's */
}

static void later_parts_and_snapshots_have_them(UNUSED void **state)
{
	static const char *const modes[] = { "--switch-output=signal", "--overwrite" };

	for (size_t i = 0; i < ARRAY_SIZE(modes); i++) {
		struct process *recorder = start_retitle(modes[i], "blank");

		kill(process_pid(recorder), SIGUSR2);
		process_expect(recorder, RECORDING ".2");
		recorder_wait(recorder);
		assert_string_equal(commands_of(RECORDING ".2*", "retitle"), "[\"" TITLE "\"]\n");
		assert_string_equal(commands_of(RECORDING, "retitle"),
				    "[\"" TITLE "\"]\n[\"" TITLE "\"]\n");
		assert_contains(run_ok("hytrace info --json"),
				"\"first_argv\":[\"retitle\",\"blank\"]");
		run_ok("rm -r " RECORDING "*");
	}
}

/* Together they exceed the budget. Each names its own pid, and its child runs no program. */
static void a_flight_recorder_keeps_the_newest_with_their_processes(UNUSED void **state)
{
	const char *script =
		"padding=$(printf %04000d 0)\n"
		"for i in $(seq 300); do sh -c 'exec sh -c \"(:); :\" $$ $0' $padding; done\n";

	test_write_file("storm", script, strlen(script));
	run_ok("hytrace --overwrite --budget 2M -e sched:sched_process_exit -- sh storm");
	assert_string_equal(
		run_ok("hytrace info --json | jq -c '[.threads[] | select(.argv[1] != \"storm\" and .comm == \"sh\") | "
		       ".argv[3] == (.pid | tostring) or .argv[3] == (.ppid | tostring)] | unique'"),
		"[true]\n");
}

static void they_survive_a_kill(UNUSED void **state)
{
	struct process *recorder = recorder_start("-- sh -c 'read x' last-words");

	run_ok("until hytrace info | grep -q '[0-9]  sh .* last-words'; do sleep 0.01; done");
	kill(process_pid(recorder), SIGKILL);
	process_wait(recorder);
	run_ok("hytrace repair");
	assert_contains(commands_of(RECORDING, "sh"), "last-words");
}

static void each_view_shows_and_selects_them(UNUSED void **state)
{
	const char *script = "for file in a.c 'b+(1).c' \"$(printf '<\\033[2J')\"; do\n"
			     "	sh -c " COUNT_TO(20000) " compile \"$file\"\n"
							"done; true\n";
	static const char *const patterns[] = { "b+(1)", "compile b*.c" };
	char *report;

	test_write_file("build", script, strlen(script));
	run_ok("hytrace -- sh build");
	report = run_ok("hytrace report --sort pid");
	assert_contains(report, "command line\n");
	assert_contains(report, " compile a.c\n");
	assert_contains(report, " compile <\\x1b[2J\n");
	for (size_t i = 0; i < ARRAY_SIZE(patterns); i++)
		assert_string_equal(
			run_ok("hytrace report --json --sort pid --cmdline '%s' | jq -r '.events[0].rows[].argv[4]'",
			       patterns[i]),
			"b+(1).c\n");
	assert_contains(run("hytrace report --cmdline absent").out,
			"no command line has that text");
	assert_contains(run_ok("hytrace export --format html -o /dev/stdout"),
			"compile \\u003c\\\\x1b[2J\"");
	assert_lacks(run_ok("hytrace export --format html -o /dev/stdout --cmdline a.c"),
		     "b+(1).c");
	run_ok("hytrace export --format pprof -o out.gz && zcat out.gz | grep -qaF ' compile a.c'");
	run_ok("hytrace export --format perfetto -o out.trace && zcat -f out.trace | grep -qaF 'b+(1).c'");
	run_ok("hytrace export --format perf -o out.perf");
	assert_contains(run_ok("hytrace report --sort pid out.perf"), " compile a.c\n");
	assert_contains(run_ok("hytrace top -- sh build"), " compile a.c\n");
}

static void no_argv_leaves_no_trace_of_them(UNUSED void **state)
{
	struct outcome outcome;

	run_ok("hytrace --no-argv -- sh -c '/bin/true $0; sleep 0.2' hunter2");
	assert_false(recording_has("hunter2"));
	assert_string_equal(commands_of(RECORDING, "true"), "null\n");
	outcome = run("hytrace report --cmdline true");
	assert_int_equal(outcome.status, 1);
	assert_contains(outcome.err, "the recording has no command lines");
}

static void without_bpf_proc_tells(UNUSED void **state)
{
	struct process *recorder = process_start("forbid bpf hytrace -- sh -c 'read x' plain");

	process_expect(recorder, "hytrace: tracing");
	run_ok("until grep -qa plain " RECORDING "/data.track; do sleep 0.01; done");
	process_wait(recorder);
	assert_string_equal(
		run_ok("hytrace info --json | jq -c '[.without_bpf, .threads[0].argv]'"),
		"[true,[\"sh\",\"-c\",\"read x\",\"plain\"]]\n");
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(every_brief_exec_has_its_own),
		TEST(one_past_the_limit_is_marked),
		TEST(those_at_attach_have_theirs_and_children_inherit),
		TEST(a_title_is_picked_up_and_inherited),
		TEST(a_title_does_not_bring_the_environment),
		TEST(later_parts_and_snapshots_have_them),
		TEST(a_flight_recorder_keeps_the_newest_with_their_processes),
		TEST(they_survive_a_kill),
		TEST(each_view_shows_and_selects_them),
		TEST(no_argv_leaves_no_trace_of_them),
		TEST(without_bpf_proc_tells),
	};

	return RUN_TESTS(tests, argc, argv);
}
