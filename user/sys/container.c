// SPDX-License-Identifier: GPL-2.0-or-later
#include "sys/container.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>

#include "base/io.h"
#include "base/text.h"
#include "sys/cgroup.h"

#define FULL_ID_LENGTH 64
#define MAX_DEPTH 32
/* Enough to tell ids apart, and short enough for a BPF matcher. */
#define PATTERN_ID_LENGTH 40

/* PREFIX-ID.scope under the systemd driver; some runtimes keep PREFIX-ID under cgroupfs. */
static const char *const prefixes[] = {
	"docker-",	   "cri-containerd-", "containerd-", "nerdctl-", "crio-",
	"libpod-payload-", "libpod-",	      "runc-",	     "crun-",
};

/* Cgroups that hold containers, or the runtime's helpers, or systemd's units. */
static const char *const not_containers[] = {
	"*-conmon-*",	 "conmon",    "*.slice",  "*.service", "*.scope",    "*.mount",
	"*.socket",	 "*.swap",    "docker",	  "moby",      "default",    "k8s.io",
	"libpod_parent", "container", "kubepods", "burstable", "besteffort", "pod[0-9a-f]*-*-*-*-*",
};

bool container_is_hex(const char *text)
{
	return *text && !text[strspn(text, "0123456789abcdef")];
}

static bool is_full_id(const char *text)
{
	return strlen(text) == FULL_ID_LENGTH && container_is_hex(text);
}

enum container_certainty container_id_in_name(const char *name, char id[CONTAINER_ID_SIZE])
{
	/* SLICE:PREFIX:ID is meant for the systemd driver, but cgroupfs takes it literally. */
	const char *colon = strrchr(name, ':');
	bool is_scope = text_ends_with(name, ".scope");
	size_t length = strlen(name) - (is_scope ? strlen(".scope") : 0);

	for (size_t i = 0; i < ARRAY_SIZE(prefixes) && !strstr(name, "-conmon-"); i++) {
		if (!text_starts_with(name, prefixes[i]))
			continue;
		snprintf(id, CONTAINER_ID_SIZE, "%.*s", (int)(length - strlen(prefixes[i])),
			 name + strlen(prefixes[i]));
		if (*id && (is_scope || is_full_id(id)))
			return CONTAINER_YES;
	}
	snprintf(id, CONTAINER_ID_SIZE, "%s", colon ? colon + 1 : name);
	if (is_full_id(id) || (colon && *id && strstr(name, ".slice:")))
		return CONTAINER_YES;
	for (size_t i = 0; i < ARRAY_SIZE(not_containers); i++)
		if (!fnmatch(not_containers[i], name, 0))
			return CONTAINER_NO;
	return *id ? CONTAINER_MAYBE : CONTAINER_NO;
}

enum container_certainty container_id_in_path(const char *path, char id[CONTAINER_ID_SIZE])
{
	enum container_certainty best = CONTAINER_NO;

	while (*path) {
		char name[NAME_MAX + 1], found[CONTAINER_ID_SIZE];
		size_t length = strcspn(path, "/");
		enum container_certainty certainty;

		snprintf(name, sizeof(name), "%.*s", (int)length, path);
		certainty = container_id_in_name(name, found);
		if (certainty && certainty >= best) {
			best = certainty;
			memcpy(id, found, sizeof(found));
		}
		path += length + !!path[length];
	}
	return best;
}

/* Plain names inside a container are its own sub-groups. */
static int walk(struct container_list *list, int fd, const char *name, const char *path,
		bool is_inside, int depth)
{
	AUTO_CLOSEDIR DIR *dir = depth < MAX_DEPTH ? io_open_dir(fd, name) : NULL;
	struct dirent *entry;
	int ret = 0;

	while (dir && !ret && (entry = io_next_entry(dir))) {
		char id[CONTAINER_ID_SIZE], below[PATH_MAX];
		struct container found = { 0 };

		if (entry->d_type != DT_DIR)
			continue;
		snprintf(below, sizeof(below), "%s/%s", path, entry->d_name);
		found.certainty = container_id_in_name(entry->d_name, id);
		if (found.certainty == CONTAINER_YES || (found.certainty && !is_inside)) {
			found.id = strdup(id);
			found.path = strdup(below);
			if (!found.id || !found.path || vec_push(&list->containers, found)) {
				free(found.id);
				free(found.path);
				return -ENOMEM;
			}
		}
		ret = walk(list, dirfd(dir), entry->d_name, below,
			   is_inside || found.certainty == CONTAINER_YES, depth + 1);
	}
	return ret;
}

static int compare_paths(const void *a, const void *b)
{
	return strcmp(((const struct container *)a)->path, ((const struct container *)b)->path);
}

int container_list_init(struct container_list *list, int root_fd)
{
	int ret;

	*list = (struct container_list){ 0 };
	ret = walk(list, root_fd, ".", "", false, 0);
	vec_sort(&list->containers, compare_paths);
	return ret;
}

void container_list_read_facts(struct container_list *list, int root_fd)
{
	vec_for_each(container, &list->containers) {
		AUTO_CLOSE int fd =
			openat(root_fd, container->path + 1, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		pid_t pid = fd < 0 ? -1 : cgroup_first_process(fd, true);

		if (pid > 0)
			container_facts_read(container->id, pid, &container->facts);
	}
}

bool container_is_pod_path(const char *path)
{
	return !fnmatch("*[/-]pod[0-9a-f]*", strrchr(path, '/') ?: path, 0);
}

void container_list_deinit(struct container_list *list)
{
	vec_for_each(container, &list->containers) {
		free(container->id);
		free(container->path);
	}
	vec_deinit(&list->containers);
}

bool container_pattern(const char *id, unsigned int index, char out[CONTAINER_PATTERN_SIZE])
{
	/* A short word such as "db" is a name, not the start of every 256th id. */
	bool is_open = strlen(id) > PATTERN_ID_LENGTH || (container_is_hex(id) && strlen(id) >= 6);
	unsigned int prefix = index / 2 - 1;

	if (index < 2)
		snprintf(out, CONTAINER_PATTERN_SIZE, "*%c%.*s%s", index ? ':' : '/',
			 PATTERN_ID_LENGTH, id, is_open ? "*" : "");
	else if (prefix < ARRAY_SIZE(prefixes))
		snprintf(out, CONTAINER_PATTERN_SIZE, "*/%s%.*s%s%s", prefixes[prefix],
			 PATTERN_ID_LENGTH, id, is_open ? "*" : "", index % 2 ? ".scope" : "");
	return index < 2 || prefix < ARRAY_SIZE(prefixes);
}
