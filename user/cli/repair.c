// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>

#include "base/log.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/reading.h"
#include "record/disk/repair.h"

static const struct flag flags[] = {
	{ "input", 'i', "RECORDING", "the recording (default hytrace.data)", .apply = flag_text },
	{ 0 },
};

static int run(int argc, char **argv)
{
	struct repair_result result;
	const char *path = NULL, *outcome;
	struct error err;
	char **operands;
	int status = command_parse(&repair_command, argc, argv, &path, &operands), ret;

	if (status == COMMAND_CONTINUE)
		status = reading_take_path(&repair_command, operands, &path);
	if (status != COMMAND_CONTINUE)
		return status;
	ret = repair_recording(path, &result, &err);
	outcome = result.lacks.count ? "is repaired as far as it can be" : "is repaired";
	warnings_flush(&result.lacks);
	if (ret)
		return command_fail(&err);
	if (result.cut_files)
		log_info("cut %s off %s file%s that did not end on a whole record",
			 units_size(result.cut_bytes).text, units_count(result.cut_files).text,
			 units_plural(result.cut_files));
	log_info("%s %s: %s thread%s, %s sample%s, %s lost", path,
		 result.was_whole ? "needs no repair" : outcome, units_count(result.threads).text,
		 units_plural(result.threads), units_count(result.samples).text,
		 units_plural(result.samples), units_count(result.lost).text);
	return EXIT_SUCCESS;
}

const struct command repair_command = {
	.name = "repair",
	.summary = "Finish a recording whose recorder was killed, so that perf can read it",
	.usage = "[RECORDING]",
	.description =
		"Cuts each file back to its last whole record, recounts the thread table, and marks\n"
		"the recording as finished. It is safe to run twice, or to interrupt.",
	.groups = (const struct flag_group[]){ { "Input", flags, 0 }, { 0 } },
	.examples = "hytrace repair\nhytrace repair run.data && perf report -i run.data",
	.run = run,
};
