// SPDX-License-Identifier: GPL-2.0-or-later
/* Generated code has the name of its own time and process, from a map or a jitdump. */
#include <signal.h>

#include "support/recording.h"

#define NEW_TMP "unshare -m sh -c 'mount -t tmpfs none /tmp && exec \"$@\"' - "
#define THREE_TURNS "load one 30000\nload two 30000\nload three 30000\n"

/* Each pair of a thread's name and the name of the generated code that it ran. */
static char *pairs_in(const char *recording)
{
	return run_ok(
		"hytrace export --format folded %s | "
		"sed -nE 's/^([a-z]+);(.*;)?(one|two|three|\\[generated code\\]) [0-9]+$/\\1=\\3/p' | "
		"LC_ALL=C sort -u | tr '\\n' ' '",
		recording);
}

static void copy_programs(void)
{
	run_ok("cp %s %s .", test_built("hytrace"), test_built("tests/workloads/jit_turns"));
}

static struct outcome record_turns(const char *command, const char *turns)
{
	struct outcome outcome;

	copy_programs();
	test_write_file("turns", turns, strlen(turns));
	outcome = run(NEW_TMP "./hytrace --call-graph none %s <turns", command);
	if (outcome.status)
		fail_msg("%s", outcome.err);
	return outcome;
}

static void a_dump_names_each_turn_in_any_namespace(UNUSED void **state)
{
	static const char *const starts[] = { "-- ", "-- unshare -pf " NEW_TMP, "--overwrite -- " };

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++) {
		record_turns(test_format("%s./jit_turns dump", starts[i]), THREE_TURNS);
		assert_string_equal(pairs_in(RECORDING), "one=one three=three two=two ");
	}
}

static void moved_code_keeps_its_name(UNUSED void **state)
{
	record_turns("-- ./jit_turns dump", "load one 0\nmove one 30000\nhide two 30000\n");
	assert_string_equal(pairs_in(RECORDING), "one=one two=[generated code] ");
}

static void a_child_has_the_names_of_its_birth(UNUSED void **state)
{
	record_turns("-- ./jit_turns dump", "load one 0\nfork one 30000\nload two 30000\n");
	assert_string_equal(pairs_in(RECORDING), "one=one two=two ");
}

static struct process *start_turns(const char *flags, const char *program)
{
	copy_programs();
	return recorder_start("--call-graph none %s -- " NEW_TMP "%s", flags, program);
}

static void take_turn(struct process *recorder, const char *name, bool waits_for_copy)
{
	process_send(recorder, test_format("load %s 0\n", name));
	if (waits_for_copy)
		run_ok("until grep -qs ' %s$' " RECORDING "/hytrace/jit/*; do sleep 0.01; done",
		       name);
	process_send(recorder, test_format("hide %s 30000\n", name));
	process_expect(recorder, test_format("ran %s", name));
	process_expect(recorder, test_format("ran %s", name));
}

static void a_map_names_each_turn(UNUSED void **state)
{
	struct process *recorder = start_turns("", "./jit_turns map");

	take_turn(recorder, "one", true);
	take_turn(recorder, "two", true);
	recorder_wait(recorder);
	assert_contains(pairs_in(RECORDING), "one=one ");
	assert_contains(pairs_in(RECORDING), "two=two ");
	assert_lacks(pairs_in(RECORDING), "one=two");
	assert_lacks(pairs_in(RECORDING), "two=one");
}

static void lines_that_were_found_together_give_no_wrong_name(UNUSED void **state)
{
	const char *script = "kill -STOP $PPID; ./jit_turns map; kill -CONT $PPID";
	char *pairs;

	test_write_file("unseen", script, strlen(script));
	record_turns("-- sh unseen", THREE_TURNS);
	pairs = pairs_in(RECORDING);
	assert_contains(pairs, "one=[generated code] ");
	assert_lacks(pairs, "one=t");
	assert_lacks(pairs, "two=three");
	assert_lacks(pairs, "=one");
}

static void parts_and_snapshots_have_the_names_of_their_time(UNUSED void **state)
{
	static const char *const modes[] = { "--switch-output=signal", "--overwrite" };

	for (size_t i = 0; i < ARRAY_SIZE(modes); i++) {
		struct process *recorder = start_turns(modes[i], "./jit_turns dump");

		take_turn(recorder, "one", false);
		kill(process_pid(recorder), SIGUSR2);
		process_expect(recorder, RECORDING ".2");
		take_turn(recorder, "two", false);
		recorder_wait(recorder);
		assert_string_equal(pairs_in(RECORDING ".2*"), "one=one ");
		assert_string_equal(pairs_in(RECORDING), i ? "one=one two=two " : "two=two ");
		run_ok("rm -r " RECORDING "*");
	}
}

static void printing_names_each_turn(UNUSED void **state)
{
	struct outcome outcome = record_turns("--print -- ./jit_turns dump", THREE_TURNS);

	test_write_file("printed", outcome.out, strlen(outcome.out));
	assert_string_equal(
		run_ok("sed -nE 's/^ *([a-z]+) .* (one|two|three)\\+.*/\\1=\\2/p' printed | uniq"),
		"one=one\ntwo=two\nthree=three\n");
}

/* The second process, with the pid of the first, runs code that it gives no name. */
static void an_earlier_process_does_not_lend_its_names(UNUSED void **state)
{
	const char *script =
		"again() { echo 99 >/proc/sys/kernel/ns_last_pid; ./jit_turns map <$1; }\n"
		"printf 'load one 30000\\n' >first; printf 'hide two 30000\\n' >second\n"
		"again first; sleep 0.05; again second; true\n";

	copy_programs();
	test_write_file("both", script, strlen(script));
	assert_contains(
		run(NEW_TMP "unshare -pf --mount-proc ./hytrace --call-graph none -- sh both").err,
		"/tmp/perf-100.map was not taken as the JIT map of process 100: it is older");
	assert_string_equal(pairs_in(RECORDING), "one=one two=[generated code] ");
}

static void a_pid_that_is_used_again_has_names_of_its_own(UNUSED void **state)
{
	const char *script =
		"for name in one two; do\n"
		"	echo load $name 30000 >turn; echo 99 >/proc/sys/kernel/ns_last_pid\n"
		"	./jit_turns map <turn\n"
		"	until grep -qs \" $name$\" " RECORDING "/hytrace/jit/perf-100.map &&\n"
		"		tail -1 " RECORDING
		"/hytrace/jit/perf-100.map | grep -q '#end'; do :; done\n"
		"done\n";

	copy_programs();
	test_write_file("both", script, strlen(script));
	run_ok(NEW_TMP "unshare -pf --mount-proc ./hytrace --call-graph none -- sh both");
	assert_string_equal(pairs_in(RECORDING), "one=one two=two ");
	assert_string_equal(run_ok("grep -c ' one$' " RECORDING "/hytrace/jit/perf-100.map"),
			    "1\n");
}

static const char *const spinner =
	"function spin_here(n) { let s = 0; for (let i = 0; i < n; i++) s += Math.sqrt(i); return s }\n"
	"for (let i = 0; i < 300; i++) spin_here(100000)\n";

static void node_is_named_by_its_dump_and_by_the_advice(UNUSED void **state)
{
	char *err, *advice;

	assert_lacks(record_turns("-- node --perf-prof", spinner).err, "is Node");
	assert_contains(run_ok("hytrace report"), "*spin_here");

	err = record_turns("-- sh -c 'node -e 1; node -e 1'", "").err;
	advice = strstr(err, "NODE_OPTIONS=");
	assert_non_null(advice);
	assert_lacks(advice + 1, "NODE_OPTIONS=");
	*strchr(advice, '`') = '\0';
	assert_lacks(record_turns(test_format("-- env %s node", advice), spinner).err, "is Node");
	assert_contains(run_ok("hytrace report"), "*spin_here");
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(a_dump_names_each_turn_in_any_namespace),
		TEST(moved_code_keeps_its_name),
		TEST(a_child_has_the_names_of_its_birth),
		TEST(a_map_names_each_turn),
		TEST(lines_that_were_found_together_give_no_wrong_name),
		TEST(parts_and_snapshots_have_the_names_of_their_time),
		TEST(printing_names_each_turn),
		TEST(an_earlier_process_does_not_lend_its_names),
		TEST(a_pid_that_is_used_again_has_names_of_its_own),
		TEST(node_is_named_by_its_dump_and_by_the_advice),
	};

	return RUN_TESTS(tests, argc, argv);
}
