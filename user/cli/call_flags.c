// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/call_flags.h"

#include <string.h>

#include "base/log.h"
#include "base/text.h"
#include "cli/flag_value.h"

void call_flags_enable(struct trace_settings *settings)
{
	struct event_opts *events = &settings->events;

	if (events->decodes_calls)
		return;
	events->decodes_calls = true;
	events->calls.string_limit = CALL_DEFAULT_STRING_LIMIT;
	memset(&events->calls.set, true, sizeof(events->calls.set));
}

static struct call_opts *opts_of(void *settings)
{
	call_flags_enable(settings);
	return &((struct trace_settings *)settings)->events.calls;
}

static int apply_set(void *settings, const char *value, struct error *err)
{
	struct call_opts *opts = opts_of(settings);

	if (!value)
		return 0;
	value += text_starts_with(value, "trace=") ? strlen("trace=") : 0;
	return call_set_parse(value, &opts->set, err);
}

static int apply_expression(void *settings, const char *value, struct error *err)
{
	const char *equals = strchr(value, '=');
	int ret;

	if (!equals || *value == '/' || text_starts_with(value, "trace="))
		return apply_set(settings, value, err);
	if (text_starts_with(value, "t="))
		return apply_set(settings, equals + 1, err);
	if (!strcmp(value, "signal=none") || !strcmp(value, "signal=!all") ||
	    !strcmp(value, "signal=all")) {
		opts_of(settings)->hides_signals = strcmp(value, "signal=all");
		return 0;
	}
	ret = error_set(err, -EINVAL, "expected trace=SET, signal=none or signal=all");
	if (text_starts_with(value, "status="))
		error_hint(err, "-Z shows the calls that fail, and -z those that succeed");
	return ret;
}

static int apply_string_limit(void *settings, const char *value, struct error *err)
{
	uint64_t limit;
	int ret = flag_count(value, 0, INT32_MAX, &limit, err);

	if (ret)
		return ret;
	/* A huge number is how one asks strace for everything. */
	if (limit > HY_MAX_PIECE)
		log_info("strings are cut at %d bytes, which is the most that hytrace reads",
			 HY_MAX_PIECE);
	opts_of(settings)->string_limit = MIN(limit, HY_MAX_PIECE);
	return 0;
}

static int apply_descriptors(void *settings, UNUSED const char *value, UNUSED struct error *err)
{
	opts_of(settings)->names_descriptors = true;
	return 0;
}

#define LIMIT_HELP "cut buffers, and strings other than paths, at N bytes (default 32)"
#define DESCRIPTORS_HELP "show the path of each descriptor"

const struct flag trace_call_flags[] = {
	{ "trace", 0, "SET",
	  "only these calls: names, classes such as %file and %network,\nor /REGEX, with commas between; !SET is all but those",
	  .apply = apply_set },
	{ NULL, 'e', "SET", "the same, also as trace=SET; signal=none leaves signals out",
	  .apply = apply_expression },
	{ "string-limit", 's', "N", LIMIT_HELP, .apply = apply_string_limit },
	{ "decode-fds", 'y', NULL, DESCRIPTORS_HELP, .apply = apply_descriptors },
	{ 0 },
};

const struct flag record_call_flags[] = {
	{ "syscalls", 0, "[SET]",
	  "also record system calls, decoded as by `hytrace trace`: all,\nor names and classes such as openat,%network",
	  .apply = apply_set },
	{ "string-limit", 0, "N", LIMIT_HELP, .apply = apply_string_limit },
	{ "decode-fds", 0, NULL, DESCRIPTORS_HELP, .apply = apply_descriptors },
	{ 0 },
};
