// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/assets/container_names.h"

#include <string.h>

#include "base/cleanup.h"
#include "sys/cgroup.h"
#include "sys/container.h"

#define ROOT_CGROUP_ID 1
#define UNOPENED (-1)

void container_names_init(struct container_names *names)
{
	*names = (struct container_names){ .lock = PTHREAD_MUTEX_INITIALIZER, .root_fd = UNOPENED };
}

void container_names_deinit(struct container_names *names)
{
	u64map_deinit_values(&names->ids);
	close_at(&names->root_fd);
}

/* By its id first, since the task may be gone. */
static enum container_certainty look_up(struct container_names *names, uint64_t cgroup_id,
					pid_t tid, char *id)
{
	char path[PATH_MAX];
	struct error ignored;

	if (names->root_fd == UNOPENED)
		names->root_fd = cgroup_open_root(&ignored);
	if (cgroup_path_of_id(names->root_fd, cgroup_id, path) && cgroup_path_of_task(tid, path))
		return CONTAINER_NO;
	if (container_id_in_path(path, id) == CONTAINER_YES)
		return CONTAINER_YES;
	return container_id_in_name(basename(path), id);
}

/* "" if it is in none. */
static const char *choose_id(enum container_certainty certainty, const char *found,
			     bool has_namespaces, const char *given)
{
	if (certainty == CONTAINER_YES)
		return found;
	if (*given)
		return given;
	return certainty == CONTAINER_MAYBE && has_namespaces ? found : "";
}

void container_names_learn(struct container_names *names, uint64_t cgroup_id, pid_t tid,
			   bool has_namespaces, const char *given)
{
	enum container_certainty certainty = CONTAINER_NO;
	char found[CONTAINER_ID_SIZE], *id;
	const char *known;

	pthread_mutex_lock(&names->lock);
	known = u64map_get(&names->ids, cgroup_id);
	if (cgroup_id != ROOT_CGROUP_ID && (!known || (!*known && has_namespaces))) {
		certainty = look_up(names, cgroup_id, tid, found);
		id = strdup(choose_id(certainty, found, has_namespaces, given));
		if (id && !u64map_put(&names->ids, cgroup_id, id))
			id = (char *)known;
		free(id);
	}
	pthread_mutex_unlock(&names->lock);
}

int container_names_copy_to(struct container_names *names, struct manifest *manifest)
{
	int ret = 0;

	pthread_mutex_lock(&names->lock);
	u64map_for_each(entry, &names->ids) {
		struct manifest_container container = { .cgroup_id = entry->key };

		if (!*(char *)entry->value)
			continue;
		container.id = strdup(entry->value);
		if (!container.id || vec_push(&manifest->containers, container)) {
			free(container.id);
			ret = -ENOMEM;
		}
	}
	pthread_mutex_unlock(&names->lock);
	return ret;
}
