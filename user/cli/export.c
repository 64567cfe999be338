// SPDX-License-Identifier: GPL-2.0-or-later
#include <signal.h>
#include <sys/stat.h>

#include "analysis/aggregate/wall.h"
#include "analysis/fields/wait.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/export_file.h"
#include "cli/flag_value.h"
#include "cli/reading.h"
#include "output/export/export.h"
#include "output/text/empty_events.h"
#include "perfdata/layout.h"

static const struct export_format *const formats[] = {
	&folded_format, &flamegraph_format, &html_format,
	&pprof_format,	&perfetto_format,   &perf_file_format,
};

struct settings {
	struct reading_settings reading;
	const struct export_format *format;
	const char *output, *base;
	bool is_wall;
};

static void settings_deinit(struct settings *settings)
{
	reading_settings_deinit(&settings->reading);
}

static int apply_format(void *context, const char *value, struct error *err)
{
	const char *names[ARRAY_SIZE(formats) + 1] = { 0 };
	int index;

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		names[i] = formats[i]->name;
	index = flag_choice(value, names, err);
	if (index < 0)
		return index;
	((struct settings *)context)->format = formats[index];
	return 0;
}

static const struct flag flags[] = {
	{ "format", 0, "folded|flamegraph|html|pprof|perfetto|perf",
	  "folded: a line for each distinct stack, for flame graphs\n"
	  "flamegraph: an SVG with zoom and search\n"
	  "html: a page with a timeline of threads and a flame graph\n"
	  "pprof: a profile for go tool pprof and fleet stores\n"
	  "perfetto: a timeline for the Perfetto UI\n"
	  "perf: one perf.data file in time order, as for Hotspot",
	  .apply = apply_format },
	{ "output", 'o', "FILE", "write to FILE instead of standard output",
	  FLAG_OUTPUT(struct settings, output) },
	{ "wall", 0, NULL,
	  "weigh stacks by time on and off CPU together (folded,\nflamegraph, html); needs a recording made with --off-cpu",
	  FLAG_SETS(struct settings, is_wall) },
	{ "base", 0, "RECORDING",
	  "show the change from this earlier recording (folded,\nflamegraph, html)",
	  FLAG_TEXT(struct settings, base) },
	{ 0 },
};

static int refuse_terminal(const struct export_format *format)
{
	log_error("%s is a binary format, and is not written to a terminal", format->name);
	log_hint("name a file with -o FILE, or redirect the output");
	return EXIT_USAGE;
}

/* Before the format narrows the selection to the events that it can hold. */
static void mention_empty_events(const struct analysis *analysis)
{
	CLEANUP(empty_events_deinit) struct empty_events empty = { 0 };
	const struct record_totals *totals = &analysis->index->totals;
	AUTO_BUF line = { 0 };

	vec_for_each(event, &analysis->recording->header.events.entries)
		if (analysis->selection->events[(*event)->index] &&
		    !totals->samples_by_event[(*event)->index] && !event_is_waker(*event))
			empty_events_add(&empty, *event);
	empty_events_describe(&empty, &line);
	if (line.size && totals->samples)
		log_info("the recording has %s", buf_text(&line));
}

static int write_export(const struct settings *settings, struct analysis *analysis,
			struct analysis *base)
{
	CLEANUP(export_file_deinit) struct export_file file = EXPORT_FILE_INIT;
	struct writer out;
	struct export_job job = { .analysis = analysis,
				  .resolve = settings->reading.resolve,
				  .out = &out,
				  .is_wall = settings->is_wall,
				  .base = base };
	struct error err;
	int ret;

	job.resolve.marks_cuts = true;
	if (wall_check(analysis, &err))
		return command_fail(&err);
	if (settings->output && export_file_open_apart(&file, settings->output,
						       settings->format->is_private ? 0600 : 0666,
						       analysis->recording, &err))
		return command_fail(&err);
	if (settings->format->is_binary && isatty(file.fd))
		return refuse_terminal(settings->format);
	/* Past `ulimit -f`, a write then fails as on a full disk. */
	signal(SIGXFSZ, SIG_IGN);
	writer_init(&out, settings->output ? file.fd : STDOUT_FILENO);
	if (!base && !settings->format->shows_warnings)
		warnings_flush(&analysis->warnings);
	mention_empty_events(analysis);
	ret = (base ? settings->format->write_change : settings->format->write)(&job, &err);
	if (!ret && !writer_flush(&out)) {
		if (base)
			warnings_flush(&base->warnings);
		else if (!settings->format->shows_warnings)
			analysis_explain(analysis);
		warnings_flush(&analysis->warnings);
		if (settings->output)
			out.error = export_file_commit(&file);
	}
	return reading_finish(&out, settings->output ?: "standard output", ret, &err);
}

static int ask_for_format(void)
{
	AUTO_BUF names = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		buf_printf(&names, "%s%s", i ? ", " : "", formats[i]->name);
	return command_usage_error(&export_command, "export needs a --format: %s",
				   buf_text(&names));
}

static int run(int argc, char **argv)
{
	CLEANUP(settings_deinit) struct settings settings = { 0 };
	CLEANUP(reading_pair_deinit) struct reading_pair pair = { 0 };
	char **operands;
	int status = command_parse(&export_command, argc, argv, &settings, &operands);

	if (status != COMMAND_CONTINUE)
		return status;
	if (!settings.format)
		return ask_for_format();
	if (settings.format->is_binary && !settings.output && isatty(STDOUT_FILENO))
		return refuse_terminal(settings.format);
	if (settings.is_wall && !settings.format->takes_wall)
		return command_usage_error(&export_command,
					   "--wall is for folded, flamegraph and html, not %s",
					   settings.format->name);
	if (settings.base && !settings.format->write_change)
		return command_usage_error(&export_command,
					   "--base is for folded, flamegraph and html, not %s",
					   settings.format->name);
	if (settings.is_wall && settings.reading.selection.event_names.count)
		return command_usage_error(&export_command,
					   "--wall picks its own events; leave out --event");
	settings.reading.selection.is_for_shares = !settings.format->has_no_shares;
	settings.reading.selection.clips_waits = true;
	status = reading_open(&export_command, &settings.reading, operands, &pair.after);
	if (status == COMMAND_CONTINUE && settings.base)
		status = reading_open_before(&settings.reading, settings.base, &pair);
	return status == COMMAND_CONTINUE ? write_export(&settings, pair.after, pair.before)
					  : status;
}

static const struct flag_group groups[] = {
	{ "What to write", flags, 0 },
	READING_FLAG_GROUPS(struct settings, reading),
	{ 0 },
};

const struct command export_command = {
	.name = "export",
	.summary = "Write a recording in a format that other tools read",
	.usage = "--format FORMAT [-o FILE] [FLAG...] [RECORDING]",
	.groups = groups,
	.examples = "hytrace export --format html -o trace.html\n"
		    "hytrace export --format flamegraph --wall -o wall.svg\n"
		    "hytrace export --format folded --comm worker -o worker.folded\n"
		    "hytrace export --format pprof -o cpu.pb.gz\n"
		    "hytrace export --format perfetto --time +1s,+2s -o second.pftrace",
	.run = run,
};
