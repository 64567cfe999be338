// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/events/probe_request.h"

#include <ctype.h>
#include <string.h>

#include "base/io.h"
#include "sys/untrusted_path.h"

bool probe_is_glob(const char *text)
{
	return strpbrk(text, "*?[");
}

int probe_request_malformed(const struct probe_request *request, const char *form)
{
	return error_set(request->err, -EINVAL, "invalid event '%s': expected %s%s", request->name,
			 request->prefix, form);
}

bool probe_take_offset(char *symbol, uint64_t *offset)
{
	char *plus = strchr(symbol, '+'), *end;

	*offset = 0;
	if (!plus)
		return *symbol;
	*plus = '\0';
	*offset = strtoull(plus + 1, &end, 0);
	return *symbol && isdigit((unsigned char)plus[1]) && !*end && !probe_is_glob(symbol);
}

int probe_request_add(struct probe_request *request, const char *place, struct event **out)
{
	AUTO_BUF name = { 0 };
	struct event *event;
	int ret;

	if (request->matches - request->left_out == PROBE_MAX_MATCHES) {
		ret = error_set(request->err, -E2BIG, "%s matches more than %d functions",
				request->name, PROBE_MAX_MATCHES);
		error_hint(request->err, "narrow it; `hytrace list '%s'` shows them",
			   request->name);
		return ret;
	}
	buf_printf(&name, "%s%s", place ? request->prefix : "", place ?: request->name);
	event = name.failed ? NULL : event_list_add(request->list, name.data, request->kind);
	if (!event || (request->fields && !(event->probe_fields = strdup(request->fields))))
		return error_no_memory(request->err);
	request->matches++;
	event->attr = request->attr;
	event->bpf.flags |= request->is_return ? HY_EVENT_RETURN : 0;
	event->is_of_glob = place;
	*out = event;
	return 0;
}

int probe_request_settle(struct probe_request *request, int result)
{
	struct event_list *list = request->list;
	struct event *event = &list->events.items[list->events.count - 1];

	if (result != -EINVAL || !event->is_of_glob)
		return result;
	if (!request->left_out++)
		request->why_left_out = *request->err;
	event_deinit(event);
	list->events.count--;
	return 0;
}

int probe_request_open(const struct probe_request *request, const char *path)
{
	pid_t root_tid = request->opts->root_tid;
	AUTO_CLOSE int root_fd =
		root_tid && path[0] == '/' ? untrusted_open_root(root_tid) : -ENOENT;
	int fd = root_fd < 0 ? root_fd : untrusted_open(root_fd, path);

	if (fd == -ENOENT)
		fd = io_open_regular(AT_FDCWD, path);
	if (fd == -EINVAL)
		return error_set(request->err, fd, "cannot probe %s: it is not a regular file",
				 path);
	return fd < 0 ? error_sys(request->err, fd, "cannot probe %s", path) : fd;
}

int probe_request_set_file(const struct probe_request *request, struct event *event, int fd)
{
	event->probe_fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	if (event->probe_fd < 0)
		return error_sys(request->err, -errno, "cannot set %s", event->name);
	/* The kernel takes a path, and this one is sure to lead to the file that was read. */
	if (asprintf(&event->probe_place, "/proc/self/fd/%d", event->probe_fd) >= 0)
		return 0;
	event->probe_place = NULL;
	return error_no_memory(request->err);
}
