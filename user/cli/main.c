// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/complete.h"
#include "cli/help.h"

static int unknown_command(const char *name)
{
	const struct command *nearest = NULL;

	for (const struct command *const *command = commands; *command; command++)
		if (text_distance(name, (*command)->name) <= strlen(name) / 3)
			nearest = *command;
	log_error("unknown command '%s'", name);
	if (nearest)
		log_hint("did you mean `hytrace %s`?", nearest->name);
	else
		log_hint("`hytrace --help` lists the commands; `hytrace -- %s` traces a program",
			 name);
	return EXIT_USAGE;
}

static int help(const char *name)
{
	const struct command *command = name ? commands_find(name) : NULL;

	if (command)
		help_print(command);
	else if (name && name[0] != '-')
		return unknown_command(name);
	else
		help_print_overview(stdout);
	return EXIT_SUCCESS;
}

static int dispatch(int argc, char **argv)
{
	const struct command *command;

	if (argc < 2) {
		help_print_overview(stderr);
		return EXIT_USAGE;
	}
	if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help"))
		return help(argv[2]);
	if (!strcmp(argv[1], "--complete"))
		return complete(argc - 2, argv + 2);
	if (!strcmp(argv[1], "--version") || !strcmp(argv[1], "-V"))
		return version_command.run(argc - 1, argv + 1);
	if (argv[1][0] == '-')
		return record_command.run(argc, argv);
	command = commands_find(argv[1]);
	return command ? command->run(argc - 1, argv + 1) : unknown_command(argv[1]);
}

/*
 * A file that got the number of a closed stdout or stderr would get their text too. The stand-ins
 * refuse writes, and a launched command does not inherit them.
 */
static void hold_closed_streams(void)
{
	int fd;

	do
		fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
	while (fd >= 0 && fd <= STDERR_FILENO);
	close_at(&fd);
}

int main(int argc, char **argv)
{
	int status;

	hold_closed_streams();
	status = dispatch(argc, argv);
	if (!fflush(stdout) && !ferror(stdout))
		return status;
	log_error("cannot write to standard output: %s", strerror(errno));
	return status ?: EXIT_FAILURE;
}
