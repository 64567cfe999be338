// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/core/cgroup_target.h"

#include <fcntl.h>
#include <libgen.h>
#include <string.h>

#include "base/buf.h"
#include "base/text.h"
#include "sys/cgroup.h"
#include "sys/container_runtime.h"

#define CANDIDATES_SHOWN 8
#define SHORT_ID_LENGTH 12
#define PATTERN_NAME_LENGTH 44

static int look_inside(struct cgroup_target *target, int fd, struct error *err)
{
	const char *what = target->path ?: target->container ?: target->pod;
	pid_t pid = cgroup_first_process(fd, true);
	int ret;

	target->any_task = MAX(pid, 0);
	if (pid)
		return 0;
	ret = error_set(err, -ESRCH,
			"cannot trace %s: its processes are outside hytrace's PID namespace", what);
	error_hint(
		err,
		"share the host's or the target's: docker run --pid=host, hostPID or shareProcessNamespace");
	return ret;
}

/* Tries the text as a path in the hierarchy, and in the file system. Returns an fd. */
static int open_cgroup(int root_fd, const char *path, uint64_t *id)
{
	const int flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;
	AUTO_CLOSE int direct = open(path, flags);
	int ret = direct < 0 ? -errno : cgroup_id_of(direct, id);
	AUTO_CLOSE int within = -1;

	if (!ret)
		return take_fd(&direct);
	within = openat(root_fd, path[strspn(path, "/")] ? path + strspn(path, "/") : ".", flags);
	return within >= 0 && !cgroup_id_of(within, id) ? take_fd(&within) : ret;
}

static int explain_path(const char *path, int cause, struct error *err)
{
	if (cause == -ENOTSUP) {
		error_describe(err, 0, "%s is a cgroup v1, and hytrace needs v2", path);
		error_hint(
			err,
			"the line of /proc/PID/cgroup that starts with 0:: has the path to give");
	} else if (cause == -ENOTDIR) {
		error_describe(err, 0, "%s is not a cgroup", path);
		error_hint(err,
			   "give a directory of /sys/fs/cgroup, or a path from /proc/PID/cgroup");
	} else {
		error_describe(err, cause, "cannot open cgroup %s", path);
		if (cause == -ENOENT)
			error_hint(err, "--wait waits for it to be created");
	}
	return cause;
}

static int find_ancestor(struct cgroup_target *target, int root_fd, struct error *err)
{
	char copy[PATH_MAX], *path = copy;
	AUTO_CLOSE int fd = -ENOENT;

	snprintf(copy, sizeof(copy), "%s", target->path);
	for (target->depth = 0; fd == -ENOENT && target->depth < PATH_MAX / 2; target->depth++) {
		path = dirname(path);
		fd = open_cgroup(root_fd, path, &target->parent_id);
	}
	return fd < 0 ? explain_path(path, fd, err) : 0;
}

static int find_path(struct cgroup_target *target, int root_fd, struct error *err)
{
	AUTO_CLOSE int fd = open_cgroup(root_fd, target->path, &target->id);

	/* A path that exists is known, when it comes again, by its parent too. */
	if (fd >= 0 ? target->follows_restarts : fd == -ENOENT && target->wait) {
		int ret = find_ancestor(target, root_fd, err);

		if (fd < 0 || ret)
			return ret;
	}
	return fd < 0 ? explain_path(target->path, fd, err) : look_inside(target, fd, err);
}

enum match {
	MATCH_ID,
	MATCH_NAME,
	MATCH_START,
};

static bool matches(const struct container *container, const char *text, enum match match)
{
	if (match == MATCH_START)
		return text_starts_with(container->id, text);
	return !strcmp(match == MATCH_ID ? container->id : container->facts.name, text);
}

static void describe(const struct container *container, const char *text, enum match match,
		     struct buf *out)
{
	const struct container_facts *facts = &container->facts;

	if (match == MATCH_ID)
		buf_printf(out, "%.80s", container->path);
	else if (*facts->name)
		buf_printf(out, "%s (%.*s%s%s%s%s)", facts->name,
			   MAX(SHORT_ID_LENGTH, match == MATCH_START ? (int)strlen(text) + 8 : 0),
			   container->id, *facts->pod ? " in " : "", facts->namespace,
			   *facts->pod ? "/" : "", facts->pod);
	else
		buf_printf(out, "%.*s", MAX(24, (int)strlen(text) + 8), container->id);
}

/* Lists those that match. Returns how many do, and in *first the first. */
static size_t select_containers(const struct container_list *list, const char *text,
				enum match match, const struct container **first, struct buf *names)
{
	size_t count = 0;

	names->size = 0;
	vec_for_each(container, &list->containers) {
		if (!matches(container, text, match))
			continue;
		if (!count++)
			*first = container;
		if (count > CANDIDATES_SHOWN)
			continue;
		buf_add_text(names, count > 1 ? ", " : "");
		describe(container, text, match, names);
	}
	if (count > CANDIDATES_SHOWN)
		buf_printf(names, " and %zu more", count - CANDIDATES_SHOWN);
	return count;
}

static int take_container(struct cgroup_target *target, int root_fd, const char *path,
			  struct error *err)
{
	AUTO_CLOSE int fd = open_cgroup(root_fd, path, &target->id);

	return fd < 0 ? explain_path(path, fd, err) : look_inside(target, fd, err);
}

static int explain_unknown(const struct cgroup_target *target, const struct container_list *list,
			   struct error *err)
{
	const struct container *first;
	AUTO_BUF names = { 0 };
	int ret = error_set(err, -ENOENT, "no running container has the id or name '%s'",
			    target->container);

	if (select_containers(list, "", MATCH_START, &first, &names))
		error_hint(err, "these are running: %s; --wait waits for one to start",
			   buf_text(&names));
	else
		error_hint(
			err,
			"none is visible in this cgroup namespace; --wait waits for one to start");
	return ret;
}

/* As in Docker, a whole id goes before a name, and a name before the start of an id. */
static int find_container(struct cgroup_target *target, int root_fd, struct error *err)
{
	CLEANUP(container_list_deinit) struct container_list list = { 0 };
	char *id = target->container_id, path[PATH_MAX], last_id[CONTAINER_ID_SIZE];
	const struct container *found = NULL;
	struct runtime_answer answer;
	AUTO_BUF names = { 0 };
	size_t count;
	int ret;

	if (container_list_init(&list, root_fd))
		return error_no_memory(err);
	memcpy(last_id, id, sizeof(last_id));
	if (!*id || target->may_have_new_id)
		snprintf(id, CONTAINER_ID_SIZE, "%s", target->container);
	count = select_containers(&list, id, MATCH_ID, &found, &names);
	if (!count) {
		container_list_read_facts(&list, root_fd);
		count = select_containers(&list, id, MATCH_NAME, &found, &names);
	}
	if (!count && (!container_is_hex(id) || strlen(id) < SHORT_ID_LENGTH) &&
	    !container_runtime_ask(id, &answer)) {
		if (answer.pid && !cgroup_path_of_task(answer.pid, path) && strcmp(path, "/"))
			return take_container(target, root_fd, path, err);
		if (answer.id[0])
			memcpy(id, answer.id, sizeof(answer.id));
	}
	/* While waiting for "web", a running "web2" is not it. */
	if (!count && (!target->wait || container_is_hex(id)))
		count = select_containers(&list, id, MATCH_START, &found, &names);
	/* Until another turns up, BPF goes on waiting for the one that there was. */
	if (!count && target->may_have_new_id && !strcmp(id, target->container))
		memcpy(id, last_id, sizeof(last_id));
	if (!count)
		return target->wait ? 0 : explain_unknown(target, &list, err);
	if (count == 1) {
		snprintf(id, CONTAINER_ID_SIZE, "%s", found->id);
		return take_container(target, root_fd, found->path, err);
	}
	ret = error_set(err, -ENOTUNIQ, "'%s' fits %zu containers", target->container, count);
	error_hint(err, "give more of the id, or %s--cgroup: %s",
		   *found->facts.pod ? "--pod or " : "", buf_text(&names));
	return ret;
}

static int explain_unknown_pod(const struct cgroup_target *target, const struct buf *pods,
			       struct error *err)
{
	int ret = error_set(err, -ENOENT, "no running pod is named '%s'", target->pod);

	if (pods->size)
		error_hint(err, "these are running:%s; --wait waits for one to start",
			   buf_text(pods));
	else
		error_hint(err, "none is visible here; run hytrace on the pod's node");
	return ret;
}

/* The kubelet gives a pod a cgroup, which holds those of its containers, and outlasts them. */
static int find_pod(struct cgroup_target *target, int root_fd, struct error *err)
{
	CLEANUP(container_list_deinit) struct container_list list = { 0 };
	AUTO_BUF pods = { 0 };

	if (container_list_init(&list, root_fd))
		return error_no_memory(err);
	container_list_read_facts(&list, root_fd);
	vec_for_each(container, &list.containers) {
		char name[2 * CONTAINER_FACT_SIZE + 2];
		const char *parent = dirname(container->path);

		snprintf(name, sizeof(name), " %s/%s", container->facts.namespace,
			 container->facts.pod);
		if (*container->facts.pod && !strcmp(name + 1, target->pod))
			return container_is_pod_path(parent)
				       ? take_container(target, root_fd, parent, err)
				       : error_set(
						 err, -ENOTSUP,
						 "pod %s has no cgroup of its own; give --container",
						 target->pod);
		if (*container->facts.pod && !text_ends_with(buf_text(&pods), name))
			buf_add_text(&pods, name);
	}
	return target->wait ? 0 : explain_unknown_pod(target, &pods, err);
}

void cgroup_target_forget(struct cgroup_target *target)
{
	target->wait = true;
	target->id = 0;
	target->may_have_new_id = true;
}

int cgroup_target_find(struct cgroup_target *target, struct error *err)
{
	AUTO_CLOSE int root_fd = cgroup_open_root(err);

	if (root_fd < 0)
		return root_fd;
	if (target->pod)
		return find_pod(target, root_fd, err);
	return target->path ? find_path(target, root_fd, err)
			    : find_container(target, root_fd, err);
}

bool cgroup_target_pattern(const struct cgroup_target *target, unsigned int index,
			   char out[CONTAINER_PATTERN_SIZE])
{
	const char *end, *start;
	unsigned int slashes = 0;
	char *to = out;

	if (!target->path)
		return !target->pod && container_pattern(target->container_id, index, out);
	/* The end of the part that is missing; the parent and the depth settle the rest. */
	for (end = strchr(target->path, '\0'); end > target->path && end[-1] == '/';)
		end--;
	for (start = end;
	     start > target->path && end - start < PATTERN_NAME_LENGTH && slashes < target->depth;)
		slashes += *--start == '/';
	*to++ = '*';
	if (start == target->path && *start != '/')
		*to++ = '/';
	for (; start < end; *to++ = *start++)
		*to++ = '\\';
	*to = '\0';
	return !index;
}
