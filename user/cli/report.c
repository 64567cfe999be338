// SPDX-License-Identifier: GPL-2.0-or-later
#include <sys/ioctl.h>

#include "analysis/fields/call_log.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/flag_value.h"
#include "cli/reading.h"
#include "output/encode/colour.h"
#include "output/text/report.h"

#define DEFAULT_ROWS 18
#define DEFAULT_TREE_PERCENT 1.0

struct settings {
	struct reading_settings reading;
	struct report_opts report;
	bool json, has_limit, has_percent;
	bool is_default_view;
};

static void settings_deinit(struct settings *settings)
{
	reading_settings_deinit(&settings->reading);
}

static int apply_sort(void *context, const char *value, struct error *err)
{
	return reading_parse_sort_keys(value, &((struct settings *)context)->report.keys, err);
}

static int apply_limit(void *context, const char *value, struct error *err)
{
	struct settings *settings = context;
	uint64_t limit = 0;
	int ret = flag_count(value, 0, UINT32_MAX, &limit, err);

	settings->report.row_limit = limit;
	settings->has_limit = true;
	return ret;
}

static int apply_percent(void *context, const char *value, struct error *err)
{
	struct settings *settings = context;
	char *end;

	settings->report.min_percent = strtod(value, &end);
	settings->has_percent = true;
	if (end == value || *end ||
	    !(settings->report.min_percent >= 0 && settings->report.min_percent <= 100))
		return error_set(err, -EINVAL, "expected a number from 0 to 100");
	return 0;
}

static int apply_tree(void *context, const char *value, struct error *err)
{
	static const char *const directions[] = { "callees", "callers", NULL };
	struct settings *settings = context;
	int direction = flag_choice(value, directions, err);

	if (direction < 0)
		return direction;
	settings->report.is_tree = true;
	settings->report.direction = direction;
	return 0;
}

static int apply_idle(void *context, UNUSED const char *value, UNUSED struct error *err)
{
	struct report_opts *opts = &((struct settings *)context)->report;

	opts->is_wall = opts->shows_idle = true;
	return 0;
}

static const struct flag flags[] = {
	{ "sort", 's', "KEY[,KEY]",
	  "a row for each comm, pid, tid, dso, symbol, srcline, cpu or\ncontainer (default dso,symbol)",
	  .apply = apply_sort },
	{ "children", 0, NULL, "order the rows by total share instead of self",
	  FLAG_SETS(struct settings, report.by_total) },
	{ "no-children", 0, NULL, "order them by self (default)",
	  FLAG_CLEARS(struct settings, report.by_total) },
	{ "limit", 0, "N", "rows for each event; 0 for all (default 18; all in JSON)",
	  .apply = apply_limit },
	{ "percent-limit", 0, "P", "leave out what is under P% (default 1 in a text tree)",
	  .apply = apply_percent },
	{ "tree", 0, "callees|callers", "show a call tree instead of a table",
	  .apply = apply_tree },
	{ "function", 0, "NAME", "start the tree at this function",
	  FLAG_TEXT(struct settings, report.function) },
	{ "wall", 0, NULL,
	  "show running, runnable and blocked time by thread and by\nstack, with wakers; needs `record --off-cpu`",
	  FLAG_SETS(struct settings, report.is_wall) },
	{ "idle", 0, NULL, "the same, with the threads that were idle throughout",
	  .apply = apply_idle },
	{ "json", 0, NULL, "print one JSON object", FLAG_SETS(struct settings, json) },
	{ "stdio", 0, NULL, "changes nothing: perf needs it to print text", .apply = flag_ignore },
	{ 0 },
};

static int complete(struct settings *settings)
{
	struct report_opts *opts = &settings->report;
	bool has_events = settings->reading.selection.event_names.count;
	struct winsize window;

	if (opts->function && !opts->is_tree)
		return command_usage_error(&report_command,
					   "--function needs --tree callers or --tree callees");
	if (opts->is_tree && (opts->keys.count || opts->by_total || settings->has_limit))
		return command_usage_error(
			&report_command,
			"--sort, --children and --limit are for tables, not for --tree");
	if (opts->is_wall && (opts->is_tree || opts->keys.count || opts->by_total || has_events))
		return command_usage_error(
			&report_command,
			"--sort, --children, --tree and --event do not go with --wall");
	settings->is_default_view = !opts->is_tree && !opts->keys.count && !opts->by_total &&
				    !has_events && !settings->json;
	settings->reading.selection.is_for_shares = settings->reading.selection.clips_waits = true;
	opts->shows_idle |= settings->json;
	if (!opts->keys.count)
		opts->keys = (struct sort_keys){ { SORT_DSO, SORT_SYMBOL }, 2 };
	if (!settings->has_limit && !settings->has_percent && !settings->json)
		opts->row_limit = DEFAULT_ROWS;
	opts->fits_screen = settings->is_default_view && !opts->is_wall && !settings->has_limit &&
			    !settings->has_percent;
	if (!settings->has_percent && !settings->json && opts->is_tree)
		opts->min_percent = DEFAULT_TREE_PERCENT;
	opts->colour = colour_suits(STDOUT_FILENO);
	opts->columns = ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) ? 0 : window.ws_col;
	settings->reading.resolve.source_lines = sort_keys_has(&opts->keys, SORT_SRCLINE);
	/* A table by function charges inlined code to its holder, and so can leave DWARF unread. */
	if (!opts->is_tree && !opts->is_wall && !settings->reading.resolve.source_lines)
		settings->reading.resolve.inlines = INLINE_NEVER;
	settings->reading.resolve.marks_cuts = opts->is_tree;
	return COMMAND_CONTINUE;
}

/* Outside the table of system calls, a call's entry stands for it. */
static bool repeats_calls(const struct attr_entry *event)
{
	return call_event_of(event) != HY_CALL_ENTER && call_event_of(event) != HY_CALL_EVENTS;
}

/* Wake-ups make a table only if they are asked for, and waits none beside the wall-clock view. */
static void leave_out_events(struct analysis *analysis, bool has_wall, bool is_default_view)
{
	struct selection *selection = analysis->selection;

	vec_for_each(event, &analysis->recording->header.events.entries)
		if (!selection->event_names.count &&
		    (event_is_waker(*event) || (has_wall && (*event)->is_off_cpu) ||
		     (!is_default_view && repeats_calls(*event))))
			selection->events[(*event)->index] = false;
}

static int add_up(struct settings *settings, struct analysis *analysis, struct profile *profile,
		  struct wall *wall, struct syscall_table *syscalls, struct error *err)
{
	const struct resolver_opts *resolve = &settings->reading.resolve;
	struct resolver_opts for_wall = *resolve;
	uint64_t selected = 0;
	int ret = 0;

	if (settings->report.is_wall && !wall) {
		ret = error_set(err, -ENOENT, "%s does not say when its threads waited",
				analysis->recording->path);
		error_hint(err, "record with --off-cpu");
		return ret;
	}
	leave_out_events(analysis, wall, settings->is_default_view);
	if (settings->is_default_view && !settings->report.is_wall) {
		ret = syscall_table_take(analysis, syscalls, err);
		selected += analysis->selected_samples;
	}
	if (!ret && !settings->report.is_wall) {
		ret = profile_add_all(profile, analysis, resolve, err);
		selected += analysis->selected_samples;
		if (analysis->in_interrupts)
			warnings_add(
				&analysis->warnings,
				"%s of these hits came in interrupts, so their task and its user stack are only bystanders; `hytrace script` marks each",
				units_count(analysis->in_interrupts).text);
	}
	if (!ret && wall) {
		for_wall.marks_cuts = true;
		for_wall.counts_only_waits = !settings->report.is_wall;
		ret = wall_build(analysis, &for_wall, wall, err);
		selected += analysis->selected_samples;
	}
	analysis->selected_samples = selected;
	return ret;
}

static int write_report(struct settings *settings, struct analysis *analysis)
{
	CLEANUP(profile_deinit) struct profile profile;
	CLEANUP(wall_deinit) struct wall wall = { 0 };
	CLEANUP(syscall_table_deinit) struct syscall_table syscalls = { 0 };
	bool has_wall = (settings->report.is_wall || settings->is_default_view) &&
			wall_is_recorded(analysis);
	struct writer out;
	struct report report = { .opts = &settings->report,
				 .analysis = analysis,
				 .profile = &profile,
				 .out = &out,
				 .wall = has_wall ? &wall : NULL,
				 .syscalls = &syscalls };
	struct error err;
	int ret;

	writer_init(&out, STDOUT_FILENO);
	profile_init(&profile, sort_keys_details(&settings->report.keys) |
				       (settings->report.fits_screen ? PROFILE_COMM : 0));
	ret = add_up(settings, analysis, &profile, has_wall ? &wall : NULL, &syscalls, &err);
	if (ret)
		return command_fail(&err);
	if (settings->is_default_view && !selection_is_narrowed(analysis->selection))
		deaths_explain(&analysis->deaths, analysis->recording->path, &analysis->warnings);
	analysis_explain(analysis);
	ret = report_write(&report, settings->json ? &report_json_format : &report_text_format,
			   &err);
	return reading_finish(&out, "standard output", ret, &err);
}

static int run(int argc, char **argv)
{
	CLEANUP(settings_deinit) struct settings settings = { 0 };
	AUTO(analysis) *analysis = NULL;
	char **operands;
	int status = command_parse(&report_command, argc, argv, &settings, &operands);

	if (status == COMMAND_CONTINUE)
		status = complete(&settings);
	if (status == COMMAND_CONTINUE)
		status = reading_open(&report_command, &settings.reading, operands, &analysis);
	return status == COMMAND_CONTINUE ? write_report(&settings, analysis) : status;
}

static const struct flag_group groups[] = {
	{ "What to show", flags, 0 },
	READING_FLAG_GROUPS(struct settings, reading),
	{ 0 },
};

const struct command report_command = {
	.name = "report",
	.summary = "Show the hottest functions, threads or lines of a recording",
	.usage = "[FLAG...] [RECORDING]",
	.description =
		"Shows where the samples fell. \"self\" is the share that was sampled in a function itself;\n"
		"\"total\" adds all that it called. Recorded system calls are counted, as by `strace -c`.",
	.groups = groups,
	.examples = "hytrace report\n"
		    "hytrace report --sort comm,tid\n"
		    "hytrace report --wall --comm worker\n"
		    "hytrace report --tree callers --function malloc\n"
		    "hytrace report --sort srcline --time +2s,+3s perf.data",
	.run = run,
};
