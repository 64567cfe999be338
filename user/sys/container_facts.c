// SPDX-License-Identifier: GPL-2.0-or-later
#include "sys/container_facts.h"

#include <fnmatch.h>
#include <json-c/json.h>
#include <libgen.h>
#include <string.h>

#include "base/io.h"
#include "base/text.h"
#include "sys/cgroup.h"
#include "sys/container.h"
#include "sys/procfs.h"
#include "sys/untrusted_path.h"

#define MOST_ANCESTORS 64
/* The runtime, such as runc, may still stand between a supervisor and its container. */
#define MOST_OUTSIDERS 4
#define LARGEST_FILE (16 * MIB)

/* As containerd's CRI, CRI-O and nerdctl annotate a container, and cri-dockerd labels it. */
static const struct {
	const char *key;
	size_t offset;
} annotations[] = {
	{ "io.kubernetes.cri.container-name", offsetof(struct container_facts, name) },
	{ "io.kubernetes.cri.image-name", offsetof(struct container_facts, image) },
	{ "io.kubernetes.cri.sandbox-name", offsetof(struct container_facts, pod) },
	{ "io.kubernetes.cri.sandbox-namespace", offsetof(struct container_facts, namespace) },
	{ "io.kubernetes.container.name", offsetof(struct container_facts, name) },
	{ "io.kubernetes.cri-o.ImageName", offsetof(struct container_facts, image) },
	{ "io.kubernetes.pod.name", offsetof(struct container_facts, pod) },
	{ "io.kubernetes.pod.namespace", offsetof(struct container_facts, namespace) },
	{ "nerdctl/name", offsetof(struct container_facts, name) },
};

static void json_deinit(json_object **object)
{
	json_object_put(*object);
}

#define AUTO_JSON CLEANUP(json_deinit) json_object

static json_object *read_json(int root_fd, const char *dir, const char *name)
{
	AUTO_BUF path = { 0 };
	AUTO_BUF text = { 0 };
	AUTO_CLOSE int fd = -1;

	buf_printf(&path, "%s/%s", dir, name);
	fd = untrusted_open(root_fd, buf_text(&path));
	return fd < 0 || io_read_fd(fd, LARGEST_FILE, &text) ? NULL
							     : json_tokener_parse(buf_text(&text));
}

/* "" if it has none. */
static const char *text_of(json_object *object, const char *key)
{
	json_object *value = json_object_object_get(object, key);

	return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : "";
}

/* The item of a list that has this text under the key, or NULL. */
static json_object *item_with(json_object *list, const char *key, const char *text)
{
	for (size_t i = 0;
	     json_object_is_type(list, json_type_array) && i < json_object_array_length(list); i++)
		if (!strcmp(text_of(json_object_array_get_idx(list, i), key), text))
			return json_object_array_get_idx(list, i);
	return NULL;
}

static void learn(char *fact, const char *text)
{
	if (!*fact)
		snprintf(fact, CONTAINER_FACT_SIZE, "%s", text);
}

static void learn_annotations(json_object *object, struct container_facts *out)
{
	for (size_t i = 0; i < ARRAY_SIZE(annotations); i++)
		learn((char *)out + annotations[i].offset, text_of(object, annotations[i].key));
}

/* Docker keeps its own record beside the file that it mounts as /etc/hostname. */
static void read_docker(int root_fd, json_object *bundle, const char *id,
			struct container_facts *out)
{
	json_object *mount =
		item_with(json_object_object_get(bundle, "mounts"), "destination", "/etc/hostname");
	AUTO_FREE char *source = strdup(text_of(mount, "source"));
	AUTO_JSON *record =
		source && *source ? read_json(root_fd, dirname(source), "config.v2.json") : NULL;
	json_object *config = json_object_object_get(record, "Config");
	const char *name = text_of(record, "Name");

	if (strcmp(text_of(record, "ID"), id))
		return;
	learn_annotations(json_object_object_get(config, "Labels"), out);
	learn(out->name, name + (*name == '/'));
	learn(out->image, text_of(config, "Image"));
}

static void read_bundle(int root_fd, const char *dir, const char *id, struct container_facts *out)
{
	AUTO_JSON *bundle = read_json(root_fd, dir, "config.json");

	learn_annotations(json_object_object_get(bundle, "annotations"), out);
	read_docker(root_fd, bundle, id, out);
}

/* Podman's bundle is STORE/ID/userdata, and the store lists its containers. */
static void read_store(int root_fd, const char *dir, const char *list_name, const char *id,
		       struct container_facts *out)
{
	AUTO_JSON *list = *out->image ? NULL : read_json(root_fd, dir, list_name);
	AUTO_JSON *metadata = json_tokener_parse(text_of(item_with(list, "id", id), "metadata"));

	learn(out->image, text_of(metadata, "image-name"));
}

/* "" if the command line does not have that flag. */
static const char *value_of(const struct buf *words, const char *flag)
{
	const char *end = words->data + words->size;

	for (const char *word = words->data; word < end; word += strlen(word) + 1)
		if (!strcmp(word, flag) && word + strlen(word) + 1 < end)
			return word + strlen(word) + 1;
	return "";
}

static bool ask_conmon(int root_fd, const struct buf *words, const char *id,
		       struct container_facts *out)
{
	const char *bundle = value_of(words, "-b");

	if (strcmp(value_of(words, "-c"), id))
		return false;
	read_bundle(root_fd, bundle, id, out);
	read_store(root_fd, bundle, "../../containers.json", id, out);
	read_store(root_fd, bundle, "../../volatile-containers.json", id, out);
	learn(out->name, value_of(words, "-n"));
	return true;
}

/* A shim runs in the bundle of its first container, and those of a pod's others are beside that. */
static bool ask_shim(int root_fd, pid_t pid, const char *id, struct container_facts *out)
{
	char link[32], own[PATH_MAX] = "";
	AUTO_BUF bundle = { 0 };

	snprintf(link, sizeof(link), "/proc/%d/cwd", pid);
	if (readlink(link, own, sizeof(own) - 1) <= 0)
		return false;
	buf_printf(&bundle, "%s/%s", dirname(own), id);
	read_bundle(root_fd, buf_text(&bundle), id, out);
	return true;
}

static bool ask(pid_t pid, const char *id, struct container_facts *out)
{
	AUTO_CLOSE int root_fd = untrusted_open_root(pid);
	AUTO_BUF words = { 0 };
	const char *program;

	if (procfs_read(pid, "cmdline", &words) || !words.size)
		return false;
	program = strrchr(words.data, '/') ? strrchr(words.data, '/') + 1 : words.data;
	if (!strcmp(program, "conmon"))
		return ask_conmon(root_fd, &words, id, out);
	return text_starts_with(program, "containerd-shim") && ask_shim(root_fd, pid, id, out);
}

static pid_t parent_of(pid_t tid)
{
	AUTO_BUF status = { 0 };

	return procfs_read(tid, "status", &status)
		       ? 0
		       : atoi(procfs_status_value(buf_text(&status), "PPid") ?: "0");
}

/* So that nothing in a container can pose as its supervisor. */
static bool is_inside(pid_t pid, const char *id)
{
	char path[PATH_MAX], found[CONTAINER_ID_SIZE];

	return !cgroup_path_of_task(pid, path) && container_id_in_path(path, found) &&
	       !strcmp(found, id);
}

bool container_facts_read(const char *id, pid_t tid, struct container_facts *out)
{
	int outsiders = 0;

	*out = (struct container_facts){ 0 };
	for (int i = 0; i < MOST_ANCESTORS && outsiders < MOST_OUTSIDERS; i++) {
		tid = parent_of(tid);
		if (tid <= 0)
			break;
		if (is_inside(tid, id))
			continue;
		if (ask(tid, id, out))
			return true;
		outsiders++;
	}
	return false;
}

bool container_facts_are_of_pod(const struct container_facts *facts, const char *pod)
{
	char whole[2 * CONTAINER_FACT_SIZE];

	snprintf(whole, sizeof(whole), "%s/%s", facts->namespace, facts->pod);
	return *facts->pod && !fnmatch(pod, whole, 0);
}
