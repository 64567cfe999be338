// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <signal.h>
#include <string.h>

#include "base/cleanup.h"
#include "cli/commands.h"
#include "cli/reading.h"
#include "output/text/overview.h"

struct settings {
	const char *path;
	bool json;
};

static const struct flag flags[] = {
	{ "input", 'i', "RECORDING", READING_INPUT_HELP, FLAG_TEXT(struct settings, path) },
	{ "json", 0, NULL, "print one JSON object", FLAG_SETS(struct settings, json) },
	{ 0 },
};

static int run(int argc, char **argv)
{
	CLEANUP(summary_deinit) struct summary summary = { 0 };
	struct settings settings = { 0 };
	static struct writer out;
	struct error err;
	char **operands;
	int status = command_parse(&info_command, argc, argv, &settings, &operands), ret;

	if (status == COMMAND_CONTINUE)
		status = reading_take_path(&info_command, operands, &settings.path);
	if (status != COMMAND_CONTINUE)
		return status;
	signal(SIGPIPE, SIG_IGN);
	if (summary_read(settings.path, &summary, &err))
		return command_fail(&err);
	writer_init(&out, STDOUT_FILENO);
	ret = settings.json ? overview_print_json(&summary, &out) : overview_print(&summary, &out);
	return reading_finish(&out, "standard output", ret ? error_no_memory(&err) : 0, &err);
}

const struct command info_command = {
	.name = "info",
	.summary = "Show a recording's process tree, with each thread's life, CPU time and losses",
	.usage = "[--json] [RECORDING]",
	.groups = (const struct flag_group[]){ { "Input and output", flags, 0 }, { 0 } },
	.examples =
		"hytrace info\nhytrace info --json run.data | jq '.threads[] | select(.lost > 0)'",
	.run = run,
};
