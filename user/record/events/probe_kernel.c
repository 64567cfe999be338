// SPDX-License-Identifier: GPL-2.0-or-later
/* The places of kprobe:[MODULE:]FUNCTION[@ADDRESS][+OFFSET]. */
#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

#include "base/log.h"
#include "base/text.h"
#include "record/events/probe_fields.h"
#include "record/events/probe_request.h"

#define KERNEL_MODULE "vmlinux"

struct wanted {
	const char *module; /* a glob */
	const char *function;
	uint64_t address, offset; /* either may be 0 */
};

/* The functions that have one name. */
struct namesakes {
	const struct probe_target *first, *end;
};

static bool parse_place(char *place, struct wanted *out)
{
	char *colon = strchr(place, ':'), *at, *end = "";

	*out = (struct wanted){ .module = colon ? place : "*" };
	if (colon) {
		*colon = '\0';
		for (; (place = strchr(place, '-')) && !probe_is_glob(out->module);)
			*place = '_';
		place = colon + 1;
	}
	if (!probe_take_offset(place, &out->offset))
		return false;
	at = strchr(place, '@');
	if (at) {
		*at = '\0';
		out->address = strtoull(at + 1, &end, 16);
	}
	out->function = place;
	return *place && !*end && (!at || out->address);
}

static bool is_wanted(const struct wanted *wanted, const struct probe_target *target)
{
	return !fnmatch(wanted->module, target->module ?: KERNEL_MODULE, 0) &&
	       (!wanted->address || wanted->address == target->address);
}

static struct namesakes namesakes_from(const struct kernel_functions *functions,
				       const struct probe_target *first)
{
	struct namesakes group = { first, first };

	while (group.end < functions->all.items + functions->all.count &&
	       !strcmp(group.end->name, first->name))
		group.end++;
	return group;
}

/* Returns how many, and the last. */
static size_t count_wanted(const struct wanted *wanted, struct namesakes group,
			   const struct probe_target **last)
{
	size_t count = 0;

	for (const struct probe_target *target = group.first; target < group.end; target++) {
		if (is_wanted(wanted, target)) {
			*last = target;
			count++;
		}
	}
	return count;
}

/* BTF goes by the name, so it tells nothing of a function that shares it within a module. */
static bool find_signature(struct probe_request *request, struct namesakes group,
			   const struct probe_target *target, struct signature *out)
{
	const struct probe_target *ignored;

	return count_wanted(&(struct wanted){ .module = target->module ?: KERNEL_MODULE }, group,
			    &ignored) == 1 &&
	       kernel_types_signature(&request->opts->types, target->module, target->name, out);
}

static void list_functions(struct probe_request *request, const struct wanted *wanted,
			   struct namesakes group)
{
	for (const struct probe_target *target = group.first; target < group.end; target++) {
		AUTO_BUF name = { 0 };
		AUTO_BUF detail = { 0 };
		struct signature signature;

		if (!is_wanted(wanted, target))
			continue;
		buf_printf(&name, "%s%s%s%s", request->prefix, target->module ?: "",
			   target->module ? ":" : "", target->name);
		if (target->has_namesake && target->address)
			buf_printf(&name, "@%" PRIx64, target->address);
		if (find_signature(request, group, target, &signature))
			signature_declare(&signature, target->name, &detail);
		request->visit(buf_text(&name), buf_text(&detail), request->context);
		request->matches++;
	}
}

static int add_sites(struct probe_request *request, const struct wanted *wanted,
		     struct namesakes group, struct event *event)
{
	struct probe_scope scope = { .in_kernel = true, .is_return = request->is_return };
	const struct probe_target *target = group.first;
	size_t count = count_wanted(wanted, group, &target);
	struct signature signature;
	int ret = 0;

	if (target->has_namesake && (!target->address || (count > 1 && wanted->offset))) {
		ret = error_set(request->err, -EINVAL,
				"cannot set %s: several kernel functions have that name",
				event->name);
		error_hint(
			request->err,
			"pick one from `hytrace list kprobe:%s`, which takes visible kernel addresses (kernel.kptr_restrict)",
			target->name);
		return ret;
	}
	if (count > 1 && !event->is_of_glob)
		log_warn(
			"%zu kernel functions are named %s, and all are probed, without types; `hytrace list kprobe:%s` tells them apart",
			count, target->name, target->name);
	/* Past the entry, the registers may hold anything. */
	probe_scope_add_function(&scope,
				 count == 1 && !wanted->offset &&
						 find_signature(request, group, target, &signature)
					 ? &signature
					 : NULL);
	event->probe_place = strdup(target->name);
	if (!event->probe_place)
		return error_no_memory(request->err);
	event->attr.probe_offset = wanted->offset;
	event->bpf.flags |= HY_EVENT_INTERRUPTS | HY_EVENT_TRAPS;
	for (target = group.first; !ret && target < group.end; target++)
		if (is_wanted(wanted, target))
			ret = probe_fields_add_site(
				request->list, &scope,
				(struct probe_site){
					.is_address = target->has_namesake,
					.offset = wanted->offset +
						  (target->has_namesake ? target->address : 0) },
				request->err);
	return ret;
}

static int take_function(struct probe_request *request, const struct wanted *wanted,
			 struct namesakes group, bool is_of_glob)
{
	const char *name = group.first->name;
	struct event *event;
	int ret;

	if (request->visit) {
		list_functions(request, wanted, group);
		return 0;
	}
	ret = probe_request_add(request, is_of_glob ? name : NULL, &event);
	if (ret)
		return ret;
	if (is_of_glob && kernel_function_serves_bpf(name))
		ret = error_set(request->err, -EINVAL,
				"BPF itself may run on %s, so it is probed only by name", name);
	return probe_request_settle(request, ret ?: add_sites(request, wanted, group, event));
}

static int unknown_function(struct probe_request *request, const struct wanted *wanted)
{
	const char *name = wanted->function, *nearest = NULL;
	size_t length = strlen(name);
	unsigned int least = 2 + length / 8;
	int ret = error_set(request->err, -EINVAL, "the kernel has no function '%s'",
			    request->name + strlen(request->prefix));

	vec_for_each(target, &request->opts->functions.all) {
		/* A compiler's copy, such as NAME.isra.0, is the likeliest. */
		bool is_copy = text_starts_with(target->name, name) &&
			       target->name[length] == '.' && !strstr(target->name, ".cold");
		unsigned int distance = is_copy ? 0
					: labs((long)(strlen(target->name) - length)) < least
						? text_distance(name, target->name)
						: least;

		if (distance < least) {
			least = distance;
			nearest = target->name;
		}
	}
	if (nearest)
		error_hint(request->err, "did you mean %s%s?", request->prefix, nearest);
	else
		error_hint(
			request->err,
			"it may be inlined, or in a module that is not loaded; `hytrace list 'kprobe:*PART*'` looks for a name");
	return ret;
}

int probe_request_kernel(struct probe_request *request)
{
	struct kernel_functions *functions = &request->opts->functions;
	const struct probe_target *target, *ignored;
	struct namesakes group;
	struct wanted wanted;
	int ret;

	if (!parse_place(request->place, &wanted))
		return probe_request_malformed(request, "FUNCTION");
	if (!probe_is_glob(wanted.function)) {
		ret = kernel_functions_read(functions, request->err);
		target = ret ? NULL : kernel_functions_find(functions, wanted.function);
		if (!target ||
		    !count_wanted(&wanted, group = namesakes_from(functions, target), &ignored))
			return ret ?: unknown_function(request, &wanted);
		return take_function(request, &wanted, group, false);
	}
	ret = kernel_functions_ask_ftrace(functions, request->err);
	for (target = functions->all.items;
	     !ret && target < functions->all.items + functions->all.count; target = group.end) {
		group = namesakes_from(functions, target);
		if (target->is_traceable && !fnmatch(wanted.function, target->name, 0) &&
		    count_wanted(&wanted, group, &ignored))
			ret = take_function(request, &wanted, group, true);
	}
	return ret;
}
