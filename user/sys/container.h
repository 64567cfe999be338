/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Containers, as the names of their cgroups show them. */
#pragma once

#include <limits.h>
#include <stdbool.h>

#include "base/vec.h"
#include "sys/container_facts.h"

#define CONTAINER_ID_SIZE (NAME_MAX + 1)

enum container_certainty {
	CONTAINER_NO,
	CONTAINER_MAYBE, /* a plain name, as runc and containerd use, but as anyone else may too */
	CONTAINER_YES,
};

/* The id in one component of a cgroup's path. */
enum container_certainty container_id_in_name(const char *name, char id[CONTAINER_ID_SIZE]);
/* The id of the innermost container on a path, or else of the last plain name. */
enum container_certainty container_id_in_path(const char *path, char id[CONTAINER_ID_SIZE]);

/* Whether the text could be the start of a generated id. */
bool container_is_hex(const char *text);

struct container {
	char *id, *path;
	enum container_certainty certainty;
	struct container_facts facts;
};

struct container_list {
	VEC(struct container) containers; /* by path */
};

/* All that lie below a directory, which stands for the root of the hierarchy. */
int container_list_init(struct container_list *list, int root_fd);
void container_list_deinit(struct container_list *list);
void container_list_read_facts(struct container_list *list, int root_fd);

/* Whether it is the cgroup that a kubelet has made for a pod. */
bool container_is_pod_path(const char *path);

#define CONTAINER_PATTERN_SIZE 96
/* The index-th glob for the path that a container with this id will have. False after the last. */
bool container_pattern(const char *id, unsigned int index, char out[CONTAINER_PATTERN_SIZE]);
