// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/flag_value.h"
#include "cli/latency_run.h"

#define DEFAULT_ROWS 20
#define SHORTEST_INTERVAL_NS (100 * NS_PER_MS)

static int apply_by(void *data, const char *value, struct error *err)
{
	/* In the order of enum hy_key_part. */
	static const char *const parts[] = { "comm", "pid", "tid", "cpu", "stack", NULL };
	struct latency_opts *opts = &((struct latency_settings *)data)->opts;
	AUTO_FREE char *copy = strdup(value);
	char *rest = NULL, *key = copy ? strtok_r(copy, ", ", &rest) : NULL;

	if (!key)
		return error_set(err, -EINVAL, "expected comm, pid, tid, cpu, stack or a field");
	for (; key; key = strtok_r(NULL, ", ", &rest)) {
		int part = flag_choice(key, parts, err);

		if (part >= 0)
			opts->parts |= 1U << part;
		else if (opts->fields.count == HY_KEY_FIELDS)
			return error_set(err, -EINVAL, "expected at most %d fields", HY_KEY_FIELDS);
		else if (vec_push(&opts->fields, strdup(key)) ||
			 !opts->fields.items[opts->fields.count - 1])
			return error_no_memory(err);
	}
	return 0;
}

static int apply_filter(void *settings, const char *value, struct error *err)
{
	return vec_push(&((struct latency_settings *)settings)->opts.filters, value)
		       ? error_no_memory(err)
		       : 0;
}

static int apply_interval(void *settings, const char *value, struct error *err)
{
	uint64_t *ns = &((struct latency_settings *)settings)->interval_ns;

	if (flag_duration(value, ns, err) || *ns < SHORTEST_INTERVAL_NS)
		return error_set(err, -EINVAL, "expected a time of at least 100ms, such as 1s");
	return 0;
}

/* As in `stat`, a bare 1000 is in milliseconds. A bare 5 can only be in seconds. */
static int apply_interval_letter(void *settings, const char *value, struct error *err)
{
	uint64_t *ns = &((struct latency_settings *)settings)->interval_ns;

	return flag_delay(value, ns, err) || *ns < SHORTEST_INTERVAL_NS
		       ? apply_interval(settings, value, err)
		       : 0;
}

static int apply_limit(void *settings, const char *value, struct error *err)
{
	return flag_count(value, 1, INT32_MAX, &((struct latency_settings *)settings)->most_rows,
			  err);
}

static const struct flag row_flags[] = {
	{ "by", 0, "PART[,PART]", "a row for each comm, pid, tid, cpu, stack, or value of a field",
	  .apply = apply_by },
	{ "filter", 0, "EXPR", "time only what matches: 'fd == 3'; a second one may test retval",
	  .apply = apply_filter },
	{ 0 },
};

static const struct flag output_flags[] = {
	{ "interval", 0, "TIME", "print each interval by itself: 2, 500ms",
	  .apply = apply_interval },
	{ "interval-print", 'I', "TIME",
	  "the same, but a bare number from 100 on counts milliseconds",
	  .apply = apply_interval_letter },
	{ "histograms", 0, NULL, "draw a histogram for each row, and not one for each table",
	  FLAG_SETS(struct latency_settings, draws_each_row) },
	{ "limit", 0, "N", "rows in a table (default 20); JSON has all", .apply = apply_limit },
	{ "json", 0, NULL, "print a line of JSON, for each interval or at the end",
	  FLAG_SETS(struct latency_settings, is_json) },
	{ "output", 'o', "FILE", "write there, rather than among COMMAND's output",
	  FLAG_OUTPUT(struct latency_settings, path) },
	{ 0 },
};

static int run(int argc, char **argv)
{
	struct latency_settings settings = {
		.trace = { .needs_bpf = "`hytrace latency`",
			   .events.latency = &settings.opts,
			   .options = { .ring_mode = RINGS_NEVER, .skips_argv = true } },
		.most_rows = DEFAULT_ROWS,
	};
	char **operands;
	int status = command_parse(&latency_command, argc, argv, &settings, &operands);

	if (status == COMMAND_CONTINUE) {
		settings.trace.subject = settings.opts.whats = operands[0];
		status = trace_settings_finish(&settings.trace, &latency_command, operands + 1);
	}
	if (status == COMMAND_CONTINUE)
		status = latency_run(&settings);
	vec_for_each(field, &settings.opts.fields)
		free(*field);
	vec_deinit(&settings.opts.fields);
	vec_deinit(&settings.opts.filters);
	trace_settings_deinit(&settings.trace);
	return status;
}

const struct command latency_command = {
	.name = "latency",
	.summary = "Draw histograms of how long calls, waits, I/O and locks take",
	.usage =
		"WHAT[,WHAT] [FLAG...] -p PID[,PID] | -t TID[,TID] | --container ID | --cgroup PATH | -a\nWHAT[,WHAT] [FLAG...] -- COMMAND [ARGUMENT...]",
	.description =
		"WHAT is kprobe:FUNC, uprobe:PATH:SYMBOL, syscall:NAME, runq, block or lock. BPF adds the\n"
		"times up, so any rate will do, and no recording is written.",
	.groups =
		(const struct flag_group[]){
			{ "Target", target_flags, offsetof(struct latency_settings, trace) },
			{ "Rows", row_flags, 0 },
			{ "Output", output_flags, 0 },
			{ 0 },
		},
	.examples = "hytrace latency syscall:all -- make\n"
		    "hytrace latency block,runq --by comm -I 1s --container db\n"
		    "hytrace latency lock -d 10 -p 1234",
	.runs_command = true,
	.own_operand = "WHAT",
	.run = run,
};
