// SPDX-License-Identifier: GPL-2.0-or-later
/* hytrace top: off a terminal, and under a tmux server of the test's own. */
#include "support/recording.h"

#define TMUX "tmux -u -S socket "
/* Between the terminal's settings before and after, with its exit status. */
#define SESSION \
	"trap : INT; stty -g >before; LC_ALL=C.UTF-8 hytrace top -I 100ms %s; echo status $?; stty -g >after; exec cat"
#define SHOWS(text) WAIT_UNTIL(strstr(screen(), text))
#define HIDES(text) WAIT_UNTIL(!strstr(screen(), text))

static char *screen(void)
{
	return run_ok(TMUX "capture-pane -p");
}

static void press(const char *keys)
{
	run_ok(TMUX "send-keys %s", keys);
}

/* The server runs in the foreground, so it ends with the test. */
static void open_top(const char *arguments)
{
	process_start(TMUX "-f /dev/null -D");
	WAIT_UNTIL(!run(TMUX "-N show-options -s escape-time").status);
	run_ok(TMUX "new-session -d -x 100 -y 30 sh -c '" SESSION "'", arguments);
	SHOWS("q quit");
}

static void assert_terminal_restored(const char *status)
{
	SHOWS(status);
	WAIT_UNTIL(!run("test -s after").status);
	assert_string_equal(test_read_file("after"), test_read_file("before"));
	assert_string_equal(
		run_ok(TMUX "display -p '#{alternate_on} #{cursor_flag} #{keypad_cursor_flag}'"),
		"0 1 0\n");
}

static struct process *open_top_on_troupe(const char *flags)
{
	struct process *troupe = workload_start("troupe");

	open_top(test_format("%s -p %d", flags, process_pid(troupe)));
	return troupe;
}

static bool comes_before(const char *text, const char *first, const char *second)
{
	return strstr(text, first) && strstr(text, second) &&
	       strstr(text, first) < strstr(text, second);
}

static void threads_appear_and_age_out(UNUSED void **state)
{
	struct process *troupe = open_top_on_troupe("-I 200ms");

	process_send(troupe, "alpha anna\n");
	SHOWS("new   anna");
	SHOWS("troupe_alpha");
	process_send(troupe, "stop\n");
	SHOWS("ended anna");
	HIDES("anna");
	HIDES("troupe_alpha");
	press("q");
	assert_terminal_restored("status 0");
	assert_string_equal(run_ok("ls -A"), "after\nbefore\nsocket\n");
}

static void keys_pick_filter_and_sort(UNUSED void **state)
{
	struct process *troupe = open_top_on_troupe("");

	process_send(troupe, "alpha anna\nbeta boris\n");
	SHOWS("troupe_alpha");
	SHOWS("troupe_beta");
	press("/ E _ B E x BSpace Enter");
	SHOWS("1 function matching \"E_BE\"");
	assert_lacks(screen(), "troupe_alpha");
	press("Escape");
	SHOWS("troupe_alpha");

	press("Tab s");
	SHOWS("by newest");
	assert_true(comes_before(screen(), "boris", "anna"));
	press("s");
	SHOWS("by tid");
	assert_true(comes_before(screen(), "anna", "boris"));
	press("End Enter");
	SHOWS("of boris (");
	SHOWS("troupe_beta");
	assert_lacks(screen(), "troupe_alpha");
	press("Up Enter");
	SHOWS("of anna (");
	assert_lacks(screen(), "troupe_beta");
	press("/ n o b o d y");
	SHOWS("nothing matches");
	press("Enter Enter ?");
	SHOWS("go back");
}

static void pause_holds_the_screen(UNUSED void **state)
{
	struct process *troupe = open_top_on_troupe(""), *witness;
	char *paused;

	process_send(troupe, "alpha anna\n");
	SHOWS("troupe_alpha");
	press("p");
	SHOWS("p resume");
	paused = screen();
	assert_contains(paused, "PAUSED");
	process_send(troupe, "stop\nbeta boris\n");
	/* A second top shows that there have been several frames to draw. */
	witness = process_start("hytrace top -I 100ms -p %d", process_pid(troupe));
	for (int i = 0; i < 4; i++)
		process_expect(witness, "boris");
	recorder_stop(witness);
	assert_string_equal(screen(), paused);
	press("Space");
	SHOWS("boris");
	HIDES("anna");
}

static void follows_a_resize(UNUSED void **state)
{
	struct process *troupe = open_top_on_troupe("");

	process_send(troupe, "alpha anna\n");
	SHOWS("OBJECT");
	run_ok(TMUX "resize-window -x 44 -y 12");
	SHOWS("TOTAL  FUNCTION");
	SHOWS("troupe_alpha");
	run_ok(TMUX "resize-window -x 20 -y 3");
	SHOWS("too small");
	run_ok(TMUX "resize-window -x 160 -y 60");
	WAIT_UNTIL(!run(TMUX "capture-pane -p | sed -n 60p | grep -q quit").status);
	SHOWS("OBJECT");
}

static void hostile_names_stay_text(UNUSED void **state)
{
	struct process *troupe = open_top_on_troupe(""), *plain;

	process_send(
		troupe,
		"alpha \033]2;owned\a\xff\r\nbeta \xe6\x97\xa5%s%n\njit </script><img onerror=x>\033[2J\n");
	SHOWS("\\x1b]2;owned\\x07\\xff\\x0d");
	SHOWS("\xe6\x97\xa5%s%n");
	SHOWS("</script><img onerror=x>\\x1b[2J");
	assert_lacks(run_ok(TMUX "display -p '#{pane_title}'"), "owned");
	plain = process_start("hytrace top -I 100ms -p %d", process_pid(troupe));
	assert_string_equal(process_expect(plain, " \\x1b]2;owned"), "\\x07\\xff\\x0d");
	process_wait(troupe);
	assert_lacks(recorder_wait(plain).out, "\033");
}

static void ctrl_c_restores_the_terminal(UNUSED void **state)
{
	open_top_on_troupe("");
	press("C-c");
	assert_terminal_restored("status 0");
}

static void a_command_leaves_the_last_screen(UNUSED void **state)
{
	run_ok("mkfifo go");
	open_top("--rows 3 -- sh -c \"echo noi\\\"\\\"se; read _ <go; known_stack 1 200; exit 7\"");
	run_ok("echo >go");
	assert_terminal_restored("status 7");
	assert_contains(screen(), "leaf (known_stack)");
	assert_lacks(screen(), "noise");
}

static void snapshots_add_up(UNUSED void **state)
{
	char *out = run_ok("hytrace top -I 100ms --threads=2 " MARKS
			   " -- swarm -n 9 -j 3 -m 100 -s 1200");
	long samples = 0;

	assert_lacks(out, "\033");
	assert_true(count_lines_with(out, "== ") > 1);
	for (char *at = out; (at = strstr(at, "sys_enter_lseek: ")); at++)
		samples += atol(at + strlen("sys_enter_lseek: "));
	assert_int_equal(samples, 900);
	assert_string_equal(run_ok("ls -A"), "");
}

static void names_a_binary_of_another_namespace(UNUSED void **state)
{
	if (run("unshare -m true").status)
		test_skip_without("mount namespaces");
	run_ok("mkdir app && cp %s real && objcopy --redefine-sym troupe_alpha=impostor -R .note.gnu.build-id real app/run",
	       test_built("tests/workloads/troupe"));
	for (int round = 0; round < 2; round++) {
		struct process *troupe = workload_start(
			"unshare -m sh -c 'mount -t tmpfs none app; cp real app/run; exec app/run'");
		struct process *top =
			process_start("hytrace top -I 100ms -p %d", process_pid(troupe));

		process_send(troupe, "alpha anna\n");
		process_expect(top, "troupe_alpha (run)");
		process_wait(troupe);
		assert_lacks(recorder_wait(top).out, "impostor");
		run_ok("objcopy -R .note.gnu.build-id real");
	}
}

static void ends_with_its_reader(UNUSED void **state)
{
	struct process *troupe = workload_start("troupe");

	assert_contains(run_ok("hytrace top -I 100ms -p %d | head -n 1", process_pid(troupe)),
			"0 samples");
	assert_contains(run("hytrace top -I 100ms -p %d >/dev/full", process_pid(troupe)).err,
			"cannot write to standard output: No space left on device");
}

static void refuses_bad_input(UNUSED void **state)
{
	static const char *const cases[][2] = {
		{ "", "nothing to trace" },
		{ "-I 10ms -- true", "expected a time from 100ms to 1h" },
		{ "--rows 0 -- true", "--rows" },
		{ "-o out -- true", "-o" },
		{ "-e nonsense -- true", "nonsense" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct outcome outcome = run("hytrace top %s", cases[i][0]);

		assert_int_equal(outcome.status, 2);
		assert_contains(outcome.err, cases[i][1]);
	}
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(threads_appear_and_age_out),
		TEST(keys_pick_filter_and_sort),
		TEST(pause_holds_the_screen),
		TEST(follows_a_resize),
		TEST(hostile_names_stay_text),
		TEST(ctrl_c_restores_the_terminal),
		TEST(a_command_leaves_the_last_screen),
		TEST(snapshots_add_up),
		TEST(names_a_binary_of_another_namespace),
		TEST(ends_with_its_reader),
		TEST(refuses_bad_input),
	};

	return RUN_TESTS(tests, argc, argv);
}
