// SPDX-License-Identifier: GPL-2.0-or-later
#include "graph/choice.h"

#include <fnmatch.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"

/* The kernel takes some hundredths of a second to remove each function's kprobes. */
#define MOST_WITH_KPROBES 1000
#define REACHED_WITH_KPROBES 150
#define REACHED_WITH_FPROBES 3000

#define PREEMPTION "preempt_schedule_irq"
#define LONGEST_NAME 512

static bool matches(const char *glob, const struct probe_target *target)
{
	const char *colon = strchr(glob, ':'), *suffix = strchr(target->name, '.');
	char part[LONGEST_NAME];

	if (colon && colon < strchrnul(glob, '[')) {
		snprintf(part, sizeof(part), "%.*s", (int)(colon - glob), glob);
		if (fnmatch(part, target->module ?: "vmlinux", 0))
			return false;
		glob = colon + 1;
	}
	if (!fnmatch(glob, target->name, 0))
		return true;
	if (!suffix)
		return false;
	/* A compiler's clone, such as NAME.isra.0, goes by NAME too. */
	snprintf(part, sizeof(part), "%.*s", (int)(suffix - target->name), target->name);
	return !fnmatch(glob, part, 0);
}

static bool is_denied(const struct choice_opts *opts, const struct probe_target *target)
{
	vec_for_each(glob, &opts->deny)
		if (matches(*glob, target))
			return true;
	return false;
}

/* ftrace knows a function by only one of its names. */
static bool is_traceable(const struct graph_kernel *kernel, const struct probe_target *target)
{
	const struct probe_target *known = graph_kernel_at(kernel, target->address);

	return known && known->is_traceable;
}

static int add(struct choice *choice, struct graph_function function)
{
	if (u64map_get(&choice->by_address, function.address))
		return 0;
	choice->callees += !function.is_root && !function.is_preemption;
	return u64map_put(&choice->by_address, function.address, choice)
		       ?: vec_push(&choice->functions, function);
}

/* A system call of that name, a clone, or else the nearest in spelling. */
static const char *suggest(const struct graph_kernel *kernel, const char *name)
{
	const char *best = NULL;
	size_t length = strlen(name);
	unsigned int least = 3;
	AUTO_BUF call = { 0 };

	buf_printf(&call, "%s%s", text_starts_with(name, "sys_") ? "_" : "_sys_", name);
	vec_for_each(target, &kernel->functions.all) {
		const char *other = target->name;
		unsigned int distance = least;

		if (text_starts_with(other, "__x64_") || text_starts_with(other, "__arm64_"))
			if (!strcmp(strchr(other + 2, '_'), buf_text(&call)))
				return other;
		if (!target->is_traceable)
			continue;
		if (text_starts_with(other, name) && other[length] == '.')
			distance = 0;
		else if (labs((long)strlen(other) - (long)length) < least)
			distance = text_distance(name, other);
		if (distance < least) {
			least = distance;
			best = other;
		}
	}
	return best;
}

static int refuse_unknown(const struct graph_kernel *kernel, const char *name, struct error *err)
{
	const char *other = suggest(kernel, name);
	int ret = error_set(err, -EINVAL, "the kernel has no function '%s'", name);

	if (strpbrk(name, "*?[,"))
		error_hint(err,
			   "a graph begins at one function; --allow takes globs of its callees");
	else if (other)
		error_hint(err, "did you mean %s?", other);
	else
		error_hint(
			err,
			"it may be inlined, or in a module that is not loaded; /proc/kallsyms lists the functions");
	return ret;
}

static int add_root(struct choice *choice, struct graph_kernel *kernel, const char *name,
		    struct error *err)
{
	const struct probe_target *target = kernel_functions_find(&kernel->functions, name);
	const struct probe_target *end = kernel->functions.all.items + kernel->functions.all.count;
	bool is_unsafe = kernel_function_is_unsafe(name);
	int ret;

	if (!target)
		return refuse_unknown(kernel, name, err);
	for (; !is_unsafe && target < end && !strcmp(target->name, name); target++) {
		struct graph_function root = graph_kernel_describe(kernel, target);

		root.is_root = true;
		if (is_traceable(kernel, target) && add(choice, root))
			return error_no_memory(err);
	}
	if (choice->functions.count)
		return 0;
	ret = error_set(err, -EINVAL, "cannot hook %s: %s", name,
			is_unsafe ? "that could recurse, or hang the machine"
				  : "the kernel does not allow that function to be traced");
	error_hint(err, "try its caller");
	return ret;
}

/* Without a hook there, the scheduler's work would pass for calls of whatever was preempted. */
static int add_preemption(struct choice *choice, struct graph_kernel *kernel)
{
	const struct probe_target *target = kernel_functions_find(&kernel->functions, PREEMPTION);
	struct graph_function function;

	if (!target || !target->is_traceable)
		return 0;
	function = graph_kernel_describe(kernel, target);
	function.is_preemption = true;
	return add(choice, function);
}

static int add_allowed(struct choice *choice, struct graph_kernel *kernel,
		       const struct choice_opts *opts, const char *glob, struct error *err)
{
	size_t named = 0, usable = 0;
	int ret;

	vec_for_each(target, &kernel->functions.all) {
		const struct probe_target *known;

		if (!matches(glob, target))
			continue;
		named++;
		known = graph_kernel_at(kernel, target->address);
		if (!known || !known->is_traceable || kernel_function_is_unsafe(known->name))
			continue;
		usable++;
		if (!is_denied(opts, target) && !is_denied(opts, known) &&
		    add(choice,
			graph_kernel_describe(kernel, matches(glob, known) ? known : target)))
			return error_no_memory(err);
	}
	if (usable)
		return 0;
	ret = error_set(err, -EINVAL, "--allow '%s' matches no kernel function%s", glob,
			named ? " that can be hooked safely" : "");
	if (!named)
		error_hint(
			err,
			"a glob has to match the whole name, and needs quotes in a shell; /proc/kallsyms lists the functions");
	return ret;
}

int choice_init(struct choice *choice, struct graph_kernel *kernel, const struct choice_opts *opts,
		struct error *err)
{
	int ret;

	*choice = (struct choice){ 0 };
	ret = add_root(choice, kernel, opts->root, err);
	if (ret || !opts->max_depth)
		return ret;
	if (add_preemption(choice, kernel))
		return error_no_memory(err);
	vec_for_each(glob, &opts->allow)
		ret = ret ?: add_allowed(choice, kernel, opts, *glob, err);
	if (ret || kernel->has_fprobes || choice->callees <= MOST_WITH_KPROBES)
		return ret;
	ret = error_set(
		err, -EINVAL,
		"--allow matches %s functions, and without fprobes (CONFIG_FPROBE) at most %s can be hooked",
		units_count(choice->callees).text, units_count(MOST_WITH_KPROBES).text);
	error_hint(err, "narrow the globs, or add --deny");
	return ret;
}

void choice_deinit(struct choice *choice)
{
	vec_deinit(&choice->functions);
	u64map_deinit(&choice->by_address);
}

struct reaching {
	struct choice *choice;
	struct graph_kernel *kernel;
	const struct choice_opts *opts;
};

static int meet(void *context, const struct probe_target *target)
{
	const struct reaching *reaching = context;
	struct choice *choice = reaching->choice;
	struct graph_function function = graph_kernel_describe(reaching->kernel, target);
	bool has_fprobes = reaching->kernel->has_fprobes;

	/* Few can be hooked with kprobes, and no error comes up through this one. */
	if (!has_fprobes && reaching->opts->only_errors && !graph_function_can_fail(&function))
		return REACH_SKIP;
	if (!target->is_traceable || is_denied(reaching->opts, target))
		return REACH_PASS;
	choice->is_cut =
		choice->callees == (has_fprobes ? REACHED_WITH_FPROBES : REACHED_WITH_KPROBES);
	return choice->is_cut ? REACH_STOP : add(choice, function) ?: REACH_TAKE;
}

int choice_add_reached(struct choice *choice, struct graph_kernel *kernel,
		       const struct choice_opts *opts, struct code_reader code, struct error *err)
{
	struct reach_opts reach = { .kernel = kernel,
				    .code = code,
				    .root = opts->root,
				    .max_depth = opts->max_depth,
				    .meet = meet,
				    .context = &(struct reaching){ choice, kernel, opts } };

	return reach_search(&reach) ? error_no_memory(err) : 0;
}
