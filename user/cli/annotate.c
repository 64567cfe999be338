// SPDX-License-Identifier: GPL-2.0-or-later
#include <sys/stat.h>

#include "base/log.h"
#include "cli/commands.h"
#include "cli/flag_value.h"
#include "cli/reading.h"
#include "output/encode/colour.h"
#include "output/export/export.h"
#include "output/text/annotate_view.h"

struct settings {
	struct reading_settings reading;
	struct source_search search;
	bool shows_all, is_json;
};

static void settings_deinit(struct settings *settings)
{
	reading_settings_deinit(&settings->reading);
	vec_deinit(&settings->search.dirs);
}

static int apply_source(void *settings, const char *value, struct error *err)
{
	struct stat status;

	if (stat(value, &status) || !S_ISDIR(status.st_mode))
		return error_set(err, -ENOTDIR, "expected a directory");
	return vec_push(&((struct settings *)settings)->search.dirs, value) ? error_no_memory(err)
									    : 0;
}

static const struct flag flags[] = {
	{ "source", 0, "DIR",
	  "look for source files here, by the ends of their paths; may be repeated",
	  .apply = apply_source },
	{ "all", 0, NULL, "also show the lines and instructions that are far from any sample",
	  FLAG_SETS(struct settings, shows_all) },
	{ "json", 0, NULL, "print one JSON object", FLAG_SETS(struct settings, is_json) },
	{ "stdio", 0, NULL, "changes nothing: perf needs it to print text", .apply = flag_ignore },
	{ 0 },
};

static const char *name_of_event(const struct analysis *analysis, const struct profile *profile)
{
	return analysis->recording->header.events.entries.items[profile_at(profile, 0)->key.event]
		->name;
}

static int annotate(struct settings *settings, struct analysis *analysis, const char *name)
{
	CLEANUP(annotations_deinit) struct annotations annotations = { 0 };
	CLEANUP(profile_deinit) struct profile profile;
	struct writer out;
	struct annotate_view view = { &out,
				      analysis,
				      &annotations,
				      &settings->search,
				      .shows_all = settings->shows_all,
				      .colour = colour_suits(STDOUT_FILENO) };
	struct error err;

	writer_init(&out, STDOUT_FILENO);
	profile_init(&profile, PROFILE_ADDRESS);
	export_pick_event(analysis, "annotating");
	if (profile_add_all(&profile, analysis, &settings->reading.resolve, &err) ||
	    profile_check_function(&profile, name, &err))
		return command_fail(&err);
	if (annotations_build(&annotations, analysis, &profile, name))
		return error_no_memory(&err), command_fail(&err);
	if (annotations.is_only_inlined)
		log_info(
			"%s is inlined wherever it was sampled, so these are the functions that hold it",
			name);
	view.event = name_of_event(analysis, &profile);
	settings->search.symfs = settings->reading.symbols.symfs;
	settings->search.is_foreign = analysis->recording->manifest.containers.count;
	(settings->is_json ? annotate_write_json : annotate_write_text)(&view);
	writer_flush(&out);
	warnings_flush(&analysis->warnings);
	return reading_finish(&out, "standard output", 0, &err);
}

static int run(int argc, char **argv)
{
	CLEANUP(settings_deinit) struct settings settings = { 0 };
	struct reading_settings *reading = &settings.reading;
	AUTO(analysis) *analysis = NULL;
	char **operands;
	int status = command_parse(&annotate_command, argc, argv, &settings, &operands);

	if (status != COMMAND_CONTINUE)
		return status;
	reading->selection.is_for_shares = reading->selection.clips_waits = true;
	reading->resolve = (struct resolver_opts){ .inlines = INLINE_ALWAYS,
						   .source_lines = true,
						   .shows_interpreter = true };
	status = reading_open(&annotate_command, reading, operands + 1, &analysis);
	return status == COMMAND_CONTINUE ? annotate(&settings, analysis, operands[0]) : status;
}

static const struct flag_group groups[] = {
	{ "What to show", flags, 0 },
	{ "What to read", reading_selection_flags, offsetof(struct settings, reading) },
	{ "Names", reading_source_flags, offsetof(struct settings, reading) },
	{ 0 },
};

const struct command annotate_command = {
	.name = "annotate",
	.summary = "Show a function's source lines and instructions, with their shares",
	.usage = "FUNCTION [FLAG...] [RECORDING]",
	.description =
		"FUNCTION is a name as `hytrace report` shows it. \"self\" is the share of its own samples;\n"
		"\"total\" is the share of those and all in what it called.",
	.groups = groups,
	.examples = "hytrace annotate parse\nhytrace annotate parse --source . --all perf.data",
	.own_operand = "FUNCTION",
	.run = run,
};
