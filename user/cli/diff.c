// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/commands.h"
#include "cli/flag_value.h"
#include "cli/reading.h"
#include "output/encode/colour.h"
#include "output/encode/json.h"
#include "output/text/diff_text.h"
#include "perfdata/layout.h"

#define DEFAULT_ROWS 18

struct settings {
	struct reading_settings reading;
	struct sort_keys keys;
	uint64_t limit;
	bool has_limit, by_total, is_wall, is_json;
};

static void settings_deinit(struct settings *settings)
{
	reading_settings_deinit(&settings->reading);
}

static int apply_sort(void *settings, const char *value, struct error *err)
{
	struct sort_keys *keys = &((struct settings *)settings)->keys;
	int ret = reading_parse_sort_keys(value, keys, err);

	if (!ret && (sort_keys_has(keys, SORT_PID) || sort_keys_has(keys, SORT_TID) ||
		     sort_keys_has(keys, SORT_CPU)))
		return error_set(
			err, -EINVAL,
			"ids do not match between recordings; expected comm, dso, symbol, srcline or container");
	return ret;
}

static int apply_off_cpu(void *settings, UNUSED const char *value, struct error *err)
{
	return selection_add_events(&((struct settings *)settings)->reading.selection,
				    OFF_CPU_EVENT_NAME, err);
}

static int apply_limit(void *data, const char *value, struct error *err)
{
	struct settings *settings = data;

	settings->has_limit = true;
	return flag_count(value, 0, UINT32_MAX, &settings->limit, err);
}

static const struct flag flags[] = {
	{ "sort", 's', "KEY[,KEY]",
	  "a row for each comm, dso, symbol, srcline or container\n(default symbol)",
	  .apply = apply_sort },
	{ "children", 0, NULL, "compare each function together with all that it calls",
	  FLAG_SETS(struct settings, by_total) },
	{ "off-cpu", 0, NULL, "compare waits, by the function that asked for them",
	  .apply = apply_off_cpu },
	{ "wall", 0, NULL, "compare time on and off CPU together",
	  FLAG_SETS(struct settings, is_wall) },
	{ "limit", 0, "N", "rows; 0 for all (default 18; all in JSON)", .apply = apply_limit },
	{ "json", 0, NULL, "print one JSON object", FLAG_SETS(struct settings, is_json) },
	{ 0 },
};

static void write_json(const struct diff_view *view)
{
	struct json json = { .out = view->job->out };

	json_begin_object(&json, NULL);
	json_string(&json, "before", view->job->base->recording->path);
	json_string(&json, "after", view->job->analysis->recording->path);
	change_table_write_json(view->table, view->comparison, view->most_rows, &json);
	json_end_object(&json);
	json_end_line(&json);
}

static int compare(const struct settings *settings, const struct reading_pair *pair)
{
	CLEANUP(comparison_deinit) struct comparison comparison = { 0 };
	CLEANUP(change_table_deinit) struct change_table table = { 0 };
	struct writer out;
	struct export_job job = { .analysis = pair->after,
				  .base = pair->before,
				  .resolve = settings->reading.resolve,
				  .out = &out,
				  .is_wall = settings->is_wall,
				  .details = sort_keys_details(&settings->keys) };
	size_t limit = settings->has_limit || settings->is_json ? settings->limit : DEFAULT_ROWS;
	struct diff_view view = { &job,
				  &comparison,
				  &table,
				  &settings->keys,
				  limit ?: SIZE_MAX,
				  colour_suits(STDOUT_FILENO) };
	struct error err;

	writer_init(&out, STDOUT_FILENO);
	if (comparison_take(&job, &comparison, &err))
		return command_fail(&err);
	if (change_table_build(&comparison, &settings->keys, settings->by_total, &table))
		return error_no_memory(&err), command_fail(&err);
	warnings_flush(&pair->before->warnings);
	warnings_flush(&pair->after->warnings);
	(settings->is_json ? write_json : diff_write_text)(&view);
	return reading_finish(&out, "standard output", 0, &err);
}

static int run(int argc, char **argv)
{
	CLEANUP(settings_deinit) struct settings settings = { .keys = { { SORT_SYMBOL }, 1 } };
	CLEANUP(reading_pair_deinit) struct reading_pair pair = { 0 };
	struct reading_settings *reading = &settings.reading;
	AUTO_BUF earlier = { 0 };
	const char *before;
	char **operands;
	int status = command_parse(&diff_command, argc, argv, &settings, &operands);

	if (status != COMMAND_CONTINUE)
		return status;
	before = *operands ? *operands++ : NULL;
	if (settings.is_wall && reading->selection.event_names.count)
		return command_usage_error(
			&diff_command,
			"--wall picks its own events; leave out --event and --off-cpu");
	reading->selection.is_for_shares = reading->selection.clips_waits = true;
	reading->resolve.source_lines = sort_keys_has(&settings.keys, SORT_SRCLINE);
	if (reading->resolve.inlines == INLINE_AUTO && !reading->resolve.source_lines)
		reading->resolve.inlines = INLINE_NEVER;
	status = reading_open(&diff_command, reading, operands, &pair.after);
	buf_printf(&earlier, "%s.old", reading->input);
	if (status == COMMAND_CONTINUE)
		status = reading_open_before(reading, before ?: buf_text(&earlier), &pair);
	return status == COMMAND_CONTINUE ? compare(&settings, &pair) : status;
}

static const struct flag_group groups[] = {
	{ "What to show", flags, 0 },
	READING_FLAG_GROUPS(struct settings, reading),
	{ 0 },
};

const struct command diff_command = {
	.name = "diff",
	.summary = "Show what has changed between two recordings",
	.usage = "[FLAG...] [BEFORE [RECORDING]]",
	.description =
		"Compares the earlier recording BEFORE with RECORDING, function by function, in time and\n"
		"in share. Functions are matched by name, so the program may have been rebuilt. A change\n"
		"that chance could make is marked as noise. With neither, it compares the last two:\n"
		"hytrace.data.old and hytrace.data.",
	.groups = groups,
	.examples = "hytrace diff before.data after.data\n"
		    "hytrace diff --off-cpu before.data after.data\n"
		    "hytrace diff --children --sort dso,symbol before.data after.data",
	.run = run,
};
