// SPDX-License-Identifier: GPL-2.0-or-later
/* Bad input gets one clear error, before anything is launched or an earlier recording is moved. */
#include "support/puppet.h"
#include "sys/perf_event.h"

#define LAUNCH " -- touch launched"
/* Above the kernel's highest pid_max. */
#define NO_ID "4194305"
#define IDS_HINT "hint: ids are those of hytrace's own PID namespace, as `ps` shows them here\n"
#define HELP_HINT "hint: see `hytrace record --help`\n"

/* Returns stderr. */
static char *refused(int status, const char *command)
{
	const char *listing = "find . -mindepth 1 -printf '%p %i %s\\n' | sort";
	struct outcome outcome;
	char *before;

	run_ok("test -d " RECORDING " || hytrace -- true");
	before = run_ok("%s", listing);
	outcome = run("%s", command);
	if (outcome.status != status)
		fail_msg("`%s` exited with %d:\n%s", command, outcome.status, outcome.err);
	assert_string_equal(outcome.out, "");
	assert_string_equal(run_ok("%s", listing), before);
	return outcome.err;
}

#define assert_error(status, arguments, message)                                   \
	assert_string_equal(refused(status, test_format("hytrace %s", arguments)), \
			    test_format("hytrace: %s", message))

static void no_such_task(UNUSED void **state)
{
	assert_error(1, "-p " NO_ID LAUNCH,
		     "cannot trace process " NO_ID ": no such process\n" IDS_HINT);
	assert_error(1, "-t " NO_ID LAUNCH,
		     "cannot trace thread " NO_ID ": no such thread\n" IDS_HINT);
}

static void a_thread_given_as_a_process(UNUSED void **state)
{
	struct puppet puppet = puppet_start();

	assert_error(1, test_format("-p %d", puppet.helper_tid),
		     test_format("cannot trace process %d: it is a thread of process %d\n"
				 "hint: use -t %d for the thread, or -p %d for the process\n",
				 puppet.helper_tid, puppet.pid, puppet.helper_tid, puppet.pid));
}

static void a_target_that_has_exited(UNUSED void **state)
{
	struct puppet zombie = puppet_start();

	process_wait(zombie.process);
	assert_error(1, test_format("-p %d" LAUNCH, zombie.pid),
		     "cannot trace the target: it has already exited\n");
}

static void unknown_events(UNUSED void **state)
{
	assert_error(2, "-e cpu-clok" LAUNCH,
		     "unknown event 'cpu-clok'\nhint: did you mean cpu-clock?\n");
	assert_contains(
		refused(2, "hytrace -e sched:sched_swich" LAUNCH),
		"hytrace: unknown event 'sched:sched_swich'\nhint: did you mean sched:sched_switch");
	assert_contains(
		refused(2, "hytrace -e cpu-clock,sys_enter_lseek" LAUNCH),
		"hytrace: unknown event 'sys_enter_lseek'\nhint: did you mean syscalls:sys_enter_lseek");
	assert_contains(
		refused(2, "hytrace -e qqqqqqqq" LAUNCH),
		"hytrace: unknown event 'qqqqqqqq'\nhint: `hytrace list` shows the events of this machine\n");
}

static void bad_numbers(UNUSED void **state)
{
	static const char *const cases[][2] = {
		{ "-p 12x", "invalid -p '12x': expected ids such as 1234 or 1234,1240" },
		{ "-p 0", "invalid -p '0': expected ids such as 1234 or 1234,1240" },
		{ "-t -5", "invalid -t '-5': expected ids such as 1234 or 1234,1240" },
		{ "-p ''", "invalid -p '': expected ids such as 1234 or 1234,1240" },
		{ "-F 0",
		  "invalid -F '0': expected a whole number from 1 to 2147483647, such as 99 or 10k, or max" },
		{ "-F 99x",
		  "invalid -F '99x': expected a whole number from 1 to 2147483647, such as 99 or 10k, or max" },
		{ "-c 99999999999999999999",
		  "invalid -c '99999999999999999999': expected a whole number from 1 to 9223372036854775807" },
		{ "-c 5", "-c counts nanoseconds for cpu-clock, and must be at least 10000" },
		{ "-d soon", "invalid -d 'soon': expected a time such as 10, 1.5s, 200ms or 2m" },
		{ "-d 0", "invalid -d '0': expected a time above zero" },
		{ "-m 2G",
		  "invalid -m '2G': expected a number of pages, or a size such as 64K, up to 1G" },
		{ "--max-files -1",
		  "invalid --max-files '-1': expected a whole number from 0 to 2147483647" },
		{ "--threads=0", "invalid --threads '0': expected a whole number from 1 to 64" },
		{ "--rings some", "invalid --rings 'some': expected auto, always or never" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_error(2, test_format("%s" LAUNCH, cases[i][0]),
			     test_format("%s\n", cases[i][1]));
}

static void wrong_calls(UNUSED void **state)
{
	assert_error(2, "--follow" LAUNCH,
		     "unknown flag --follow\nhint: did you mean --follow-forks?\n");
	assert_error(2, "-F 99 -c 100000" LAUNCH, "-F and -c cannot go together\n" HELP_HINT);
	assert_error(2, "-m 4 --rings never" LAUNCH,
		     "-m and --rings never cannot go together\n" HELP_HINT);
	assert_error(2, "-p", "-p needs a value: PID[,PID]\n" HELP_HINT);
	assert_contains(refused(2, "hytrace record"), "hytrace: nothing to trace: give -p PID");
}

static void an_unwritable_output(UNUSED void **state)
{
	run_ok("mkdir read-only");
	assert_error(1, "-o missing/run" LAUNCH,
		     "cannot record to missing/run: missing: No such file or directory\n");
	assert_error(1, "-o ." LAUNCH,
		     "cannot record to '.': -o names a new directory, such as hytrace.data\n");
	assert_string_equal(refused(1, "unshare -m sh -c 'mount -t tmpfs -o ro tmpfs read-only && "
				       "hytrace -o read-only/run" LAUNCH "'"),
			    "hytrace: cannot create read-only/run: Read-only file system\n"
			    "hint: give -o a place that can be written\n");
}

static void a_command_that_cannot_run(UNUSED void **state)
{
	run_ok("touch plain && mkdir directory");
	assert_error(
		1, "-- no-such-program",
		"cannot run no-such-program: command not found\nhint: give its full path; sudo changes PATH\n");
	assert_error(1, "-- ./missing", "cannot run ./missing: No such file or directory\n");
	assert_error(1, "-- ./plain", "cannot run ./plain: Permission denied\n");
	assert_error(1, "-- ./directory", "cannot run ./directory: Is a directory\n");
}

/* Only the exec itself can tell. */
static void a_script_without_its_interpreter(UNUSED void **state)
{
	run_ok("echo '#!/no/such/shell' >script && chmod +x script");
	assert_contains(refused(1, "hytrace -- ./script"),
			"hytrace: cannot run ./script: No such file or directory\n"
			"hint: the file exists, but its interpreter or dynamic loader does not\n");
}

static void assert_one_error(const char *command, const char *cause)
{
	char *message = refused(1, command);

	assert_contains(message, cause);
	assert_int_equal(count_lines_with(message, "hytrace: "), 1);
	assert_lacks(message, "libbpf");
}

#define POWERLESS "setpriv --bounding-set=-all --inh-caps=-all "

static void what_needs_bpf(UNUSED void **state)
{
	static const char *const cases[][2] = {
		{ "--off-cpu", "--off-cpu" },
		{ "--rings never", "--rings never" },
		{ "--cgroup /no/such", "--cgroup" },
		{ "--container web", "--container" },
		{ "-e cpu-clock,uprobe:/bin/sh:main", "a probe" },
		{ "--overwrite --snapshot-on crash", "--snapshot-on" },
		{ "stat", "`hytrace stat`" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_one_error(
			test_format("forbid bpf hytrace %s" LAUNCH, cases[i][0]),
			test_format(
				"hytrace: %s needs BPF, which cannot be loaded because the kernel refuses it\nhint: allow bpf(2)",
				cases[i][1]));
}

static void missing_privilege(UNUSED void **state)
{
	struct puppet stranger = puppet_start();
	long paranoid = perf_event_sysctl("perf_event_paranoid", 2);

	if (paranoid > 2)
		test_skip_without("perf events for ordinary users");
	assert_one_error(POWERLESS "hytrace --off-cpu" LAUNCH, "CAP_BPF");
	assert_one_error(
		test_format(POWERLESS "hytrace -p %d" LAUNCH, stranger.pid),
		"or has privileges that hytrace lacks\nhint: run hytrace as its user, or with sudo");
	if (paranoid == 2)
		assert_one_error(POWERLESS "hytrace -e context-switches" LAUNCH,
				 "only user mode may be traced");
	assert_one_error("prlimit --memlock=65536:65536 " POWERLESS "hytrace -m 1G" LAUNCH,
			 "ulimit -l");
}

/* A file bound over the sysctl, and a seccomp filter, stand in for Debian's kernel. */
static void perf_events_forbidden(UNUSED void **state)
{
	run_ok("echo 3 >three");
	assert_one_error(
		"unshare -m sh -c 'mount --bind three /proc/sys/kernel/perf_event_paranoid && " POWERLESS
		"forbid perf hytrace" LAUNCH "'",
		"sysctl kernel.perf_event_paranoid=2");
	assert_one_error("forbid bpf forbid perf hytrace" LAUNCH, "perf_event");
}

static void missing_btf(UNUSED void **state)
{
	assert_one_error(
		"unshare -m sh -c 'mount -t tmpfs tmpfs /sys/kernel/btf && hytrace --off-cpu" LAUNCH
		"'",
		"CONFIG_DEBUG_INFO_BTF");
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(no_such_task),
		TEST(a_thread_given_as_a_process),
		TEST(a_target_that_has_exited),
		TEST(unknown_events),
		TEST(bad_numbers),
		TEST(wrong_calls),
		TEST(an_unwritable_output),
		TEST(a_command_that_cannot_run),
		TEST(a_script_without_its_interpreter),
		TEST(what_needs_bpf),
		TEST(missing_privilege),
		TEST(perf_events_forbidden),
		TEST(missing_btf),
	};

	return RUN_TESTS(tests, argc, argv);
}
