// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/commands.h"

#include <string.h>

const struct command *const commands[] = {
	&record_command,
	&trace_command,
	&graph_command,
	&latency_command,
	&top_command,
	&stat_command,
	&agent_command,
	&info_command,
	&report_command,
	&annotate_command,
	&diff_command,
	&script_command,
	&export_command,
	&pack_command,
	&repair_command,
	&list_command,
	&doctor_command,
	&version_command,
	NULL,
};

const struct command *commands_find(const char *name)
{
	const struct command *const *command = commands;

	while (*command && strcmp(name, (*command)->name))
		command++;
	return *command;
}
