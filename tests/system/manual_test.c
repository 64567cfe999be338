// SPDX-License-Identifier: GPL-2.0-or-later
/* Every flag in the tables is in --help, in its man page, and in both completions. */
#include <ctype.h>

#include "cli/commands.h"
#include "support/shell.h"

static bool has_word(const char *text, const char *word)
{
	for (const char *at = text; (at = strstr(at, word)); at++) {
		char after = at[strlen(word)];

		if (at > text && strchr(" <", at[-1]) && after != '-' &&
		    !isalnum((unsigned char)after))
			return true;
	}
	return false;
}

static void assert_has_flags(const struct command *command, const char *text, const char *where)
{
	for (const struct flag_group *group = NULL; (group = command_next_group(command, group));) {
		for (const struct flag *flag = group->flags; flag->apply; flag++) {
			if (flag->name && !has_word(text, test_format("--%s", flag->name)))
				fail_msg("%s --%s is not in %s", command->name, flag->name, where);
			if (flag->letter && !has_word(text, test_format("-%c", flag->letter)))
				fail_msg("%s -%c is not in %s", command->name, flag->letter, where);
		}
	}
}

static char *between(const char *text, const char *start, const char *end)
{
	assert_contains(text, start);
	text = strstr(text, start);
	assert_contains(text, end);
	return test_format("%.*s", (int)(strstr(text, end) - text), text);
}

static char *render(const char *page)
{
	struct outcome outcome =
		run("MANWIDTH=80 man --warnings=w -l %s/%s.1", test_source("packaging/man"), page);

	assert_string_equal(outcome.err, "");
	assert_int_equal(outcome.status, 0);
	assert_contains(outcome.out, "\nDESCRIPTION\n");
	assert_contains(outcome.out, "\nEXIT STATUS\n");
	assert_contains(between(outcome.out, "\nEXAMPLES\n", "\nSEE ALSO\n"), " hytrace ");
	return outcome.out;
}

static void no_spelling_hides_another(UNUSED void **state)
{
	for (const struct command *const *command = commands; *command; command++) {
		for (const struct flag_group *group = NULL;
		     (group = command_next_group(*command, group));) {
			assert_non_null(group->flags->help);
			for (const struct flag *flag = group->flags; flag->apply; flag++) {
				if (flag->name)
					assert_ptr_equal(
						command_find_flag(*command, flag->name, 0).flag,
						flag);
				if (flag->letter)
					assert_ptr_equal(
						command_find_flag(*command, NULL, flag->letter)
							.flag,
						flag);
			}
		}
	}
}

static void help_has_every_flag_and_examples(UNUSED void **state)
{
	const char *overview = run_ok("hytrace --help");

	for (const struct command *const *command = commands; *command; command++) {
		const char *name = (*command)->name, *help = run_ok("hytrace %s --help", name);

		assert_contains(overview, test_format("\n  %s ", name));
		assert_string_equal(run_ok("hytrace help %s", name), help);
		assert_has_flags(*command, between(help, ":\n  ", "\nExamples:\n  hytrace "),
				 "--help");
	}
	assert_int_equal(run("hytrace help nothing").status, 2);
}

static void man_pages_have_every_flag(UNUSED void **state)
{
	const char *overview = render("hytrace");

	for (const struct command *const *command = commands; *command; command++) {
		const char *page = test_format("hytrace-%s", (*command)->name);

		assert_contains(overview, test_format("%s(1)", page));
		assert_has_flags(*command, between(render(page), "\nOPTIONS\n", "show this help"),
				 "its man page; run `make man`");
	}
}

static void man_pages_are_current(UNUSED void **state)
{
	run_ok("cp -r %1$s/man . && %1$s/update-man hytrace man && diff -ru %1$s/man man >&2 || "
	       "{ echo 'run `make man`' >&2; false; }",
	       test_source("packaging"));
}

static void assert_completes_every_flag(enum shell_kind kind)
{
	struct process *shell = shell_start(kind);
	const char *names = shell_type(shell, "hytrace " SHELL_ALL);

	for (const struct command *const *command = commands; *command; command++) {
		assert_contains(names, test_format("<%s>", (*command)->name));
		assert_has_flags(*command,
				 shell_type(shell, "hytrace %s -" SHELL_ALL, (*command)->name),
				 "the completion");
	}
	assert_has_flags(&record_command, shell_type(shell, "hytrace -" SHELL_ALL),
			 "the completion of the plain form");
}

static void bash_completes_every_flag(UNUSED void **state)
{
	assert_completes_every_flag(SHELL_BASH);
}

static void zsh_completes_every_flag(UNUSED void **state)
{
	assert_completes_every_flag(SHELL_ZSH);
}

/* The choices in a placeholder are offered, so the flag has to take them, and no others. */
static void placeholders_list_the_choices(UNUSED void **state)
{
	for (const struct command *const *command = commands; *command; command++) {
		for (const struct flag_group *group = NULL;
		     (group = command_next_group(*command, group));) {
			for (const struct flag *flag = group->flags; flag->apply; flag++) {
				if (!flag->value || !islower((unsigned char)flag->value[0]))
					continue;
				assert_string_equal(
					run_ok("hytrace --complete %s --%s '' | sed 1d | xargs",
					       (*command)->name, flag->name),
					run_ok("hytrace %s --%s '?' 2>&1 | sed 's/.*expected //; s/,//g; s/ or / /' | xargs",
					       (*command)->name, flag->name));
			}
		}
	}
}

static void other_spellings_mean_the_same(UNUSED void **state)
{
	static const char *const pairs[][2] = {
		{ "report --comm rm", "report -c rm --stdio" },
		{ "report", "report --children --no-children" },
		{ "script --comm app", "script --comms app --hide-task-events --show-task-events" },
	};
	const char *fixture = test_source("tests/fixtures/format-1");

	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++)
		assert_string_equal(run_ok("hytrace %s %s", pairs[i][0], fixture),
				    run_ok("hytrace %s %s", pairs[i][1], fixture));
	assert_string_equal(run_ok("hytrace -V"), run_ok("hytrace version"));
	assert_contains(run_ok("hytrace stat -j -- true"), "{\"");
	assert_contains(run("hytrace --switch-output-event crash -- true").err,
			"needs --overwrite");
	assert_contains(run("hytrace --dry-run --attach 1 -G /a").err, "only one of");
	assert_contains(run("hytrace -e trace=openat -- true").err, "here it is --syscalls=SET");
}

static void bare_intervals_count_as_the_help_says(UNUSED void **state)
{
	assert_contains(run("hytrace stat --dry-run -I 5 true").err, "expected at least 10ms");
	run_ok("hytrace stat --dry-run --interval 5 true");
	assert_string_equal(run("hytrace top --dry-run -I 5 --delay 500 --interval 500 true").err,
			    "");
	assert_contains(run("hytrace top --dry-run -I 500 true").err,
			"for milliseconds, write 500ms");
}

static void dry_run_only_checks(UNUSED void **state)
{
	run_ok("for command in record top stat; do hytrace $command --dry-run -- touch ran || exit; done");
	assert_string_equal(run_ok("ls"), "");
	assert_int_equal(run("hytrace --dry-run -F 9 -c 9 -- true").status, 2);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(no_spelling_hides_another),
		TEST(help_has_every_flag_and_examples),
		TEST(man_pages_have_every_flag),
		TEST(man_pages_are_current),
		TEST(bash_completes_every_flag),
		TEST(zsh_completes_every_flag),
		TEST(placeholders_list_the_choices),
		TEST(other_spellings_mean_the_same),
		TEST(bare_intervals_count_as_the_help_says),
		TEST(dry_run_only_checks),
	};

	return RUN_TESTS(tests, argc, argv);
}
