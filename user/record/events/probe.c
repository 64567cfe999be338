// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/events/probe.h"

#include <ctype.h>
#include <fcntl.h>
#include <string.h>

#include "base/io.h"
#include "base/text.h"
#include "record/events/made_up_format.h"
#include "record/events/uprobe_site.h"
#include "symbols/kernel_symbols.h"
#include "sys/pmu.h"
#include "sys/privilege.h"
#include "sys/untrusted_path.h"

static const struct probe_kind {
	const char *prefix, *pmu;
	bool is_user, is_return;
	const struct event_kind *event_kind;
} kinds[] = {
	{ "kprobe:", "kprobe", false, false, &event_kind_kprobe },
	{ "kretprobe:", "kprobe", false, true, &event_kind_kretprobe },
	{ "uprobe:", "uprobe", true, false, &event_kind_uprobe },
	{ "uretprobe:", "uprobe", true, true, &event_kind_uretprobe },
};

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

static int describe_record(struct event *event, const struct probe_kind *kind, size_t index)
{
	struct made_up_field fields[7] = { { "unsigned long", "__probe_ip", 8, NULL } };
	static const char *const names[] = { "arg1", "arg2", "arg3", "arg4", "arg5", "arg6" };
	size_t count = 1;

	if (kind->is_return)
		fields[count++] = (struct made_up_field){ "long", "retval", 8, "%ld" };
	for (; !kind->is_return && count < ARRAY_SIZE(fields); count++)
		fields[count] =
			(struct made_up_field){ "unsigned long", names[count - 1], 8, "0x%lx" };
	return made_up_format(event, index, kind->pmu, fields, count);
}

/* Cuts "+OFFSET" off the symbol. */
static int take_offset(char *symbol, uint64_t *offset)
{
	char *plus = strchr(symbol, '+'), *end;

	*offset = 0;
	if (!plus)
		return *symbol ? 0 : -EINVAL;
	*plus = '\0';
	*offset = strtoull(plus + 1, &end, 0);
	return *symbol && isdigit((unsigned char)plus[1]) && !*end ? 0 : -EINVAL;
}

static int open_program(const char *path, pid_t root_tid)
{
	AUTO_CLOSE int root_fd =
		root_tid && path[0] == '/' ? untrusted_open_root(root_tid) : -ENOENT;
	int fd = root_fd < 0 ? root_fd : untrusted_open(root_fd, path);

	return fd == -ENOENT ? io_open_regular(AT_FDCWD, path) : fd;
}

static int locate_in_program(struct event *event, const struct uprobe_site *site, pid_t root_tid,
			     struct error *err)
{
	uint64_t file_offset;
	int ret;

	event->probe_fd = open_program(site->path, root_tid);
	if (event->probe_fd == -EINVAL)
		return error_set(err, -EINVAL, "cannot probe %s: it is not a regular file",
				 site->path);
	if (event->probe_fd < 0)
		return error_sys(err, event->probe_fd, "cannot probe %s", site->path);
	ret = uprobe_site_locate(site, event->probe_fd, &file_offset, err);
	if (ret)
		return ret;
	event->attr.probe_offset = file_offset;
	/* The kernel takes a path, and this one is sure to lead to the file that was read. */
	free(event->probe_place);
	if (asprintf(&event->probe_place, "/proc/self/fd/%d", event->probe_fd) >= 0)
		return 0;
	event->probe_place = NULL;
	return error_no_memory(err);
}

static int choose_pmu(struct event *event, const struct probe_kind *kind, struct error *err)
{
	AUTO_CLOSE int sources_fd = open(PMU_SOURCES, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	int ret = pmu_encode(sources_fd, kind->pmu, kind->is_return ? "retprobe" : "", &event->attr,
			     err);

	if (ret != -ENODEV)
		return ret;
	ret = error_set(err, ret, "cannot trace %s: this kernel has no %ss", event->name,
			kind->pmu);
	error_hint(err,
		   "it was built without CONFIG_%s_EVENTS; `hytrace list` shows its tracepoints",
		   kind->is_user ? "UPROBE" : "KPROBE");
	return ret;
}

int probe_add(struct event_list *list, const char *name, const struct probe_opts *opts,
	      struct error *err)
{
	const struct probe_kind *kind = kind_of(name);
	AUTO_FREE char *place = strdup(name + strlen(kind->prefix));
	struct event *event = event_list_add(list, name, kind->event_kind);
	uint64_t offset;
	char *symbol;
	int ret;

	if (!event || !place || describe_record(event, kind, list->ever_added))
		return error_no_memory(err);
	symbol = kind->is_user ? strrchr(place, ':') : place;
	if (symbol && kind->is_user)
		*symbol++ = '\0';
	if (!symbol || take_offset(symbol, &offset) || !*place)
		return error_set(err, -EINVAL, "invalid event '%s': expected %s%s", name,
				 kind->prefix, kind->is_user ? "PATH:SYMBOL" : "FUNCTION");
	event->bpf.flags |= kind->is_return ? HY_EVENT_RETURN : 0;
	event->attr.probe_offset = offset;
	ret = choose_pmu(event, kind, err);
	if (!ret && kind->is_user)
		ret = locate_in_program(
			event,
			&(struct uprobe_site){ .path = place,
					       .symbol = symbol,
					       .offset = offset,
					       .is_return = kind->is_return,
					       .allows_unchecked = opts->allows_unchecked },
			opts->root_tid, err);
	else if (!ret)
		event->probe_place = TAKE(place);
	event->attr.config1 = (uintptr_t)event->probe_place;
	return ret;
}

struct perf_event_attr probe_entry_attr(const struct event *event)
{
	struct perf_event_attr attr = event_source_attr(event);

	/* The bit that makes it a return probe is the only one that is set there. */
	attr.config = 0;
	return attr;
}

static bool is_kernel_symbol(const char *name)
{
	AUTO_BUF symbols = { 0 };
	uint64_t ignored;

	return io_read_file(AT_FDCWD, "/proc/kallsyms", GIB, &symbols) ||
	       kernel_symbols_named(buf_text(&symbols), name, &ignored);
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
	} else if (!is_kernel_symbol(event->probe_place)) {
		error_describe(err, 0, "the kernel has no function '%s'", event->probe_place);
		error_hint(
			err,
			"it may be inlined, or in a module that is not loaded; /proc/kallsyms lists the functions");
	} else if (cause == -EADDRNOTAVAIL) {
		error_describe(err, 0, "cannot set %s: several kernel functions have that name",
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
