// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/events/probe.h"

#include <fcntl.h>
#include <string.h>

#include "base/log.h"
#include "base/text.h"
#include "record/events/probe_request.h"
#include "sys/pmu.h"
#include "sys/privilege.h"

/* Where a uprobe's config has the offset of a semaphore. */
#define SEMAPHORE_SHIFT 32

static const struct probe_kind {
	const char *prefix, *pmu;
	bool is_return;
	const struct event_kind *event_kind;
	int (*find_places)(struct probe_request *request);
} kinds[] = {
	{ "kprobe:", "kprobe", false, &event_kind_kprobe, probe_request_kernel },
	{ "kretprobe:", "kprobe", true, &event_kind_kretprobe, probe_request_kernel },
	{ "uprobe:", "uprobe", false, &event_kind_uprobe, probe_request_program },
	{ "uretprobe:", "uprobe", true, &event_kind_uretprobe, probe_request_program },
	{ "usdt:", "uprobe", false, &event_kind_uprobe, probe_request_usdt },
};

void probe_opts_deinit(struct probe_opts *opts)
{
	kernel_functions_deinit(&opts->functions);
	kernel_types_deinit(&opts->types);
}

static const struct probe_kind *kind_of(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (text_starts_with(name, kinds[i].prefix))
			return &kinds[i];
	return NULL;
}

bool probe_is_named(const char *name)
{
	return kind_of(name);
}

bool probe_is_in_program(const struct event *event)
{
	return event->kind == &event_kind_uprobe || event->kind == &event_kind_uretprobe;
}

static int choose_pmu(struct probe_request *request, const struct probe_kind *kind)
{
	AUTO_CLOSE int sources_fd = open(PMU_SOURCES, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	int ret = pmu_encode(sources_fd, kind->pmu, kind->is_return ? "retprobe" : "",
			     &request->attr, request->err);

	if (ret != -ENODEV)
		return ret;
	ret = error_set(request->err, ret, "cannot trace %s: this kernel has no %ss", request->name,
			kind->pmu);
	error_hint(request->err,
		   "it was built without CONFIG_%s_EVENTS; `hytrace list` shows its tracepoints",
		   *kind->pmu == 'u' ? "UPROBE" : "KPROBE");
	return ret;
}

/* Cuts "(FIELDS)" off the end of the name. */
static int take_fields(char *name, struct probe_request *request)
{
	char *open = strrchr(name, '(');

	/* A path may have parentheses too, and so does a Go method's name. */
	if (!open || strchr(open, '/') || (strchr(open, ')') && !text_ends_with(open, ")")))
		return 0;
	if (!text_ends_with(open, ")"))
		return error_set(request->err, -EINVAL,
				 "invalid event '%s': its fields do not end with ')'", name);
	open[strlen(open) - 1] = '\0';
	request->fields = open[1 + strspn(open + 1, " ")] ? open + 1 : NULL;
	do
		*open-- = '\0';
	while (*open == ' ');
	return 0;
}

static int conclude(const struct probe_request *request)
{
	int ret;

	if (request->left_out && request->left_out == request->matches) {
		*request->err = request->why_left_out;
		return -EINVAL;
	}
	if (request->left_out)
		log_warn("%s leaves out %zu of its %zu matches; the first: %s", request->name,
			 request->left_out, request->matches, request->why_left_out.message);
	if (request->matches)
		return 0;
	ret = error_set(request->err, -EINVAL, "nothing that can be probed matches '%s'",
			request->name);
	error_hint(request->err, "`hytrace list` takes the same name, with wider globs");
	return ret;
}

static int run_request(const char *typed, struct probe_request *request)
{
	const struct probe_kind *kind = kind_of(typed);
	AUTO_FREE char *name = strdup(typed);
	AUTO_FREE char *place = NULL;
	int ret = name ? take_fields(name, request) : error_no_memory(request->err);

	if (ret)
		return ret;
	request->name = name;
	request->prefix = kind->prefix;
	request->place = place = strdup(name + strlen(kind->prefix));
	request->is_return = kind->is_return;
	request->kind = kind->event_kind;
	if (!place)
		return error_no_memory(request->err);
	if (!*place)
		return kind->find_places(request);
	ret = choose_pmu(request, kind) ?: kind->find_places(request) ?: conclude(request);
	return ret == -E2BIG ? -EINVAL : ret;
}

int probe_add(struct event_list *list, const char *name, struct probe_opts *opts, struct error *err)
{
	return run_request(name, &(struct probe_request){ .opts = opts, .list = list, .err = err });
}

int probe_list(const char *pattern, probe_visit_fn *visit, void *context, struct error *err)
{
	CLEANUP(probe_opts_deinit) struct probe_opts opts = { 0 };

	return run_request(pattern,
			   &(struct probe_request){
				   .opts = &opts, .visit = visit, .context = context, .err = err });
}

struct perf_event_attr probe_site_attr(const struct event *event, const struct probe_site *site,
				       bool at_entry)
{
	struct perf_event_attr attr = event_source_attr(event);

	/* The bit that makes it a return probe is the only one that is set there. */
	attr.config = (at_entry ? 0 : attr.config) | site->semaphore_offset << SEMAPHORE_SHIFT;
	attr.config1 = site->is_address ? 0 : (uintptr_t)event->probe_place;
	attr.probe_offset = site->offset;
	return attr;
}

int probe_explain(const struct event *event, int cause, struct error *err)
{
	if (cause == -EACCES || cause == -EPERM) {
		error_describe(err, cause, "cannot set %s", event->name);
		error_hint(err, "%s",
			   privilege_has(CAP_SYS_ADMIN) ? "lockdown or a security module forbids it"
							: "it takes CAP_SYS_ADMIN");
	} else if (probe_is_in_program(event)) {
		error_describe(err, 0, "cannot set %s: the instruction there cannot be probed",
			       event->name);
	} else {
		error_describe(
			err, 0,
			"cannot set %s: the kernel does not allow that function to be probed",
			event->name);
		error_hint(
			err,
			"it is marked notrace or blacklisted, or the offset is inside an instruction; try its caller");
	}
	return cause;
}
