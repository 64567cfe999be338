// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/assets/container_names.h"

#include <string.h>

#include "base/cleanup.h"
#include "sys/cgroup.h"
#include "sys/container.h"

#define ROOT_CGROUP_ID 1
#define UNOPENED (-1)

struct known_container {
	char *name; /* NULL if it is not known; it follows the id */
	char id[];  /* "" if the cgroup is in no container */
};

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

static struct known_container *meet(const char *id, pid_t tid)
{
	struct container_facts facts = { 0 };
	struct known_container *known;
	char *end;

	if (*id)
		container_facts_read(id, tid, &facts);
	known = malloc(sizeof(*known) + strlen(id) + strlen(facts.name) + 2);
	if (!known)
		return NULL;
	end = stpcpy(known->id, id) + 1;
	stpcpy(end, facts.name);
	known->name = *end ? end : NULL;
	return known;
}

void container_names_learn(struct container_names *names, uint64_t cgroup_id, pid_t tid,
			   bool has_namespaces, const char *given)
{
	struct known_container *known = u64map_get(&names->ids, cgroup_id);
	AUTO_FREE struct known_container *met = NULL;
	char found[CONTAINER_ID_SIZE];

	if (cgroup_id == ROOT_CGROUP_ID || (known && (*known->id || !has_namespaces)))
		return;
	met = meet(choose_id(look_up(names, cgroup_id, tid, found), found, has_namespaces, given),
		   tid);
	pthread_mutex_lock(&names->lock);
	if (met && !u64map_put(&names->ids, cgroup_id, met))
		met = known;
	pthread_mutex_unlock(&names->lock);
}

int container_names_copy_to(struct container_names *names, struct manifest *manifest)
{
	int ret = 0;

	pthread_mutex_lock(&names->lock);
	u64map_for_each(entry, &names->ids) {
		const struct known_container *known = entry->value;
		struct manifest_container container = { .cgroup_id = entry->key };

		if (!*known->id)
			continue;
		container.id = strdup(known->id);
		container.name = known->name ? strdup(known->name) : NULL;
		if (!container.id || vec_push(&manifest->containers, container)) {
			free(container.id);
			free(container.name);
			ret = -ENOMEM;
		}
	}
	pthread_mutex_unlock(&names->lock);
	return ret;
}
