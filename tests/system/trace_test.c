// SPDX-License-Identifier: GPL-2.0-or-later
/* hytrace trace. */
#include <signal.h>

#include "support/container.h"

#define TRACE "hytrace trace "

/* On a busy machine any call can take long enough to be split over two lines. */
#define joined(...) join_calls(run_ok(__VA_ARGS__))
static char *join_calls(const char *lines)
{
	test_write_file("lines", lines, strlen(lines));
	return run_ok(
		"awk '{ tid = $1 } sub(/ <unfinished ...>$/, \"\") { start[tid] = $0; next } "
		"sub(/^[^<]*<... [a-z0-9_]+ resumed>/, \"\") { sub(/\\) += /, \") = \"); $0 = start[tid] $0 } 1' lines");
}

static void prints_calls_signals_and_exits(UNUSED void **state)
{
	struct outcome outcome = run(TRACE "-- sh -c 'sh -c \"kill \\$\\$\"; cat missing; exit 7'");

	assert_int_equal(outcome.status, 7);
	outcome.out = join_calls(outcome.out);
	assert_contains(outcome.out, "/sh\", [\"sh\", \"-c\", \"sh -c \\\"kill ");
	assert_contains(outcome.out, " --- SIGTERM {si_signo=SIGTERM, si_code=SI_USER, si_pid=");
	assert_contains(outcome.out, " +++ killed by SIGTERM +++\n");
	assert_contains(outcome.out,
			" openat(AT_FDCWD, \"missing\", O_RDONLY) = -1 ENOENT (No such");
	assert_contains(outcome.out, " +++ exited with 7 +++\n");
}

static void check_awkward_paths(const char *out)
{
	char *path = test_keep(calloc(1, 4096));

	for (size_t i = 0; i < 4095; i++)
		path[i] = "a/"[i % 2];
	assert_contains(out, "(AT_FDCWD, \"untouched\", O_RDONLY) = -1 ENOENT");
	assert_contains(out, test_format("(AT_FDCWD, \"%s\", O_RDONLY) = -1 ENOENT", path));
	assert_contains(out, "\"\\33]0;x\\7\\n\\\"\\302\\233\"");
	assert_contains(out, "(AT_FDCWD, 0x1234, O_RDONLY) = -1 EFAULT");
	assert_contains(out, "syscall_0x3e8(0x1, 0x2, 0x3, 0x4, 0x5, 0x6) = -1 ENOSYS");
	assert_contains(out, "(\"\", F_OK");
	assert_contains(out, " getsid(77) ");
}

static void reads_awkward_paths(UNUSED void **state)
{
	char *failures = run_ok(TRACE "-Z -- caller awkward");

	check_awkward_paths(failures);
	assert_int_equal(count_lines_with(failures, " = "), count_lines_with(failures, " = -1 E"));
	check_awkward_paths(joined(TRACE "-- caller awkward"));
}

static void reads_an_exec_from_the_new_program(UNUSED void **state)
{
	char *out;

	run_ok("echo '#!/bin/true -x' >script && chmod +x script");
	out = joined("SECRET=hunter2 " TRACE "-e execve -- caller exec");
	assert_contains(out, "\"./script\", [\"name\", \"first\", \"second\"], 0x");
	assert_int_equal(count_lines_with(out, "vars */) = 0"), 2);
	assert_lacks(out, "hunter2");
}

static void keeps_the_start_of_a_huge_command_line(UNUSED void **state)
{
	char *out = joined(TRACE "-s 4096 -e execve -- /bin/true $(seq -f %%0100g 900)");

	assert_contains(out, test_format("[\"/bin/true\", \"%0100d\", \"%0100d\", ", 1, 2));
	assert_contains(out, " vars */) = 0");
}

static void leaves_out_arguments(UNUSED void **state)
{
	char *out = run_ok(TRACE "--no-argv -e execve -- sh -c '/bin/true hunter2; :' 2>&1");

	assert_contains(out, "execve(\"/bin/true\", 0x");
	assert_lacks(out, "hunter2");
}

/* Each of these makes the same calls in every run. */
static void agrees_with_strace(UNUSED void **state)
{
	static const char *const commands[] = {
		"caller tour",
		"-y caller tour",
		"ls -l tree",
		"tar cf tree.tar tree",
		"/usr/bin/python3 -I -c 'import json'",
		"sh -c 'cd tree; for f in *; do wc -l <$f; done'",
	};

	run_ok("mkdir tree && seq 500 >tree/a && ln -s a tree/b && tar cf tree.tar tree");
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		char *verdict =
			run_ok("touch theirs ours && strace -f -o theirs %1$s >/dev/null && " TRACE
			       "-o ours %1$s >/dev/null && /usr/bin/python3 %2$s theirs ours",
			       commands[i], test_source("tests/support/beside_strace.py"));
		char *rest;
		long lines = strtol(verdict, &rest, 10), equal = strtol(rest, &rest, 10);

		if (lines < 50 || 100 * equal < 97 * lines || atol(rest))
			fail_msg("%s: %s", commands[i], verdict);
	}
}

static void decodes_a_32_bit_program(UNUSED void **state)
{
	static const char source[] =
		"static void call(int n, long b, long c, long d) {\n"
		"	asm volatile(\"int $0x80\" : \"+a\"(n) : \"b\"(b), \"c\"(c), \"d\"(d) : \"memory\"); }\n"
		"long status[24], words[] = { (long)\"ab\", 2, (long)\"c\", 1 }, local[] = { 1, 2, 0 };\n"
		"void _start(void) {\n"
		"	call(5, (long)\"missing\", 0, 0); call(195, (long)\"/dev/null\", (long)status, 0);\n"
		"	call(146, -1, (long)words, 2); call(102, 1, (long)local, 0);\n"
		"	call(1000, 1, 2, 3); call(1, 0, 0, 0); }\n";
	char *out;

	test_write_file("p.c", source, strlen(source));
	if (run("gcc -m32 -fno-pic -nostdlib -static p.c -o p && ./p").status)
		test_skip_without("32-bit x86 programs");
	out = joined(TRACE "./p");
	assert_contains(out, " open(\"missing\", O_RDONLY) ");
	assert_contains(out,
			" stat64(\"/dev/null\", {st_mode=S_IFCHR|0666, st_rdev=makedev(0x1, 0x3)");
	assert_contains(
		out, " writev(-1, [{iov_base=\"ab\", iov_len=2}, {iov_base=\"c\", iov_len=1}], 2)");
	assert_contains(out, " socket(AF_UNIX, SOCK_DGRAM, 0) ");
	assert_contains(out, " syscall_0x3e8(0x1, 0x2, 0x3, ");
}

static void selects_calls(UNUSED void **state)
{
	const char *names = " | sed -nE 's/^[0-9]+ +(\\w+)\\(.*/\\1/p' | sort -u | xargs";

	assert_string_equal(
		run_ok(TRACE "-e 'trace=/^sock,?nothing,fsync,bind' -- caller tour %s", names),
		"bind socket socketpair\n");
	assert_string_equal(run_ok(TRACE "-Z -e %%network -- caller tour %s", names), "connect\n");
	assert_string_equal(run_ok(TRACE "-z -e connect,listen -- caller tour %s", names),
			    "listen\n");
	assert_string_equal(run_ok(TRACE "-Z -e '!%%file' -- caller tour %s", names),
			    "connect futex ioctl\n");
}

static void flags_add_to_a_line(UNUSED void **state)
{
	char *out =
		run_ok(TRACE "-tt -T -y -s3 -k -e writev -e signal=none -- caller tour | tee out");

	run_ok("grep -E '^[0-9]+ +([0-9]{2}[:.]){3}[0-9]{6} writev.* = 10 <[0-9]+.[0-9]{6}>$' out");
	assert_contains(out, "/file>, [{iov_base=\"two\"..., iov_len=4}, {iov_base=\"wor\"...");
	assert_contains(out, "/caller(main+0x");
	assert_lacks(out, "---");
	assert_contains(run_ok(TRACE "-y -e /poll -- caller tour | tr -d 0-9"),
			"([{fd=-}, {fd=<pipe:[]>, events=POLLIN}], ");
}

static void counts_calls_and_prints_json(UNUSED void **state)
{
	assert_string_equal(run_ok(TRACE "-c -- swarm -n 3 -m 50 | awk '/lseek/ { print $4, $5 }'"),
			    "150 150\n");
	assert_string_equal(
		run_ok(TRACE
		       "--json -C -Z -e openat -- caller awkward | jq -c 'select(.type != \"call\" or "
		       ".paths == [\"untouched\"]) | [.type, .args[1], .errno, .status, .rows[0].name]'"),
		"[\"call\",\"\\\"untouched\\\"\",\"ENOENT\",null,null]\n"
		"[\"exit\",null,null,0,null]\n[\"summary\",null,null,null,\"openat\"]\n");
}

/* The first read has begun before the tracer, and the second after it. */
static void shows_calls_that_block(UNUSED void **state)
{
	struct process *cat = process_start("cat"), *tracer;

	process_send(cat, "ready\n");
	process_expect(cat, "ready");
	WAIT_UNTIL(strstr(test_read_file(test_format("/proc/%d/stat", process_pid(cat))), ") S "));
	tracer = recorder_start("trace -y -p %d", process_pid(cat));
	for (int i = 0; i < 2; i++) {
		assert_contains(process_expect(tracer, "read(0<"), ">,  <unfinished ...>");
		process_send(cat, "more\n");
		process_expect(tracer, "<... read resumed>\"more\\n\", ");
	}
	process_wait(cat);
	assert_contains(recorder_wait(tracer).out, "+++ exited with 0 +++");
}

static void traces_a_container(UNUSED void **state)
{
	char *id = container_id("ca11");
	struct process *tracer = recorder_start("trace -y --wait --container %s", id);

	container_prepare(id, "tenant", "/bin/app", "\"burn\", \"1000\"");
	container_start(id);
	process_expect(tracer, "execve(\"/bin/app\", [\"/bin/app\", \"burn\", \"1000\"], ");
	container_delete(id);
	recorder_wait(tracer);
}

static void assert_adds_up(const char *err, long calls)
{
	assert_contains(err, " calls were lost");
	assert_int_equal(
		atol(run_ok(
			"awk '/^[0-9]+ +(lseek|pwrite64)\\(/ && !/unfinished/ || /resumed>/ { n++ } "
			"sub(/.*[+] lost /, \"\") && /call/ { n += $1 } END { print n }' out")),
		calls);
}

static void counts_what_a_stopped_tracer_loses(UNUSED void **state)
{
	struct process *shell =
		workload_start("sh -c 'echo ready; read _; swarm -m 150000; echo done; read _'");
	struct process *tracer =
		recorder_start("trace -e lseek -o out -f -p %d", process_pid(shell));

	recorder_freeze(tracer);
	process_send(shell, "\n");
	process_expect(shell, "done");
	kill(process_pid(tracer), SIGCONT);
	process_wait(shell);
	assert_adds_up(recorder_wait(tracer).err, 150000);
}

/* Each line has 64 KiB, and the reader starts only once the target is done. */
static void a_stalled_reader_loses_calls_and_slows_nothing(UNUSED void **state)
{
	struct outcome outcome =
		run("mkfifo over; " TRACE "-s 16384 -e pwrite64 -- sh -c 'caller large; : >over' | "
		    "(cat over; cut -c1-80 >out)");

	assert_int_equal(outcome.status, 0);
	assert_adds_up(outcome.err, 2500);
}

static void refuses_bad_sets(UNUSED void **state)
{
	static const char *const cases[][2] = {
		{ "-e trace=opnat", "there is no system call 'opnat'\nhint: did you mean openat?" },
		{ "-e trace=%netwrok",
		  "there is no class '%netwrok'\nhint: did you mean %network?" },
		{ "-e trace=%zzzzzz", "or classes: %file %desc" },
		{ "-e trace=", "expected calls or classes" },
		{ "-e 'trace=read,!write'", "comes first" },
		{ "-e 'trace=/('", "/(: " },
		{ "-e status=failed", "-Z shows" },
		{ "-o '|less'", "use the shell's pipe" },
		{ "-z -Z", "cannot go together" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct outcome outcome = run(TRACE "%s -- true", cases[i][0]);

		assert_int_equal(outcome.status, 2);
		assert_contains(outcome.err, cases[i][1]);
	}
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(prints_calls_signals_and_exits),
		TEST(reads_awkward_paths),
		TEST(reads_an_exec_from_the_new_program),
		TEST(keeps_the_start_of_a_huge_command_line),
		TEST(leaves_out_arguments),
		TEST(agrees_with_strace),
		TEST(decodes_a_32_bit_program),
		TEST(selects_calls),
		TEST(flags_add_to_a_line),
		TEST(counts_calls_and_prints_json),
		TEST(shows_calls_that_block),
		CONTAINER_TEST(traces_a_container),
		TEST(counts_what_a_stopped_tracer_loses),
		TEST(a_stalled_reader_loses_calls_and_slows_nothing),
		TEST(refuses_bad_sets),
	};

	return RUN_TESTS(tests, argc, argv);
}
