// SPDX-License-Identifier: GPL-2.0-or-later
#include "perfdata/manifest.h"

#include <json-c/json.h>
#include <string.h>

#include "base/io.h"
#include "base/text.h"
#include "perfdata/layout.h"

#define MANIFEST_PATH RECORDING_OWN_DIR "/" RECORDING_MANIFEST
#define MANIFEST_SIZE_LIMIT (16 * MIB)

static const struct {
	const char *key;
	size_t offset;
} numbers[] = {
	{ "start_ns", offsetof(struct manifest, start_ns) },
	{ "end_ns", offsetof(struct manifest, end_ns) },
	{ "wall_start_ns", offsetof(struct manifest, wall_start_ns) },
	{ "lost_unplaced", offsetof(struct manifest, lost_unplaced) },
	{ "lost_track", offsetof(struct manifest, lost_track) },
	{ "lost_notices", offsetof(struct manifest, lost_notices) },
	{ "missed_threads", offsetof(struct manifest, missed_threads) },
	{ "window_start_ns", offsetof(struct manifest, window.start_ns) },
	{ "samples_before_window", offsetof(struct manifest, window.samples_before) },
	{ "data_bytes", offsetof(struct manifest, sizes.data_bytes) },
	{ "track_bytes", offsetof(struct manifest, sizes.track_bytes) },
	{ "table_bytes", offsetof(struct manifest, sizes.table_bytes) },
};

static void json_put_at(json_object **object)
{
	json_object_put(*object);
}

void manifest_deinit(struct manifest *manifest)
{
	free(manifest->target);
	free(manifest->loss_remedy);
	vec_for_each(note, &manifest->notes)
		free(*note);
	vec_deinit(&manifest->notes);
	vec_for_each(container, &manifest->containers) {
		free(container->id);
		free(container->name);
	}
	vec_deinit(&manifest->containers);
	pauses_deinit(&manifest->pauses);
	*manifest = (struct manifest){ 0 };
}

int manifest_add_note(struct manifest *manifest, const char *text)
{
	char *copy = strdup(text);

	if (copy && !vec_push(&manifest->notes, copy))
		return 0;
	free(copy);
	return -ENOMEM;
}

bool manifest_has_note(const struct manifest *manifest, const char *text)
{
	vec_for_each(note, &manifest->notes)
		if (!strcmp(*note, text))
			return true;
	return false;
}

static json_object *member(json_object *object, const char *key, json_type type)
{
	json_object *value = json_object_object_get(object, key);

	return json_object_is_type(value, type) ? value : NULL;
}

static char *copy_text(json_object *value)
{
	return strdup(json_object_get_string(value) ?: "");
}

static int read_pauses(json_object *root, struct pauses *out)
{
	json_object *pauses = member(root, "pauses", json_type_array);
	int ret = 0;

	for (size_t i = 0; !ret && pauses && i < json_object_array_length(pauses); i++) {
		json_object *span = json_object_array_get_idx(pauses, i);

		if (json_object_is_type(span, json_type_array))
			ret = pauses_add(
				out, json_object_get_uint64(json_object_array_get_idx(span, 0)),
				json_object_get_uint64(json_object_array_get_idx(span, 1)));
	}
	return ret;
}

static int read_lists(json_object *root, struct manifest *out)
{
	json_object *notes = member(root, "notes", json_type_array);
	json_object *containers = member(root, "containers", json_type_array);

	for (size_t i = 0; notes && i < json_object_array_length(notes); i++) {
		const char *note = json_object_get_string(json_object_array_get_idx(notes, i));

		if (manifest_add_note(out, note ?: ""))
			return -ENOMEM;
	}
	for (size_t i = 0; containers && i < json_object_array_length(containers); i++) {
		json_object *item = json_object_array_get_idx(containers, i);
		struct manifest_container container = {
			json_object_get_uint64(member(item, "cgroup_id", json_type_int)),
			copy_text(member(item, "id", json_type_string)),
			member(item, "name", json_type_string)
				? copy_text(member(item, "name", json_type_string))
				: NULL,
		};

		if (!container.id || vec_push(&out->containers, container)) {
			free(container.id);
			free(container.name);
			return -ENOMEM;
		}
	}
	return 0;
}

int manifest_read(int dir_fd, const char *path, struct manifest *out, struct error *err)
{
	CLEANUP(json_put_at) json_object *root = NULL;
	AUTO_BUF text = { 0 };
	int ret = io_read_file(dir_fd, MANIFEST_PATH, MANIFEST_SIZE_LIMIT, &text);
	int64_t format;

	*out = (struct manifest){ 0 };
	if (ret)
		return error_sys(err, ret, "cannot read %s/" MANIFEST_PATH, path);
	root = json_tokener_parse(buf_text(&text));
	format = json_object_get_int64(member(root, "format", json_type_int));
	if (format < 1)
		return error_set(err, -EBADMSG, "%s/" MANIFEST_PATH " is corrupt", path);
	if (format > RECORDING_FORMAT_VERSION) {
		ret = error_set(err, -EPROTO,
				"%s has format version %lld; this hytrace reads up to %d", path,
				(long long)format, RECORDING_FORMAT_VERSION);
		error_hint(err, "read it with the hytrace that recorded it, or a later one");
		return ret;
	}
	out->finished = json_object_get_boolean(member(root, "finished", json_type_boolean));
	out->without_bpf = json_object_get_boolean(member(root, "without_bpf", json_type_boolean));
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		*(uint64_t *)((char *)out + numbers[i].offset) =
			json_object_get_uint64(member(root, numbers[i].key, json_type_int));
	out->target = copy_text(member(root, "target", json_type_string));
	out->loss_remedy = copy_text(member(root, "loss_remedy", json_type_string));
	if (!out->target || !out->loss_remedy || read_lists(root, out) ||
	    read_pauses(root, &out->pauses)) {
		manifest_deinit(out);
		return error_no_memory(err);
	}
	return 0;
}

static json_object *new_text(const char *text)
{
	char safe[2048];

	return json_object_new_string(text_escape(text ?: "", safe, sizeof(safe)));
}

static json_object *add_array(json_object *root, const char *key)
{
	json_object *array = json_object_new_array();

	return array && !json_object_object_add(root, key, array) ? array : NULL;
}

static int add_pauses(json_object *root, const struct pauses *pauses)
{
	json_object *spans = add_array(root, "pauses");

	if (!spans)
		return -ENOMEM;
	vec_for_each(pause, &pauses->spans) {
		json_object *span = json_object_new_array();

		if (!span)
			return -ENOMEM;
		json_object_array_add(span, json_object_new_uint64(pause->from_ns));
		json_object_array_add(span, json_object_new_uint64(pause->to_ns));
		json_object_array_add(spans, span);
	}
	return 0;
}

static int add_lists(json_object *root, const struct manifest *manifest)
{
	json_object *notes = add_array(root, "notes"), *containers = add_array(root, "containers");

	if (!notes || !containers)
		return -ENOMEM;
	vec_for_each(note, &manifest->notes)
		json_object_array_add(notes, new_text(*note));
	vec_for_each(container, &manifest->containers) {
		json_object *item = json_object_new_object();

		if (!item)
			return -ENOMEM;
		json_object_object_add(item, "cgroup_id",
				       json_object_new_uint64(container->cgroup_id));
		json_object_object_add(item, "id", new_text(container->id));
		if (container->name)
			json_object_object_add(item, "name", new_text(container->name));
		json_object_array_add(containers, item);
	}
	return 0;
}

int manifest_write(const struct manifest *manifest, int own_dir_fd)
{
	CLEANUP(json_put_at) json_object *root = json_object_new_object();
	AUTO_BUF text = { 0 };

	if (!root)
		return -ENOMEM;
	json_object_object_add(root, "format", json_object_new_int(RECORDING_FORMAT_VERSION));
	json_object_object_add(root, "writer", new_text("hytrace " HYTRACE_VERSION));
	json_object_object_add(root, "finished", json_object_new_boolean(manifest->finished));
	json_object_object_add(root, "without_bpf", json_object_new_boolean(manifest->without_bpf));
	json_object_object_add(root, "target", new_text(manifest->target));
	json_object_object_add(root, "loss_remedy", new_text(manifest->loss_remedy));
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
		const uint64_t *value = (const void *)((const char *)manifest + numbers[i].offset);

		json_object_object_add(root, numbers[i].key, json_object_new_uint64(*value));
	}
	if (add_lists(root, manifest) || add_pauses(root, &manifest->pauses))
		return -ENOMEM;
	buf_printf(&text, "%s\n",
		   json_object_to_json_string_ext(root, JSON_C_TO_STRING_PRETTY |
								JSON_C_TO_STRING_NOSLASHESCAPE));
	if (text.failed)
		return -ENOMEM;
	return io_replace_file(own_dir_fd, RECORDING_MANIFEST, text.data, text.size);
}

const char *manifest_remedy_for_samples(const struct manifest *manifest)
{
	if (manifest->loss_remedy && *manifest->loss_remedy)
		return manifest->loss_remedy;
	return "record with a larger -m, or a lower rate";
}

const char *manifest_container_of(const struct manifest *manifest, uint64_t cgroup_id)
{
	vec_for_each(container, &manifest->containers)
		if (container->cgroup_id == cgroup_id)
			return container->id;
	return NULL;
}
