// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/help.h"

#include <string.h>

#include "cli/commands.h"

#define HELP_COLUMN 30

void help_print_overview(FILE *to)
{
	static const struct {
		const struct command *first;
		const char *title;
	} groups[] = {
		{ &record_command, "Tracing" },
		{ &info_command, "Recordings" },
		{ &list_command, "This machine" },
	};

	fputs("usage: hytrace -p PID [--follow-forks] [FLAG...]\n"
	      "       hytrace [FLAG...] -- PROGRAM [ARGUMENT...]\n"
	      "       hytrace COMMAND [FLAG...]\n\n"
	      "Traces a process tree or a container, with no gap. The first two forms are `record`.\n"
	      "`hytrace help COMMAND` lists a command's flags, and `man hytrace` has the manual.\n",
	      to);
	for (const struct command *const *command = commands; *command; command++) {
		for (size_t i = 0; i < ARRAY_SIZE(groups); i++)
			if (groups[i].first == *command)
				fprintf(to, "\n%s:\n", groups[i].title);
		fprintf(to, "  %-9s %s\n", (*command)->name, (*command)->summary);
	}
	fputs("\nExamples:\n"
	      "  hytrace -p 1234 --follow-forks -d 10        # profile a process tree\n"
	      "  hytrace --container web -d 30               # a container\n"
	      "  hytrace --off-cpu -- make                   # where it waits, and who wakes it\n"
	      "  hytrace trace -- ls                         # like strace -f\n"
	      "  hytrace report                              # the hottest functions\n"
	      "  hytrace export --format html -o trace.html  # a timeline and a flame graph\n",
	      to);
}

/* The first line goes on from column `width`. */
static void print_lines(const char *text, int width, int indent)
{
	for (const char *end; *text; text = end + !!*end, width = 0) {
		end = strchrnul(text, '\n');
		printf("%*s%.*s\n", indent - width, "", (int)(end - text), text);
	}
}

static void print_flag(const struct flag *flag)
{
	int width = flag->letter ? printf("  -%c%s", flag->letter, flag->name ? ", " : "")
				 : printf("      ");

	if (flag->name)
		width += printf("--%s", flag->name);
	if (flag->value && flag->value[0] == '[')
		width += printf("[%s%s", flag->name ? "=" : "", flag->value + 1);
	else if (flag->value)
		width += printf(" %s", flag->value);
	if (width > HELP_COLUMN - 2) {
		putchar('\n');
		width = 0;
	}
	print_lines(flag->help, width, HELP_COLUMN);
}

static void print_other_spellings(const struct flag *flag)
{
	int count = 0;

	for (flag++; flag->apply && !flag->help; flag++) {
		if (!count)
			printf("%*s(also", HELP_COLUMN, "");
		if (flag->letter)
			printf("%s -%c", count++ ? "," : "", flag->letter);
		if (flag->name)
			printf("%s --%s", count++ ? "," : "", flag->name);
	}
	if (count)
		puts(")");
}

void help_print(const struct command *command)
{
	const char *line = command->usage, *end;

	do {
		end = strchrnul(line, '\n');
		printf("%s hytrace %s%s%.*s\n", line == command->usage ? "usage:" : "      ",
		       command->name, *line ? " " : "", (int)(end - line), line);
		line = end + 1;
	} while (*end);
	printf("\n%s\n", command->description ?: command->summary);
	for (const struct flag_group *group = NULL; (group = command_next_group(command, group));) {
		printf("\n%s:\n", group->title);
		for (const struct flag *flag = group->flags; flag->apply; flag++) {
			if (!flag->help)
				continue;
			print_flag(flag);
			print_other_spellings(flag);
		}
	}
	printf("\nExamples:\n");
	if (command->examples)
		print_lines(command->examples, 0, 2);
	else
		printf("  hytrace %s\n", command->name);
	printf("\n`man hytrace-%s` has the manual.\n", command->name);
}
