// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/subjects.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <pthread.h>

#include "base/clock.h"
#include "base/io.h"
#include "base/log.h"
#include "base/text.h"
#include "base/u64map.h"
#include "sys/cgroup.h"
#include "sys/container.h"

#define MOST_DEPTH 32
#define SHORT_ID_LENGTH 12
#define SHORTEST_ID_START 4
#define NAMES_SHOWN 12
/* An empty container is looked at again after an eighth of its age, within these. */
#define SHORTEST_PAUSE_NS (5 * NS_PER_MS)
#define LONGEST_PAUSE_NS (2 * NS_PER_SEC)
/* A runtime's first process may not be its supervisor's child yet. */
#define SUPERVISOR_GRACE_NS (500 * NS_PER_MS)

struct place {
	uint64_t id, met_ns, peopled_ns, next_look_ns, gone_ns, walk;
	bool is_open; /* traced, and judged by its path, until it has a process to ask about */
	bool is_wanted, is_traced;
	enum container_certainty certainty;
	struct label_set labels;
	char *container; /* its id; "" for none; it follows the path */
	char path[];	 /* in the hierarchy */
};

struct subjects {
	struct cgroup_judge judge;
	struct subject_opts opts;
	struct cgroup_watch *watch;
	int root_fd;
	char root[PATH_MAX]; /* in the file system */
	uint64_t walks, next_look_ns;
	struct u64map matched; /* by the address of a target's text */
	bool has_complained;

	pthread_mutex_t lock;
	struct u64map places;
	uint64_t unnamed;
};

DEFINE_AUTO(subjects)

static bool is_below(const struct subjects *subjects, const char *path, const char *given)
{
	size_t length;

	if (text_starts_with(given, subjects->root))
		given += strlen(subjects->root);
	given += strspn(given, "/");
	for (length = strlen(given); length && given[length - 1] == '/';)
		length--;
	return !length || (!strncmp(path + 1, given, length) && strchr("/", path[1 + length]));
}

static bool answers_to(const char *id, const struct container_facts *facts, const char *given)
{
	return *id && (!strcmp(id, given) || (*facts->name && !fnmatch(given, facts->name, 0)) ||
		       (strlen(given) >= SHORTEST_ID_START && container_is_hex(given) &&
			text_starts_with(id, given)));
}

static const char *note_match(struct subjects *subjects, const char *given)
{
	u64map_put(&subjects->matched, (uintptr_t)given, subjects);
	return given;
}

/* Returns the text of a target that it fits, or NULL. */
static const char *find_target(struct subjects *subjects, const struct place *place,
			       const struct container_facts *facts)
{
	const char *found = NULL;

	vec_for_each(given, &subjects->opts.containers)
		if (answers_to(place->container, facts, *given))
			found = note_match(subjects, *given);
	vec_for_each(given, &subjects->opts.pods)
		if (container_facts_are_of_pod(facts, *given))
			found = note_match(subjects, *given);
	vec_for_each(given, &subjects->opts.cgroups)
		if (is_below(subjects, place->path, *given))
			found = note_match(subjects, *given);
	return found;
}

static void label(const struct subjects *subjects, const char *service, const char *container,
		  const struct container_facts *facts, struct label_set *out)
{
	AUTO_BUF name = { 0 };

	buf_printf(&name, "%s%s%s", facts->namespace, *facts->namespace ? "." : "",
		   *container ? container : service);
	label_set_add_all(out, &subjects->opts.labels);
	label_set_add(out, "service_name", buf_text(&name));
	label_set_add(out, "container", container);
	label_set_add(out, "image", facts->image);
	label_set_add(out, "pod", facts->pod);
	label_set_add(out, "namespace", facts->namespace);
}

static void set_traced(struct subjects *subjects, struct place *place)
{
	bool is_traced = (place->is_open || place->is_wanted) && !place->gone_ns;

	if (is_traced && !cgroup_watch_want(subjects->watch, place->id)) {
		if (!subjects->has_complained)
			log_warn("cgroup %s is not traced, nor perhaps others: there are too many",
				 place->path);
		subjects->has_complained = true;
	} else if (!is_traced && place->is_traced) {
		cgroup_watch_drop(subjects->watch, place->id);
		subjects->watch->needs_scan |= !place->gone_ns;
	}
	place->is_traced = is_traced;
}

static void decide(struct subjects *subjects, struct place *place, bool is_container,
		   const struct container_facts *facts, bool is_final)
{
	const struct subject_opts *opts = &subjects->opts;
	const char *target = find_target(subjects, place, facts);
	AUTO_FREE char *service = strdup(target ?: opts->rest ?: "");
	char name[CONTAINER_FACT_SIZE] = "";

	if (is_container || (target && !strcmp(target, place->container)))
		snprintf(name, sizeof(name), "%.*s",
			 *facts->name || !container_is_hex(place->container) ? INT_MAX
									     : SHORT_ID_LENGTH,
			 *facts->name ? facts->name : place->container);
	while (service && strlen(service) > 1 && text_ends_with(service, "/"))
		service[strlen(service) - 1] = '\0';
	pthread_mutex_lock(&subjects->lock);
	place->labels.pairs.size = 0;
	label(subjects, service && *basename(service) ? basename(service) : "host", name, facts,
	      &place->labels);
	place->is_wanted = target || opts->rest || (is_container && opts->all_containers);
	place->is_open = !is_final && (place->is_wanted || opts->all_containers ||
				       opts->containers.count || opts->pods.count);
	pthread_mutex_unlock(&subjects->lock);
	set_traced(subjects, place);
}

static bool has_own_pids(pid_t pid)
{
	char link[40], own[40] = "", other[40] = "";

	snprintf(link, sizeof(link), "/proc/%d/ns/pid", pid);
	return readlink("/proc/self/ns/pid", own, sizeof(own) - 1) > 0 &&
	       readlink(link, other, sizeof(other) - 1) > 0 && strcmp(own, other);
}

/* A plain name is a container's if an engine knows it, or its tasks have pids of their own. */
static void look_at(struct subjects *subjects, struct place *place, uint64_t now_ns)
{
	AUTO_CLOSE int fd = openat(subjects->root_fd, place->path + 1, IO_DIR_FLAGS);
	bool is_certain = place->certainty == CONTAINER_YES, is_known;
	pid_t pid = fd < 0 ? -1 : cgroup_first_process(fd, is_certain);
	struct container_facts facts = { 0 };

	is_known = pid > 0 && container_facts_read(place->container, pid, &facts);
	if (pid >= 0 && !place->peopled_ns)
		place->peopled_ns = now_ns;
	if (is_known || (pid >= 0 && now_ns >= place->peopled_ns + SUPERVISOR_GRACE_NS) ||
	    (pid >= 0 && !place->met_ns) || (pid > 0 && !is_certain && has_own_pids(pid))) {
		decide(subjects, place, is_certain || is_known || has_own_pids(pid), &facts, true);
		return;
	}
	place->next_look_ns = now_ns + MIN(MAX((now_ns - place->met_ns) / 8, SHORTEST_PAUSE_NS),
					   LONGEST_PAUSE_NS);
	subjects->next_look_ns = MIN(subjects->next_look_ns, place->next_look_ns);
}

static struct place *add_place(struct subjects *subjects, uint64_t id, const char *path)
{
	char container[CONTAINER_ID_SIZE];
	enum container_certainty certainty = container_id_in_path(path, container);
	AUTO_FREE struct place *place =
		calloc(1, sizeof(*place) + strlen(path) + strlen(container) + 2);
	int ret;

	if (!place)
		return NULL;
	place->id = id;
	place->container = stpcpy(place->path, path) + 1;
	place->certainty = certainty == CONTAINER_YES
				   ? certainty
				   : container_id_in_name(basename(path), container);
	if (place->certainty)
		stpcpy(place->container, container);
	pthread_mutex_lock(&subjects->lock);
	ret = u64map_put(&subjects->places, id, place);
	pthread_mutex_unlock(&subjects->lock);
	return ret ? NULL : TAKE(place);
}

/* met_ns is 0 for one that was there before. */
static void meet(struct subjects *subjects, uint64_t id, const char *path, uint64_t met_ns)
{
	struct place *place = u64map_get(&subjects->places, id);
	bool is_new = !place;

	place = place ?: add_place(subjects, id, path);
	if (!place)
		return;
	place->walk = subjects->walks;
	if (is_new) {
		place->met_ns = met_ns;
		decide(subjects, place, place->certainty == CONTAINER_YES,
		       &(struct container_facts){ 0 }, !place->certainty);
	}
	if (is_new && place->is_open)
		look_at(subjects, place, clock_now_ns());
	set_traced(subjects, place);
}

static void part_with(struct subjects *subjects, struct place *place)
{
	pthread_mutex_lock(&subjects->lock);
	place->gone_ns = clock_now_ns();
	subjects->unnamed += place->is_open && place->certainty == CONTAINER_YES &&
			     !place->peopled_ns && strstr(basename(place->path), place->container);
	place->is_open = false;
	pthread_mutex_unlock(&subjects->lock);
	set_traced(subjects, place);
}

static void take_news(void *context, uint64_t id, bool is_gone)
{
	struct subjects *subjects = context;
	struct place *place = u64map_get(&subjects->places, id);
	size_t length = strlen(subjects->root);
	char path[PATH_MAX];

	if (is_gone && place)
		part_with(subjects, place);
	else if (!is_gone && !cgroup_path_of_id(subjects->root_fd, id, path) &&
		 !strncmp(path, subjects->root, length) && path[length] == '/')
		meet(subjects, id, path + length, clock_now_ns());
}

static void walk(struct subjects *subjects, const char *path, int depth)
{
	AUTO_CLOSEDIR DIR *dir = io_open_dir(subjects->root_fd, *path ? path + 1 : ".");
	struct dirent *entry;
	uint64_t id;

	if (!dir || cgroup_id_of(dirfd(dir), &id))
		return;
	meet(subjects, id, *path ? path : "/", 0);
	while (depth < MOST_DEPTH && (entry = io_next_entry(dir))) {
		AUTO_BUF below = { 0 };

		buf_printf(&below, "%s/%s", path, entry->d_name);
		if (entry->d_type == DT_DIR && !below.failed)
			walk(subjects, below.data, depth + 1);
	}
}

static void review(struct cgroup_judge *judge, struct cgroup_watch *watch)
{
	struct subjects *subjects = container_of(judge, struct subjects, judge);
	uint64_t now_ns;

	subjects->watch = watch;
	if (!cgroup_watch_read(watch, take_news, subjects)) {
		subjects->walks++;
		walk(subjects, "", 0);
		u64map_for_each(entry, &subjects->places) {
			struct place *place = entry->value;

			if (place->walk != subjects->walks && !place->gone_ns)
				part_with(subjects, place);
		}
	}
	now_ns = clock_now_ns();
	if (now_ns < subjects->next_look_ns)
		return;
	subjects->next_look_ns = UINT64_MAX;
	u64map_for_each(entry, &subjects->places) {
		struct place *place = entry->value;

		if (place->is_open && now_ns >= place->next_look_ns)
			look_at(subjects, place, now_ns);
		else if (place->is_open)
			subjects->next_look_ns = MIN(subjects->next_look_ns, place->next_look_ns);
	}
}

int subjects_new(const struct subject_opts *opts, struct subjects **out, struct error *err)
{
	AUTO(subjects) *subjects = malloc(sizeof(*subjects));
	uint64_t id;
	int ret;

	if (!subjects)
		return error_no_memory(err);
	*subjects = (struct subjects){ { review },
				       *opts,
				       .root_fd = -1,
				       .next_look_ns = UINT64_MAX,
				       .lock = PTHREAD_MUTEX_INITIALIZER };
	if (subject_opts_watch_cgroups(opts)) {
		subjects->root_fd = cgroup_open_root(err);
		if (subjects->root_fd < 0)
			return subjects->root_fd;
		ret = cgroup_id_of(subjects->root_fd, &id)
			      ?: cgroup_path_of_id(subjects->root_fd, id, subjects->root);
		if (ret) {
			ret = error_sys(err, ret, "cannot look up cgroups by their ids");
			error_hint(err, "that takes CAP_DAC_READ_SEARCH");
			return ret;
		}
		/* A private mount is at "/". */
		subjects->root[strlen(subjects->root) == 1 ? 0 : PATH_MAX - 1] = '\0';
	}
	*out = TAKE(subjects);
	return 0;
}

void subjects_free(struct subjects *subjects)
{
	if (!subjects)
		return;
	u64map_for_each(entry, &subjects->places)
		label_set_deinit(&((struct place *)entry->value)->labels);
	u64map_deinit_values(&subjects->places);
	u64map_deinit(&subjects->matched);
	close_at(&subjects->root_fd);
	free(subjects);
}

struct cgroup_judge *subjects_judge(struct subjects *subjects)
{
	return &subjects->judge;
}

static void tell_missing(struct subjects *subjects, const struct text_list *list, const char *key)
{
	AUTO_BUF names = { 0 };
	size_t count = 0;

	u64map_for_each(entry, &subjects->places) {
		const struct place *place = entry->value;
		const struct label_set *labels = &place->labels;
		const char *space = strcmp(key, "pod") ? "" : label_set_get(labels, "namespace");
		AUTO_BUF name = { 0 };

		buf_printf(&name, " %s%s%s,", space, *space ? "/" : "", label_set_get(labels, key));
		if (*label_set_get(labels, key) && place->peopled_ns &&
		    !strstr(buf_text(&names), buf_text(&name)) && count++ < NAMES_SHOWN)
			buf_add_text(&names, buf_text(&name));
	}
	vec_for_each(given, list)
		if (!u64map_get(&subjects->matched, (uintptr_t)*given))
			log_warn("there is no %s '%s' yet, so it is waited for%s%.*s%s", key,
				 *given, count ? "; these are running:" : "",
				 (int)names.size - !!count, buf_text(&names),
				 count > NAMES_SHOWN ? " and more" : "");
}

void subjects_tell_missing(struct subjects *subjects)
{
	tell_missing(subjects, &subjects->opts.containers, "container");
	tell_missing(subjects, &subjects->opts.pods, "pod");
	tell_missing(subjects, &subjects->opts.cgroups, "cgroup");
}

int subjects_patience_ms(const struct subjects *subjects)
{
	return clock_ms_until(subjects->next_look_ns, INT32_MAX);
}

void subjects_forget(struct subjects *subjects, uint64_t before_ns)
{
	VEC(struct place *) gone = { 0 };

	u64map_for_each(entry, &subjects->places) {
		struct place *place = entry->value;

		if (place->gone_ns && place->gone_ns < before_ns && vec_push(&gone, place))
			break;
	}
	pthread_mutex_lock(&subjects->lock);
	vec_for_each(place, &gone) {
		label_set_deinit(&(*place)->labels);
		free(u64map_remove(&subjects->places, (*place)->id));
	}
	pthread_mutex_unlock(&subjects->lock);
	vec_deinit(&gone);
}

bool subjects_may_want(struct subjects *subjects, uint64_t cgroup_id)
{
	const struct place *place;
	bool may_want;

	pthread_mutex_lock(&subjects->lock);
	place = u64map_get(&subjects->places, cgroup_id);
	may_want = !place || place->is_open || place->is_wanted;
	pthread_mutex_unlock(&subjects->lock);
	return may_want;
}

bool subjects_label(struct subjects *subjects, uint64_t cgroup_id, struct label_set *out,
		    struct buf *id)
{
	const struct place *place;
	bool is_wanted;

	pthread_mutex_lock(&subjects->lock);
	place = u64map_get(&subjects->places, cgroup_id);
	is_wanted = place ? place->is_wanted : !!subjects->opts.rest;
	if (place && is_wanted) {
		label_set_add_all(out, &place->labels);
		buf_add_text(id, place->container);
	} else if (is_wanted) {
		label(subjects, subjects->opts.rest, "", &(struct container_facts){ 0 }, out);
	}
	pthread_mutex_unlock(&subjects->lock);
	return is_wanted;
}

void subjects_list(struct subjects *subjects, struct buf *ids)
{
	buf_add_u64(ids, 0);
	pthread_mutex_lock(&subjects->lock);
	u64map_for_each(entry, &subjects->places)
		buf_add_u64(ids, entry->key);
	pthread_mutex_unlock(&subjects->lock);
}

struct subject_counts subjects_count(struct subjects *subjects)
{
	struct subject_counts counts = { 0 };

	pthread_mutex_lock(&subjects->lock);
	counts.unnamed = subjects->unnamed;
	u64map_for_each(entry, &subjects->places) {
		const struct place *place = entry->value;

		counts.traced += place->is_wanted && !place->gone_ns;
	}
	pthread_mutex_unlock(&subjects->lock);
	return counts;
}
