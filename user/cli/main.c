// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/text.h"
#include "cli/commands.h"

static const struct command *const commands[] = {
	&record_command, &info_command,	  &report_command,  &script_command,
	&export_command, &top_command,	  &stat_command,    &list_command,
	&repair_command, &doctor_command, &version_command,
};

static void print_overview(FILE *to)
{
	fputs("usage: hytrace -p PID [--follow-forks] [FLAG...]\n"
	      "       hytrace [FLAG...] -- PROGRAM [ARGUMENT...]\n"
	      "       hytrace COMMAND [FLAG...]\n\n"
	      "Traces a process tree or a container, with no gap.\n\nCommands:\n",
	      to);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(to, "  %-9s %s\n", commands[i]->name, commands[i]->summary);
	fputs("\n`hytrace COMMAND --help` lists a command's flags; those of the first two forms are record's.\n",
	      to);
}

static const struct command *find_command(const char *name)
{
	const struct command *nearest = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (!strcmp(name, commands[i]->name))
			return commands[i];
		if (text_distance(name, commands[i]->name) <= strlen(name) / 3)
			nearest = commands[i];
	}
	log_error("unknown command '%s'", name);
	if (nearest)
		log_hint("did you mean `hytrace %s`?", nearest->name);
	else
		log_hint("`hytrace --help` lists the commands; `hytrace -- %s` traces a program",
			 name);
	return NULL;
}

int main(int argc, char **argv)
{
	const struct command *command;

	if (argc < 2) {
		print_overview(stderr);
		return EXIT_USAGE;
	}
	if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h")) {
		print_overview(stdout);
		return EXIT_SUCCESS;
	}
	if (argv[1][0] == '-' && strcmp(argv[1], "--version"))
		return record_command.run(argc, argv);
	command = strcmp(argv[1], "--version") ? find_command(argv[1]) : &version_command;
	return command ? command->run(argc - 1, argv + 1) : EXIT_USAGE;
}
