// SPDX-License-Identifier: GPL-2.0-or-later
/* JIT maps: those of brief processes, the forms of their lines, and those that are refused. */
#include "support/container.h"

#define FOLDED "hytrace export --format folded"
#define PLAIN_FORM "'%lx %zx jitted_%ld\n'"
#define AS_NOBODY "setpriv --reuid 65534 --regid 65534 --clear-groups "
#define NEW_TMP "unshare -m sh -c 'mount -t tmpfs none /tmp && exec \"$@\"' - "

/* With a /tmp of the test's own. The programs may lie below the real one, so they are copied. */
static struct outcome record_with_own_tmp(const char *command)
{
	struct outcome outcome =
		run("cp %s %s . && chmod 777 . && " NEW_TMP "env PATH=.:$PATH %s",
		    test_built("hytrace"), test_built("tests/workloads/brief_jits"), command);

	if (outcome.status)
		fail_msg("%s", outcome.err);
	return outcome;
}

static long count_names(void)
{
	return atol(run_ok(FOLDED " | grep -o ';jitted_[0-9]* ' | sort -u | wc -l"));
}

static void brief_children_keep_their_names(UNUSED void **state)
{
	static const char *const starts[] = {
		"hytrace -- ",
		"hytrace -- " AS_NOBODY,
		"hytrace -- " NEW_TMP,
		"hytrace -- unshare -pf " NEW_TMP,
	};

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++) {
		const char *command =
			test_format("%s./brief_jits 20 15000 %s", starts[i], PLAIN_FORM);

		assert_lacks(record_with_own_tmp(command).err, "JIT map");
		assert_int_equal(count_names(), 20);
	}
}

static void a_brief_container_keeps_its_names(UNUSED void **state)
{
	char *id = container_id("ba01");
	struct process *recorder;

	container_prepare(id, "brief_jits", "/opt/app",
			  "\"0\", \"30000\", \"%lx %zx jitted_%ld\\n\"");
	recorder = recorder_start("--wait --container %s", id);
	run_ok(RUNC " run -b %1$s %1$s", id);
	recorder_wait(recorder);
	assert_int_equal(count_names(), 1);
}

static void every_form_of_line_is_read(UNUSED void **state)
{
	static const char *const forms[] = {
		"%lx %zx jitted_%ld",	     "%lx\t%zx\tjitted_%ld\n",
		"%20lx %8zx jitted_%ld\n",   "0X%lX 0x%zx  jitted_%ld \r\n",
		"\n%024lx %zx jitted_%ld\n",
	};

	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		const char *command = test_format("hytrace -- ./brief_jits 1 20000 '%s'", forms[i]);

		assert_lacks(record_with_own_tmp(command).err, "JIT map");
		assert_int_equal(count_names(), 1);
	}
}

static void half_a_name_at_the_end_of_a_block_is_not_used(UNUSED void **state)
{
	record_with_own_tmp("hytrace -- ./brief_jits 1 20000 '%4086lx %zx jitted_'");
	assert_lacks(run_ok(FOLDED), "jitted_");
}

static void what_is_left_out_is_explained(UNUSED void **state)
{
	struct outcome outcome;

	record_with_own_tmp("hytrace -- ./brief_jits 1 20000 '%lx;%zx;jitted\n'");
	outcome = run("hytrace report");
	assert_contains(outcome.out, "has lines that are not `START SIZE name`");
	assert_contains(outcome.out, "but the recording has no map of its names");
}

static void cut_stacks_are_blamed_on_generated_code_in_each_mode(UNUSED void **state)
{
	static const char *const modes[] = { "fp", "dwarf" };

	for (size_t i = 0; i < ARRAY_SIZE(modes); i++) {
		record_with_own_tmp(
			test_format("hytrace --call-graph %s -- ./brief_jits 0 100000 %s", modes[i],
				    PLAIN_FORM));
		assert_contains(run_ok("hytrace report"), "-XX:+PreserveFramePointer");
		assert_lacks(run_ok("hytrace report"), "record with");
	}
}

/* The recorder is stopped until both processes have gone, and the second has written the file. */
static void a_later_process_does_not_lend_its_names(UNUSED void **state)
{
	const char *script =
		"kill -STOP $PPID\n"
		"for name in first second; do\n"
		"	setarch -R unshare -pf ./brief_jits 0 30000 \"%lx %zx $name\"\n"
		"done\n"
		"kill -CONT $PPID\n";

	test_write_file("both", script, strlen(script));
	assert_contains(record_with_own_tmp("hytrace -- sh both").err,
			"it was written after the process had ended");
	assert_string_equal(run_ok("grep -hv '^#' " RECORDING "/hytrace/jit/* | cut -d' ' -f3"),
			    "second\n");
}

static void another_users_map_is_refused(UNUSED void **state)
{
	const char *script = "touch /tmp/perf-$$.map && chown 65534 /tmp/perf-$$.map\n"
			     "exec ./brief_jits 0 20000 '%lx %zx jitted_0'\n";

	test_write_file("planted", script, strlen(script));
	assert_contains(record_with_own_tmp("hytrace -- sh planted").err, "its owner is not root");
	assert_int_equal(count_names(), 0);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(brief_children_keep_their_names),
		CONTAINER_TEST(a_brief_container_keeps_its_names),
		TEST(every_form_of_line_is_read),
		TEST(half_a_name_at_the_end_of_a_block_is_not_used),
		TEST(what_is_left_out_is_explained),
		TEST(cut_stacks_are_blamed_on_generated_code_in_each_mode),
		TEST(a_later_process_does_not_lend_its_names),
		TEST(another_users_map_is_refused),
	};

	return RUN_TESTS(tests, argc, argv);
}
