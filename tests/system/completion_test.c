// SPDX-License-Identifier: GPL-2.0-or-later
/* The Tab key, in real shells. manual_test checks that no flag is missing. */
#include <unistd.h>

#include "support/shell.h"

/* Each fits a thread's name. */
static const char *const hostile_names[] = { "a$(>owned)", "b`>owned`", "c';>owned;'",
					     "d *\"\\!:=%n", "e\033]0;x\a\nz" };

static void completes_values(enum shell_kind kind)
{
	/* A + after the Tab shows whether a space was added. */
	static const char *const cases[][2] = {
		{ "repo\t+", "<report><+>" },
		{ "help scr\t", "<help><script>" },
		{ "--follow-f\t", "<--follow-forks>" },
		{ "-p 1 --rings al\t", "<-p><1><--rings><always>" },
		{ "top --call-graph=dw\t", "<top><--call-graph=dwarf>" },
		{ "export --format fl\t", "<export><--format><flamegraph>" },
		{ "report --sort comm,sr\t", "<report><--sort><comm,srcline>" },
		{ "--snapshot-on cras\t", "<--snapshot-on><crash>" },
		{ "-e page-f\t", "<-e><page-faults>" },
		{ "-fe raw_sys\t+", "<-fe><raw_syscalls:+>" },
		{ "-e sched:sched_process_for\t+", "<-e><sched:sched_process_fork><+>" },
		{ "stat --event=cpu-clock,sched:sched_process_for\t",
		  "<stat><--event=cpu-clock,sched:sched_process_fork>" },
		{ "-esched:sched_process_for\t", "<-esched:sched_process_fork>" },
		{ "-e 'sched:sched_process_for\t", "<-e><sched:sched_process_fork>" },
		{ "list raw_syscalls:sys_ex\t", "<list><raw_syscalls:sys_exit>" },
		{ "report pe\t", "<report><perf.data>" },
		{ "info -i my\t+", "<info><-i><my run/+>" },
		{ "script --input=pe\t", "<script><--input=perf.data>" },
		{ "export -o pen\t", "<export><-o><pencil>" },
		{ "report 'my run' -e off\t", "<report><my run><-e><offcpu-time>" },
		{ "report -i my\\ run --comm r\t", "<report><-i><my run><--comm><rm>" },
		{ "script my\\ run --tid 1231\t", "<script><my run><--tid><12315>" },
		{ "script my\\ run --pid 1229\t", "<script><my run><--pid><12298>" },
		{ "-g -- known_sta\t", "<-g><--><known_stack>" },
		{ "stat -e sched:x known_sta\t", "<stat><-e><sched:x><known_stack>" },
		{ "-- known_stack penc\t", "<--><known_stack><pencil>" },
		{ "-- known_stack --follow-f\t", "<--><known_stack><--follow-f>" },
	};
	struct process *shell = shell_start(kind);

	run_ok("cp -r %s 'my run' && touch perf.data pencil",
	       test_source("tests/fixtures/format-1"));
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_string_equal(shell_type(shell, "hytrace %s", cases[i][0]),
				    test_format("<hytrace>%s", cases[i][1]));
}

static pid_t start_named(const char *name)
{
	struct process *process;

	test_write_file("name", name, strlen(name));
	process = process_start(
		"sh -c 'printf %%s \"$(cat name)\" >/proc/$$/comm; echo named; read -r _'");
	process_expect(process, "named");
	return process_pid(process);
}

static void keeps_names_as_text(enum shell_kind kind)
{
	struct process *shell = shell_start(kind);
	const char *pids = "", *screen;

	for (size_t i = 0; i < ARRAY_SIZE(hostile_names); i++) {
		pid_t pid = start_named(hostile_names[i]);

		assert_contains(shell_type(shell, "hytrace -p 1," SHELL_ALL),
				test_format("%d>", pid));
		assert_contains(shell_type(shell, "hytrace top -t " SHELL_ALL),
				test_format("<%d>", pid));
		pids = test_format("%s%s%d", pids, i ? "," : "", pid);
	}
	run_ok("hytrace -p %s -- true", pids);
	for (size_t i = 0; i + 1 < ARRAY_SIZE(hostile_names); i++)
		assert_string_equal(
			shell_type(shell, "hytrace report --comm %c\t", hostile_names[i][0]),
			test_format("<hytrace><report><--comm><%s>", hostile_names[i]));
	assert_string_equal(shell_type(shell, "hytrace report --comm e\t"),
			    "<hytrace><report><--comm><e>");

	/* zsh would not list them with more keys waiting. */
	process_send(shell, "hytrace report --pid " SHELL_LIST);
	process_expect(shell, "a$(>owned)");
	process_send(shell, "\001\013");
	screen = shell_end(shell);
	assert_contains(screen, "e\\x1b]0;x\\x07");
	assert_lacks(screen, "\033]0;x");
	assert_int_equal(access("owned", F_OK), -1);
}

static void bash_completes_values(UNUSED void **state)
{
	completes_values(SHELL_BASH);
}

static void bash_with_its_library_completes_values(UNUSED void **state)
{
	completes_values(SHELL_BASH_WITH_LIBRARY);
	assert_string_equal(shell_type(shell_start(SHELL_BASH_WITH_LIBRARY),
				       "sudo hytrace -e raw_syscalls:sys_ex\t"),
			    "<sudo><hytrace><-e><raw_syscalls:sys_exit>");
}

static void zsh_completes_values(UNUSED void **state)
{
	completes_values(SHELL_ZSH);
}

static void bash_keeps_names_as_text(UNUSED void **state)
{
	keeps_names_as_text(SHELL_BASH);
}

static void zsh_keeps_names_as_text(UNUSED void **state)
{
	keeps_names_as_text(SHELL_ZSH);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(bash_completes_values),   TEST(bash_with_its_library_completes_values),
		TEST(zsh_completes_values),    TEST(bash_keeps_names_as_text),
		TEST(zsh_keeps_names_as_text),
	};

	return RUN_TESTS(tests, argc, argv);
}
