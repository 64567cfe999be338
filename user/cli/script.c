// SPDX-License-Identifier: GPL-2.0-or-later
#include <sys/stat.h>

#include "cli/commands.h"
#include "cli/reading.h"
#include "output/encode/colour.h"
#include "output/text/script.h"

struct settings {
	struct reading_settings reading;
	struct script_opts script;
	bool json;
};

static void settings_deinit(struct settings *settings)
{
	reading_settings_deinit(&settings->reading);
}

static int apply_json(void *context, UNUSED const char *value, UNUSED struct error *err)
{
	struct settings *settings = context;

	settings->json = settings->reading.resolve.lines_with_inlines = true;
	return 0;
}

static int apply_srcline(void *context, UNUSED const char *value, UNUSED struct error *err)
{
	struct settings *settings = context;

	settings->script.source_lines = settings->reading.resolve.source_lines = true;
	return 0;
}

static const struct flag flags[] = {
	{ "json", 0, NULL, "print a JSON object on each line", .apply = apply_json },
	{ "ns", 0, NULL, "print times to the nanosecond",
	  FLAG_SETS(struct settings, script.nanoseconds) },
	{ "srcline", 0, NULL, "add the source file and line of each frame",
	  .apply = apply_srcline },
	{ "hide-call-graph", 'G', NULL, "leave out the callers",
	  FLAG_SETS(struct settings, reading.resolve.leaf_only) },
	{ "hide-task-events", 0, NULL, "leave out births, execs, renames and exits",
	  FLAG_SETS(struct settings, script.hides_tasks) },
	{ "show-task-events", 0, NULL, "show them (default)",
	  FLAG_CLEARS(struct settings, script.hides_tasks) },
	{ 0 },
};

static int visit_as_text(void *script, UNUSED unsigned int worker, struct resolver *resolver,
			 struct trace_event *event)
{
	return script_write_text(script, resolver, event);
}

static int visit_as_json(void *script, UNUSED unsigned int worker, struct resolver *resolver,
			 struct trace_event *event)
{
	return script_write_json(script, resolver, event);
}

static int skip(void *script, struct resolver *resolver, struct trace_event *event)
{
	return script_skip(script, resolver, event);
}

static int skip_in_text(void *script, struct resolver *resolver, struct trace_event *event)
{
	return script_skip_unselected(script, resolver, event);
}

/* On a terminal, or through a pager, a status line would run into the events. */
static bool writes_to_file(void)
{
	struct stat status;

	return !isatty(STDOUT_FILENO) && !fstat(STDOUT_FILENO, &status) &&
	       !S_ISFIFO(status.st_mode) && !S_ISSOCK(status.st_mode);
}

static int write_events(struct settings *settings, struct analysis *analysis)
{
	const struct header_info *header = &analysis->recording->header;
	AUTO(tracepoints) *tracepoints = NULL;
	CLEANUP(script_deinit) struct script script = { 0 };
	struct visitor visitor = {
		.resolve = settings->reading.resolve,
		.is_lazy = true,
		.shows_progress = writes_to_file(),
		.visit = settings->json ? visit_as_json : visit_as_text,
		.skip = settings->json ? skip : skip_in_text,
		.context = &script,
	};
	struct writer out;
	struct error err;
	int ret;

	writer_init(&out, STDOUT_FILENO);
	if (tracepoints_new(&header->events, &header->tracing_data, false, &analysis->warnings,
			    &tracepoints))
		return reading_finish(&out, "standard output", error_no_memory(&err), &err);
	warnings_flush(&analysis->warnings);
	settings->script.deaths = &analysis->deaths;
	settings->script.colour = colour_suits(STDOUT_FILENO);
	ret = script_init(&script, &settings->script, &header->events, tracepoints, &out)
		      ? error_no_memory(&err)
		      : analysis_visit_in_order(analysis, &visitor, &err);
	if (!ret && !settings->json && script_write_blocked(&script, UINT64_MAX) == -ENOMEM)
		ret = error_no_memory(&err);
	if (!ret && !writer_flush(&out)) {
		analysis_explain(analysis);
		warnings_flush(&analysis->warnings);
	}
	return reading_finish(&out, "standard output", ret, &err);
}

static int run(int argc, char **argv)
{
	CLEANUP(settings_deinit) struct settings settings = { 0 };
	AUTO(analysis) *analysis = NULL;
	char **operands;
	int status = command_parse(&script_command, argc, argv, &settings, &operands);

	if (status == COMMAND_CONTINUE)
		status = reading_open(&script_command, &settings.reading, operands, &analysis);
	return status == COMMAND_CONTINUE ? write_events(&settings, analysis) : status;
}

static const struct flag_group groups[] = {
	{ "What to show", flags, 0 },
	READING_FLAG_GROUPS(struct settings, reading),
	{ 0 },
};

const struct command script_command = {
	.name = "script",
	.summary = "Print every event of a recording, in time order",
	.usage = "[FLAG...] [RECORDING]",
	.description =
		"Prints every event in time order: samples with their fields and stacks, births, execs,\n"
		"exits and losses. The text is laid out as that of `perf script`.",
	.groups = groups,
	.examples = "hytrace script --tid 4312\n"
		    "hytrace script --event sched_switch --time +1s,+1.1s --ns\n"
		    "hytrace script --json | jq 'select(.type == \"exec\") | .comm'",
	.run = run,
};
