// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/code/runtime_code.h"

#include <pthread.h>

#include "base/intern.h"
#include "base/io.h"
#include "base/text.h"
#include "perfdata/layout.h"
#include "runtimes/runtime.h"

#define GROWN_PLACES 65536
#define GIL_WAIT_NAME "[waiting for the GIL]"

struct runtime_code {
	pthread_mutex_t lock;
	const struct recording *recording;
	struct names *names;
	bool is_loaded, lacked_a_name;
	int load_error;
	struct intern texts, objects, functions, frames, places;
	struct arena lists;
};

/* One place, while its frames are made. */
struct lookup {
	struct runtime_code *code;
	enum hy_language language;
	bool lacks_a_name;
	size_t count;
	const struct frame *frames[NAMES_MAX_DEPTH];
};

void runtime_code_empty(struct runtime_code *code)
{
	struct intern *const tables[] = { &code->texts, &code->objects, &code->functions,
					  &code->frames, &code->places };

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		intern_deinit(tables[i]);
	arena_deinit(&code->lists);
	code->texts = (struct intern){ 0 };
	code->objects = (struct intern){ .value_size = sizeof(struct code_object) };
	code->functions = (struct intern){ .value_size = sizeof(struct function) };
	code->frames = (struct intern){ .value_size = sizeof(struct frame) };
	code->places = (struct intern){ .value_size = sizeof(struct runtime_place *) };
}

int runtime_code_new(const struct recording *recording, const struct symbol_opts *opts,
		     struct runtime_code **out)
{
	struct runtime_code *code = malloc(sizeof(*code));

	if (!code)
		return -ENOMEM;
	*code = (struct runtime_code){ .lock = PTHREAD_MUTEX_INITIALIZER,
				       .recording = recording,
				       .names = names_hold(opts->live_names) ?: names_new(),
				       .is_loaded = !recording };
	runtime_code_empty(code);
	*out = code;
	return code->names ? 0 : -ENOMEM;
}

void runtime_code_free(struct runtime_code *code)
{
	if (!code)
		return;
	runtime_code_empty(code);
	names_free(code->names);
	free(code);
}

bool runtime_code_has_names(const struct runtime_code *code)
{
	return !code->recording || code->recording->is_hytrace;
}

bool runtime_code_has_grown(const struct runtime_code *code)
{
	return code->places.entries.count > GROWN_PLACES;
}

static void load(struct runtime_code *code)
{
	AUTO_BUF content = { 0 };

	code->is_loaded = true;
	code->load_error =
		io_read_file(code->recording->dir_fd, RECORDING_OWN_DIR "/" RECORDING_NAMES,
			     NAMES_FILE_LIMIT, &content)
			?: names_load(code->names, &content);
}

/* The last part of a path, or the last two where that alone says nothing. */
static const char *short_name(const char *path)
{
	const char *name = basename(path);

	if (name > path + 1 && text_starts_with(name, "__"))
		for (name--; name > path && name[-1] != '/';)
			name--;
	return *name ? name : path;
}

/* These return NULL when out of memory, and pass that on. */

static void *value_of(struct intern *table, const void *first, uint64_t second)
{
	const uint64_t key[] = { (uintptr_t)first, second };
	struct intern_entry *entry = first ? intern_add(table, key, sizeof(key)) : NULL;

	return entry ? entry->value : NULL;
}

static const struct code_object *add_object(struct runtime_code *code, enum hy_language language,
					    const char *file)
{
	const char *path = intern_text(&code->texts, file);
	struct code_object *object = value_of(&code->objects, path, language);

	if (object && !object->name)
		*object = (struct code_object){ .path = path,
						.name = intern_text(&code->texts, short_name(path)),
						.build_id = "",
						.kind = CODE_PYTHON + language };
	return object && object->name ? object : NULL;
}

static const struct function *add_function(struct runtime_code *code,
					   const struct code_object *object, const char *name)
{
	AUTO_BUF full = { 0 };
	struct function *function;

	if (!object)
		return NULL;
	buf_add_text(&full, name);
	/* Each import has one, and views that show no file could not tell them apart. */
	if (!strcmp(name, "<module>"))
		buf_printf(&full, " (%s)", object->name);
	name = full.failed ? NULL : intern_text(&code->texts, buf_text(&full));
	function = value_of(&code->functions, name, (uintptr_t)object);
	if (function && !function->name)
		*function = (struct function){ .name = name,
					       .object = object,
					       .is_named = true,
					       .is_gil_wait = !strcmp(name, GIL_WAIT_NAME),
					       .whole.function = function };
	return function;
}

static int add_frame(struct lookup *lookup, const char *name, const char *file, uint32_t line)
{
	struct runtime_code *code = lookup->code;
	const struct code_object *object = add_object(
		code, lookup->language, *file ? file : runtime_of(lookup->language)->object);
	const struct function *function = add_function(code, object, name);
	struct frame *frame = value_of(&code->frames, function, line);

	if (!frame)
		return -ENOMEM;
	if (!frame->function)
		*frame = (struct frame){ .function = function,
					 .file = line && *file ? object->path : NULL,
					 .line = line };
	lookup->frames[lookup->count++] = frame;
	return 0;
}

static int take_function(void *context, const struct name_function *function, uint32_t line)
{
	struct lookup *lookup = context;

	if (function)
		return add_frame(lookup, function->name, function->file, line);
	lookup->lacks_a_name = true;
	return add_frame(lookup, runtime_of(lookup->language)->unknown, "", 0);
}

static int look_up(struct lookup *lookup, const struct hy_runtime_frame *frame)
{
	if (frame->id == HY_ID_GIL_WAIT)
		return add_frame(lookup, GIL_WAIT_NAME, "", 0);
	if (frame->id == HY_ID_UNKNOWN)
		return add_frame(lookup, runtime_of(lookup->language)->unknown, "", 0);
	if (!lookup->code->is_loaded)
		load(lookup->code);
	return names_look_up(lookup->code->names, frame->id, frame->position, take_function,
			     lookup);
}

static const struct runtime_place *find_locked(struct runtime_code *code,
					       const struct hy_runtime_frame *frame)
{
	const uint64_t key[] = { frame->id, (uint64_t)frame->position << 8 | frame->language };
	struct intern_entry *entry = intern_add(&code->places, key, sizeof(key));
	struct runtime_place **kept = entry ? (void *)entry->value : NULL, *place;
	struct lookup lookup = { .code = code, .language = frame->language };
	size_t size;

	if (!kept || (*kept && (*kept)->is_settled))
		return kept ? *kept : NULL;
	if (look_up(&lookup, frame))
		return NULL;
	code->lacked_a_name |= lookup.lacks_a_name;
	size = lookup.count * sizeof(const struct frame *);
	if (*kept && (*kept)->count == lookup.count &&
	    !memcmp((*kept)->frames, lookup.frames, size))
		return *kept;
	place = arena_zeros(&code->lists, sizeof(*place) + size);
	if (!place)
		return NULL;
	place->is_settled = code->recording || !lookup.lacks_a_name;
	place->count = lookup.count;
	memcpy(place->frames, lookup.frames, size);
	return *kept = place;
}

const struct runtime_place *runtime_code_find(struct runtime_code *code,
					      const struct hy_runtime_frame *frame)
{
	const struct runtime_place *place;

	pthread_mutex_lock(&code->lock);
	place = find_locked(code, frame);
	pthread_mutex_unlock(&code->lock);
	return place;
}

void runtime_code_explain(const struct runtime_code *code, struct warnings *warnings)
{
	if (!code->lacked_a_name)
		return;
	if (code->load_error)
		warnings_add(
			warnings,
			"Python or Java frames have no names, since %s/%s/%s cannot be read: %s",
			code->recording->path, RECORDING_OWN_DIR, RECORDING_NAMES,
			code->load_error == -EBADMSG ? "it is damaged"
						     : strerrordesc_np(-code->load_error));
	else
		warnings_add(
			warnings,
			"some Python or Java frames have no names: their code was gone before the recorder could read it, or there was too much of it");
}
