// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/record_flags.h"

#include <string.h>

#include "base/units.h"
#include "cli/flag_value.h"
#include "perfdata/layout.h"
#include "record/sinks/dir_sink.h"
#include "sys/kernel_faults.h"

#define DEFAULT_BUDGET (128 * MIB)
#define HIGHEST_LEVEL 22

#define APPLY(name)                                                                      \
	static int name##_to(struct record_settings *settings, const char *value,        \
			     struct error *err);                                         \
	static int name(void *settings, const char *value, struct error *err)            \
	{                                                                                \
		return name##_to(settings, value, err);                                  \
	}                                                                                \
	static int name##_to(struct record_settings *settings, UNUSED const char *value, \
			     UNUSED struct error *err)

void record_settings_init(struct record_settings *settings)
{
	*settings = (struct record_settings){
		.trace.events.off_cpu_min_ns = EVENT_DEFAULT_OFF_CPU_MIN_NS,
		.path = RECORDING_DEFAULT_PATH,
		.max_files = DIR_SINK_DEFAULT_MAX_FILES,
		.control = CONTROL_INIT,
	};
}

void record_settings_deinit(struct record_settings *settings)
{
	trace_settings_deinit(&settings->trace);
	control_deinit(&settings->control);
}

APPLY(apply_off_cpu)
{
	settings->trace.events.off_cpu = true;
	return value ? flag_duration(value, &settings->trace.events.off_cpu_min_ns, err) : 0;
}

APPLY(apply_off_cpu_thresh)
{
	settings->trace.events.off_cpu = true;
	return flag_delay(value, &settings->trace.events.off_cpu_min_ns, err);
}

const struct flag waiting_flags[] = {
	{ "off-cpu", 0, NULL,
	  "also record each interval in which a thread did not run, and its waker",
	  .apply = apply_off_cpu },
	{ "off-cpu-min", 0, "TIME",
	  "the same, but shorter intervals are only summed (default 10us)",
	  .apply = apply_off_cpu },
	{ "off-cpu-thresh", 0, "TIME", "the same, but as in perf a bare number counts milliseconds",
	  .apply = apply_off_cpu_thresh },
	{ 0 },
};

APPLY(apply_output)
{
	int ret;

	settings->path = value;
	if (strcmp(value, "-"))
		return 0;
	ret = error_set(err, -EINVAL,
			"a recording is a directory, and cannot go to standard output");
	error_hint(
		err,
		"--print shows events as they happen, and `hytrace export --format perf` writes a recording as one stream");
	return ret;
}

APPLY(apply_compression)
{
	settings->compression = 1;
	return value ? flag_count(value, 1, HIGHEST_LEVEL, &settings->compression, err) : 0;
}

APPLY(apply_bundle)
{
	static const char *const modes[] = { "foreign", "all", "none", NULL };
	int mode = flag_choice(value, modes, err);

	if (mode >= 0)
		settings->trace.options.bundle = mode;
	return MIN(mode, 0);
}

APPLY(apply_max_files)
{
	return flag_count(value, 0, INT32_MAX, &settings->max_files, err);
}

const struct flag output_flags[] = {
	{ "output", 'o', "DIR",
	  "the recording (default hytrace.data); an earlier one moves to DIR.old",
	  .apply = apply_output },
	{ "print", 0, NULL, "also print the events on stdout as they happen",
	  FLAG_SETS(struct record_settings, print) },
	{ "compression-level", 'z', "[LEVEL]",
	  "compress the samples with zstd, at level 1 (default) to 22",
	  .apply = apply_compression },
	{ "bundle", 0, "foreign|all|none",
	  "which binaries to keep in the recording: foreign (default; those of\ncontainers, and deleted or replaced ones), all, or none",
	  .apply = apply_bundle },
	{ "max-files", 0, "N", "threads past the first N share files (default 900; 0: no limit)",
	  .apply = apply_max_files },
	{ "thread-stats", 0, NULL, "each second, print what every reader has done",
	  FLAG_SETS(struct record_settings, thread_stats) },
	{ 0 },
};

APPLY(apply_budget)
{
	int ret = flag_size(value, &settings->budget, err);

	if (!ret && settings->budget < MIB)
		return error_set(err, -EINVAL, "expected at least 1M");
	return ret;
}

APPLY(apply_trigger)
{
	settings->has_triggers = true;
	if (!strcmp(value, "warn")) {
		settings->trace.events.triggers_on_warning = true;
		return kernel_faults_count(&settings->kernel_faults, err);
	}
	if (!strcmp(value, "crash"))
		settings->trace.events.triggers_on_crash = true;
	else if (vec_push(&settings->trace.events.requests,
			  (struct event_request){ .names = value, .is_trigger = true }))
		return error_no_memory(err);
	return 0;
}

const struct flag flight_flags[] = {
	{ "overwrite", 0, NULL,
	  "keep only the recent past, in memory; SIGUSR2 writes it as\nDIR.TIMESTAMP, and the end of the recording as DIR",
	  FLAG_SETS(struct record_settings, overwrite) },
	{ "budget", 0, "SIZE", "the memory that this may take (default 128M)",
	  .apply = apply_budget },
	{ "snapshot-on", 0, "EVENT|crash|warn",
	  "also write it at a tracepoint or probe, which --filter may follow;\nat `crash`, when a signal kills a process; or at `warn`, when\nthe kernel has a WARN or an oops, in any task",
	  .apply = apply_trigger },
	{ "switch-output-event", 0, "EVENT|crash|warn", NULL, .apply = apply_trigger },
	{ 0 },
};

APPLY(apply_control)
{
	return control_open(&settings->control, value, err);
}

APPLY(apply_delay)
{
	settings->delay_ns = UINT64_MAX;
	return strcmp(value, "-1") ? flag_delay(value, &settings->delay_ns, err) : 0;
}

/* As in perf, m is minutes and M is mebibytes. */
APPLY(apply_switch_output)
{
	bool is_size = strpbrk(value, "BKMGbkg");
	uint64_t *limit = is_size ? &settings->switch_size : &settings->switch_ns;

	settings->rotates = true;
	if (!strcmp(value, "signal") ||
	    (value[strspn(value, "0123456789.")] &&
	     !(is_size ? units_parse_size : units_parse_duration)(value, limit) && *limit))
		return 0;
	return error_set(err, -EINVAL,
			 "expected a time such as 30s or 5m, a size such as 100M, or signal");
}

APPLY(apply_max_parts)
{
	return flag_count(value, 1, INT32_MAX, &settings->max_parts, err);
}

APPLY(apply_max_size)
{
	int ret = flag_size(value, &settings->max_size, err);

	if (!ret && !settings->max_size)
		return error_set(err, -EINVAL, "expected a size above zero");
	return ret;
}

const struct flag control_flags[] = {
	{ "control", 0, "SPEC",
	  "take perf's commands (enable, disable, snapshot, stop, ping) from\nfifo:CTL[,ACK] or fd:CTL[,ACK]",
	  .apply = apply_control },
	{ "delay", 'D', "TIME",
	  "start disabled, for 2s or 500 (milliseconds); -1 waits for `enable`",
	  .apply = apply_delay },
	{ "switch-output", 0, "TIME|SIZE|signal",
	  "move DIR to DIR.TIMESTAMP and go on: after a time (5m), at a size\n(100M), or on `signal` (SIGUSR2)",
	  .apply = apply_switch_output },
	{ "switch-max-files", 0, "N", "keep only the last N of those parts, or of the snapshots",
	  .apply = apply_max_parts },
	{ "max-size", 0, "SIZE", "stop once this much has been written", .apply = apply_max_size },
	{ 0 },
};

int record_settings_finish(struct record_settings *settings, const struct command *command,
			   char **operands)
{
	const struct {
		bool applies;
		const char *message;
	} mistakes[] = {
		{ settings->overwrite && settings->rotates,
		  "--overwrite and --switch-output cannot go together" },
		{ settings->overwrite && settings->print,
		  "--overwrite and --print cannot go together" },
		{ settings->overwrite && settings->max_size,
		  "--overwrite and --max-size cannot go together" },
		{ !settings->overwrite && settings->budget, "--budget needs --overwrite" },
		{ !settings->overwrite && settings->has_triggers,
		  "--snapshot-on needs --overwrite" },
		{ settings->max_parts && !settings->rotates && !settings->overwrite,
		  "--switch-max-files needs --switch-output or --overwrite" },
		{ settings->delay_ns == UINT64_MAX && settings->control.fd < 0,
		  "-D -1 needs --control" },
		{ settings->overwrite && settings->trace.options.ring_size >=
						 (settings->budget ?: DEFAULT_BUDGET) / 4,
		  "-m must be less than a quarter of --budget" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(mistakes); i++)
		if (mistakes[i].applies)
			return command_usage_error(command, "%s", mistakes[i].message);
	if (settings->overwrite && !settings->budget)
		settings->budget = DEFAULT_BUDGET;
	/* Rings only hold samples on their way to the history, which gets the rest. */
	settings->trace.options.overwrite_bytes =
		settings->budget / (settings->trace.options.ring_size ? 4 : 8);
	settings->trace.options.starts_disabled = settings->delay_ns;
	return trace_settings_finish(&settings->trace, command, operands);
}
