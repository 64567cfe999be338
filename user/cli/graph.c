// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <strings.h>

#include "base/log.h"
#include "base/text.h"
#include "base/units.h"
#include "calls/call.h"
#include "cli/commands.h"
#include "cli/flag_value.h"
#include "cli/live_print.h"
#include "graph/choice.h"
#include "graph/hooks.h"
#include "output/text/graph_printer.h"
#include "record/disk/output_path.h"
#include "record/sinks/count_sink.h"

/* BPF wakes nobody, since a wake-up runs functions that may be hooked. */
#define POLL_MS 20
/* After so many records at once, it does not sleep. */
#define FLOOD 10000
#define TEXT_QUEUE_SIZE (64 * MIB)
#define MOST_OPEN_CALLS 1000000
#define LAST_ERRNO 4095

struct settings {
	struct trace_settings trace;
	struct choice_opts choice;
	struct graph_selection selection;
	bool is_json;
	const char *path;
};

static int add_globs(graph_globs *globs, const char *value, struct error *err)
{
	size_t before = globs->count;

	for (size_t length; *(value += strspn(value, ", ")); value += length) {
		length = strcspn(value, ", ");
		if (vec_push(globs, strndup(value, length)) || !globs->items[globs->count - 1])
			return error_no_memory(err);
	}
	return globs->count > before ? 0
				     : error_set(err, -EINVAL, "expected a glob such as 'tcp_*'");
}

static void free_globs(graph_globs *globs)
{
	vec_for_each(glob, globs)
		free(*glob);
	vec_deinit(globs);
}

static int apply_allow(void *settings, const char *value, struct error *err)
{
	return add_globs(&((struct settings *)settings)->choice.allow, value, err);
}

static int apply_deny(void *settings, const char *value, struct error *err)
{
	return add_globs(&((struct settings *)settings)->choice.deny, value, err);
}

static int apply_depth(void *settings, const char *value, struct error *err)
{
	uint64_t depth = 0;
	int ret = flag_count(value, 0, HY_GRAPH_MAX_FRAMES - 1, &depth, err);

	((struct settings *)settings)->choice.max_depth = depth;
	return ret;
}

/* 0 if it has no such name. */
static int errno_named(const char *name)
{
	static const struct {
		const char *name;
		int number;
	} others[] = { { "EWOULDBLOCK", EWOULDBLOCK },
		       { "ENOTSUP", ENOTSUP },
		       { "EDEADLOCK", EDEADLOCK } };

	for (int number = 1; number <= LAST_ERRNO; number++)
		if (!strcasecmp(name, syscall_error_name(-number) ?: "?"))
			return number;
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		if (!strcasecmp(name, others[i].name))
			return others[i].number;
	return 0;
}

static int apply_errors(void *data, const char *value, struct error *err)
{
	struct settings *settings = data;
	uint64_t number = 0;

	settings->selection.only_errors = settings->choice.only_errors = true;
	if (value) {
		value += *value == '-';
		if (units_parse_count(value, &number))
			number = errno_named(value);
		if (!number || number > LAST_ERRNO)
			return error_set(err, -EINVAL, "expected one errno, such as EINVAL or 22");
	}
	settings->selection.error = number;
	return 0;
}

static int apply_min(void *settings, const char *value, struct error *err)
{
	return flag_duration(value, &((struct settings *)settings)->selection.min_ns, err);
}

static const struct flag function_flags[] = {
	{ "allow", 0, "GLOB[,GLOB]",
	  "hook these functions beneath FUNC: 'tcp_*', or a module's, 'ext4:*'\n(default: those that FUNC is most likely to reach)",
	  .apply = apply_allow },
	{ "deny", 0, "GLOB[,GLOB]", "do not hook these", .apply = apply_deny },
	{ "depth", 0, "N", "show at most N levels of calls beneath FUNC", .apply = apply_depth },
	{ 0 },
};

static const struct flag output_flags[] = {
	{ "errors", 0, "[ERRNO]", "show only the calls that fail, or that fail with ERRNO",
	  .apply = apply_errors },
	{ "min", 0, "TIME", "show only the calls that last this long: 50us, 10ms",
	  .apply = apply_min },
	{ "json", 0, NULL, "print a line of JSON for each call of FUNC",
	  FLAG_SETS(struct settings, is_json) },
	{ "output", 'o', "FILE", "write there, rather than among COMMAND's output",
	  FLAG_OUTPUT(struct settings, path) },
	{ 0 },
};

struct graphing {
	struct settings *settings;
	struct tracer tracer;
	struct count_sink *sink;
	struct graph_kernel kernel;
	struct choice choice;
	struct hooks *hooks;
	struct tree_builder builder;
	struct graph_printer printer;
	struct buf subject;
	int file_fd;
};

static void graphing_deinit(struct graphing *graphing)
{
	tracer_deinit(&graphing->tracer);
	hooks_free(graphing->hooks);
	count_sink_free(graphing->sink);
	tree_builder_deinit(&graphing->builder);
	spool_free(graphing->printer.spool);
	choice_deinit(&graphing->choice);
	graph_kernel_deinit(&graphing->kernel);
	buf_deinit(&graphing->subject);
	close_at(&graphing->file_fd);
}

static int open_output(struct graphing *graphing, struct error *err)
{
	const struct settings *settings = graphing->settings;
	struct graph_printer *printer = &graphing->printer;
	int fd = output_path_open_text(settings->path, 0600, &graphing->file_fd, err), ret;

	if (fd < 0)
		return fd;
	*printer = (struct graph_printer){
		.selection = settings->selection,
		.format = settings->is_json ? &graph_as_json : &graph_as_text,
		.view = { .functions = graphing->choice.functions.items,
			  .wall_offset_ns = clock_read_ns(CLOCK_REALTIME) - clock_now_ns() },
	};
	graphing->builder = (struct tree_builder){ .take = graph_printer_take,
						   .context = printer,
						   .max_callees = MOST_OPEN_CALLS };
	ret = spool_new(fd, TEXT_QUEUE_SIZE, &printer->spool);
	if (ret)
		return error_sys(err, ret, "cannot start printing");
	printer->view.out = spool_writer(printer->spool);
	return 0;
}

static void describe(struct graphing *graphing)
{
	struct settings *settings = graphing->settings;
	const struct choice *choice = &graphing->choice;

	vec_for_each(function, &choice->functions)
		log_debug("hooking %s", function->name);
	buf_add_text(&graphing->subject, settings->choice.root);
	if (choice->callees)
		buf_printf(&graphing->subject, ", and %s function%s %s",
			   units_count(choice->callees).text, units_plural(choice->callees),
			   settings->choice.allow.count ? "beneath it"
			   : choice->is_cut		? "of those that it can reach"
							: "that it can reach");
	settings->trace.subject = buf_text(&graphing->subject);
}

static int start(struct graphing *graphing, struct error *err)
{
	const struct choice_opts *choice = &graphing->settings->choice;
	struct hooks_opts opts = { .kernel = &graphing->kernel,
				   .max_depth = choice->max_depth,
				   .whole_machine = graphing->settings->trace.target.all };
	struct tracer *tracer = &graphing->tracer;
	int ret;

	if (count_sink_new(&tracer->events, false, &graphing->sink))
		return error_no_memory(err);
	ret = tracer_attach(tracer, count_sink_as_sink(graphing->sink), 1, NULL, err);
	if (ret)
		return ret;
	opts.members_fd = session_map_fd(tracer->session, "members");
	ret = hooks_new(&opts, &graphing->hooks, err);
	if (!ret && !choice->allow.count && choice->max_depth)
		ret = choice_add_reached(&graphing->choice, &graphing->kernel, choice,
					 hooks_code_reader(graphing->hooks), err);
	if (ret)
		return ret;
	describe(graphing);
	return open_output(graphing, err)
		       ?: hooks_attach(graphing->hooks, &graphing->choice.functions, err)
		       ?: tracer_go(tracer, err);
}

/* Returns 0 or a negative errno. */
static int print_until_the_end(struct graphing *graphing)
{
	struct spool *spool = graphing->printer.spool;
	int count = 0;

	while (count >= 0 && !spool_error(spool) &&
	       tracer_wait(&graphing->tracer, count > FLOOD ? 0 : POLL_MS, -1)) {
		count = hooks_drain(graphing->hooks, &graphing->builder);
		if (count > 0)
			count = spool_flush(spool) ?: count;
	}
	hooks_stop(graphing->hooks);
	if (count >= 0)
		count = hooks_drain(graphing->hooks, &graphing->builder);
	return MIN(count, 0)
		       ?: tree_builder_finish(&graphing->builder, clock_now_ns())
		       ?: graph_printer_finish(&graphing->printer,
					       hooks_losses(graphing->hooks).lost_roots);
}

static void sum_up(const struct graphing *graphing)
{
	const struct graph_printer *printer = &graphing->printer;
	struct hy_graph_control losses = hooks_losses(graphing->hooks);
	uint64_t roots = losses.lost_roots + printer->unprinted + spool_unwritten(printer->spool);
	uint64_t callees = losses.lost_callees + graphing->builder.lost_callees;
	uint64_t all = printer->trees + losses.lost_roots;
	const char *root = graphing->settings->choice.root;

	log_info("%s call%s of %s, %s shown", units_count(all).text, units_plural(all), root,
		 units_count(printer->shown - MIN(printer->shown, spool_unwritten(printer->spool)))
			 .text);
	if (printer->unjudged)
		log_info("%s of them had not been seen to return",
			 units_count(printer->unjudged).text);
	if (losses.unplaced_roots)
		log_warn("%s more came in interrupts, and could not be followed",
			 units_count(losses.unplaced_roots).text);
	if (printer->missed_returns)
		log_warn(
			"%s return%s missed: the kernel follows only so many calls at once, of all tasks",
			units_count(printer->missed_returns).text,
			printer->missed_returns == 1 ? " was" : "s were");
	if (!roots && !callees)
		return;
	log_warn("lost %s of those calls, and %s calls beneath the others", units_count(roots).text,
		 units_count(callees).text);
	log_hint(
		"hook fewer with --allow, --deny or --depth, or print fewer with --errors or --min");
}

static int graph(struct settings *settings)
{
	CLEANUP(graphing_deinit) struct graphing graphing = { .settings = settings, .file_fd = -1 };
	int status = tracer_init(&graphing.tracer, &settings->trace), ret;
	struct spool *spool;
	struct error err;

	if (status != COMMAND_CONTINUE)
		return status;
	if (graph_kernel_init(&graphing.kernel, &err))
		return command_fail(&err);
	ret = choice_init(&graphing.choice, &graphing.kernel, &settings->choice, &err);
	if (ret == -EINVAL)
		return error_print(&err), EXIT_USAGE;
	if (ret || start(&graphing, &err))
		return command_fail(&err);
	ret = print_until_the_end(&graphing);
	status = tracer_stop(&graphing.tracer);
	spool = graphing.printer.spool;
	live_drain(spool, UINT64_MAX);
	ret = spool_error(spool) ?: ret;
	if (!ret)
		sum_up(&graphing);
	if (!ret || ret == -EPIPE)
		return status;
	error_sys(&err, ret, "cannot write to %s", settings->path ?: "standard output");
	return command_fail(&err);
}

static int settings_finish(struct settings *settings, char **operands)
{
	const char *root = operands[0];
	struct error err;

	if (settings->selection.only_errors && errno_named(root))
		return command_usage_error(
			&graph_command, "the value of --errors takes no space: --errors=%s", root);
	settings->choice.root = root + (text_starts_with(root, "kprobe:") ? strlen("kprobe:") : 0);
	/* The session only follows the target, and this event costs it nothing. */
	if (vec_push(&settings->trace.events.requests,
		     (struct event_request){ .names = "task-clock" }))
		return error_no_memory(&err), command_fail(&err);
	return trace_settings_finish(&settings->trace, &graph_command, operands + 1);
}

static int run(int argc, char **argv)
{
	struct settings settings = {
		.trace = { .needs_bpf = "`hytrace graph`",
			   .events.counts = true,
			   .options = { .readers = 1,
					.ring_mode = RINGS_NEVER,
					.skips_argv = true } },
		.choice.max_depth = HY_GRAPH_MAX_FRAMES,
	};
	char **operands;
	int status = command_parse(&graph_command, argc, argv, &settings, &operands);

	if (status == COMMAND_CONTINUE)
		status = settings_finish(&settings, operands);
	if (status == COMMAND_CONTINUE)
		status = graph(&settings);
	free_globs(&settings.choice.allow);
	free_globs(&settings.choice.deny);
	trace_settings_deinit(&settings.trace);
	return status;
}

const struct command graph_command = {
	.name = "graph",
	.summary = "Print the calls beneath a kernel function, with arguments and results",
	.usage =
		"FUNC [FLAG...] -p PID[,PID] | -t TID[,TID] | --container ID | --cgroup PATH | -a\nFUNC [FLAG...] -- COMMAND [ARGUMENT...]",
	.description =
		"Each time that the target's call of the kernel function FUNC returns, prints the calls\n"
		"beneath it, nested, with their durations, arguments and results. If it has failed, the\n"
		"deepest function that returned the error is marked.",
	.groups =
		(const struct flag_group[]){
			{ "Target", target_flags, offsetof(struct settings, trace) },
			{ "Functions", function_flags, 0 },
			{ "Output", output_flags, 0 },
			{ 0 },
		},
	.examples = "hytrace graph __sys_setsockopt --errors=EINVAL -- ./server\n"
		    "hytrace graph vfs_fsync_range --min 10ms --container db\n"
		    "hytrace graph tcp_sendmsg --allow 'tcp_*,ip_*' --depth 3 -p 1234",
	.runs_command = true,
	.own_operand = "FUNC",
	.run = run,
};
