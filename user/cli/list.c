// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>

#include "base/log.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/list.h"
#include "record/events/counter.h"
#include "record/events/probe.h"
#include "sys/perf_event.h"
#include "sys/pmu.h"
#include "sys/tracefs.h"

struct listing {
	const char *pattern;
	size_t shown;
};

struct walk {
	list_visit_fn *visit;
	void *context;
};

static void show(const char *name, const char *kind, void *context)
{
	struct listing *listing = context;
	const char *pattern = listing->pattern;

	if (pattern && strcmp(pattern, kind) &&
	    (strpbrk(pattern, "*?[") ? fnmatch(pattern, name, 0) : !strstr(name, pattern)))
		return;
	printf("%-52s %s\n", name, kind);
	listing->shown++;
}

/* The kernel has names for hardware events whether or not the machine has the counters. */
static bool can_be_opened(const char *name)
{
	CLEANUP(event_list_deinit) struct event_list list = { 0 };
	AUTO_CLOSE int fd = -1;
	struct error ignored;

	if (counter_add(&list, name, &ignored))
		return false;
	list.events.items[0].attr.disabled = list.events.items[0].attr.exclude_kernel = 1;
	fd = perf_event_open(&list.events.items[0].attr, 0, -1);
	return fd >= 0;
}

static void visit_counter(const char *name, const char *kind, void *context)
{
	const struct walk *walk = context;

	if ((strcmp(kind, "hardware") && strcmp(kind, "cache")) || can_be_opened(name))
		walk->visit(name, kind, walk->context);
}

static void visit_probes(const struct walk *walk)
{
	static const char *const forms[][2] = {
		{ "kprobe", "kprobe:FUNCTION" },
		{ "kprobe", "kretprobe:FUNCTION" },
		{ "uprobe", "uprobe:PATH:SYMBOL" },
		{ "uprobe", "uretprobe:PATH:SYMBOL" },
		{ "uprobe", "usdt:PATH:PROVIDER:NAME" },
		{ "breakpoint", "mem:ADDRESS[/LENGTH][:rwx]" },
	};
	AUTO_CLOSE int sources_fd = open(PMU_SOURCES, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	for (size_t i = 0; i < ARRAY_SIZE(forms); i++)
		if (!faccessat(sources_fd, forms[i][0], F_OK, 0))
			walk->visit(forms[i][1], forms[i][0], walk->context);
}

static void visit_tracepoints(const struct walk *walk)
{
	CLEANUP(tracefs_names_deinit) struct tracefs_names all = { 0 };
	struct error err;
	AUTO_CLOSE int fd = tracefs_open(&err);

	if (fd < 0)
		log_warn("tracepoints are not listed: %s; %s", err.message, err.hint);
	else
		tracefs_list(fd, "*", "*", &all);
	vec_for_each(name, &all.names)
		walk->visit(*name, "tracepoint", walk->context);
}

void list_events(list_visit_fn *visit, void *context)
{
	struct walk walk = { visit, context };

	counter_for_each(visit_counter, &walk);
	visit_probes(&walk);
	visit_tracepoints(&walk);
}

static void show_probe(const char *name, const char *detail, UNUSED void *context)
{
	char safe_name[4096], safe_detail[4096];

	printf("%-*s%s\n", *detail ? (int)MAX(strlen(name) + 1, 41U) : 0,
	       text_escape(name, safe_name, sizeof(safe_name)),
	       text_escape(detail, safe_detail, sizeof(safe_detail)));
}

static int run(int argc, char **argv)
{
	struct listing listing = { 0 };
	struct error err;
	char **operands;
	int status = command_parse(&list_command, argc, argv, NULL, &operands);

	if (status != COMMAND_CONTINUE)
		return status;
	if (operands[0] && operands[1])
		return command_usage_error(&list_command, "unexpected argument '%s'; quote a glob",
					   operands[1]);
	if (operands[0] && probe_is_named(operands[0]) && !text_ends_with(operands[0], ":"))
		return probe_list(operands[0], show_probe, NULL, &err) ? command_fail(&err)
								       : EXIT_SUCCESS;
	listing.pattern = operands[0];
	list_events(show, &listing);
	if (listing.shown)
		return EXIT_SUCCESS;
	log_error("this machine has no event that matches '%s'", listing.pattern);
	return EXIT_FAILURE;
}

const struct command list_command = {
	.name = "list",
	.summary = "List the events that this machine has",
	.usage = "[PATTERN]",
	.description =
		"Lists the events that -e takes on this machine. PATTERN is part of a name, a glob,\n"
		"or a kind: software, hardware, cache, PMU, kprobe, uprobe, breakpoint or tracepoint.\n"
		"kprobe:GLOB and uprobe:PATH:GLOB list functions, with their signatures, and usdt:PATH\n"
		"the probes that a program has, with their arguments.",
	.examples = "hytrace list 'sched:*'\nhytrace list fault\nhytrace list software\n"
		    "hytrace list 'kprobe:vfs_*'\nhytrace list usdt:/usr/bin/python3",
	.run = run,
};
