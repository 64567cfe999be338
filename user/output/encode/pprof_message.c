// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/encode/pprof_message.h"

#include "output/encode/protobuf.h"

/* Field numbers, from profile.proto in google/pprof. */
enum {
	TOP_SAMPLE_TYPE = 1,
	TOP_SAMPLE = 2,
	TOP_MAPPING = 3,
	TOP_LOCATION = 4,
	TOP_FUNCTION = 5,
	TOP_STRING = 6,
	TOP_TIME = 9,
	TOP_DURATION = 10,
	TOP_PERIOD_TYPE = 11,
	TOP_PERIOD = 12,
	TOP_COMMENT = 13,
	TOP_DEFAULT_SAMPLE_TYPE = 14,
};
enum {
	VALUE_TYPE = 1,
	VALUE_UNIT = 2
};
enum {
	SAMPLE_LOCATIONS = 1,
	SAMPLE_VALUES = 2,
	SAMPLE_LABEL = 3
};
enum {
	LABEL_KEY = 1,
	LABEL_TEXT = 2
};
enum {
	LOCATION_ID = 1,
	LOCATION_MAPPING = 2,
	LOCATION_ADDRESS = 3,
	LOCATION_LINE = 4
};
enum {
	LINE_FUNCTION = 1,
	LINE_NUMBER = 2
};
enum {
	FUNCTION_ID = 1,
	FUNCTION_NAME = 2,
	FUNCTION_FILE = 4
};
enum {
	MAPPING_ID = 1,
	MAPPING_START = 2,
	MAPPING_LIMIT = 3,
	MAPPING_OFFSET = 4,
	MAPPING_FILE = 5,
	MAPPING_BUILD_ID = 6,
	MAPPING_HAS_FUNCTIONS = 7,
	MAPPING_HAS_FILES = 8,
	MAPPING_HAS_LINES = 9,
	MAPPING_HAS_INLINES = 10,
};

/*
 * A profile has one address space for all processes. So each file gets a range of its own, in which
 * an address less the base is the offset in the file. Other code keeps its addresses.
 */
#define FILE_RANGE (16 * GIB)

struct mapping_use {
	uint64_t id, base, start, limit, samples;
	const struct code_object *object;
	bool has_lines;
};

void pprof_deinit(struct pprof *pprof)
{
	buf_deinit(&pprof->pending);
	buf_deinit(&pprof->sample);
	buf_deinit(&pprof->location);
	intern_deinit(&pprof->strings);
	intern_deinit(&pprof->functions);
	intern_deinit(&pprof->locations);
	intern_deinit(&pprof->mappings);
}

/* Returns whether the key is new. Running out of memory fails pending. */
static bool take_id(struct pprof *pprof, struct intern *table, const void *key, size_t size,
		    uint64_t *out)
{
	size_t before = table->entries.count;
	struct intern_entry *entry = intern_add(table, key, size);

	*out = 0;
	pprof->pending.failed |= !entry;
	if (entry && table->entries.count > before)
		memcpy(entry->value, &(uint64_t){ before + 1 }, sizeof(*out));
	if (entry)
		memcpy(out, entry->value, sizeof(*out));
	return *out > before;
}

static uint64_t string_index(struct pprof *pprof, const char *text)
{
	uint64_t id;

	if (take_id(pprof, &pprof->strings, text, strlen(text), &id))
		protobuf_text(&pprof->pending, TOP_STRING, text);
	return id - 1;
}

/* A ValueType or a Label: a message of two strings. */
static void add_pair(struct pprof *pprof, struct buf *to, unsigned int field, const char *first,
		     const char *second)
{
	uint64_t key = string_index(pprof, first), text = string_index(pprof, second);
	size_t start = protobuf_begin(to, field);

	_Static_assert((int)VALUE_TYPE == LABEL_KEY && (int)VALUE_UNIT == LABEL_TEXT, "alike");
	protobuf_number(to, LABEL_KEY, key);
	protobuf_number(to, LABEL_TEXT, text);
	protobuf_end(to, start);
}

/* No system name is given: pprof would cut the brackets out of a name that equals it. */
static uint64_t function_id(struct pprof *pprof, const struct frame *frame)
{
	const uint64_t key[] = { string_index(pprof, frame->function->name),
				 string_index(pprof, frame->file ?: "") };
	uint64_t id;
	size_t start;

	if (!take_id(pprof, &pprof->functions, key, sizeof(key), &id))
		return id;
	start = protobuf_begin(&pprof->pending, TOP_FUNCTION);
	protobuf_number(&pprof->pending, FUNCTION_ID, id);
	protobuf_number(&pprof->pending, FUNCTION_NAME, key[0]);
	protobuf_number(&pprof->pending, FUNCTION_FILE, key[1]);
	protobuf_end(&pprof->pending, start);
	return id;
}

/* NULL for code that has no address in a file. */
static struct mapping_use *mapping_of(struct pprof *pprof, const struct frame *frame)
{
	const struct code_object *object = frame->function->object;
	struct intern_entry *entry;
	struct mapping_use *mapping;

	if (object->kind == CODE_UNKNOWN || code_kind_is_runtime(object->kind))
		return NULL;
	entry = intern_add(&pprof->mappings, &object, sizeof(const void *));
	pprof->pending.failed |= !entry;
	mapping = entry ? (struct mapping_use *)entry->value : NULL;
	if (!mapping || mapping->id)
		return mapping;
	mapping->id = pprof->mappings.entries.count;
	mapping->object = object;
	mapping->base = object->kind == CODE_USER ? mapping->id * 2 * FILE_RANGE : 0;
	mapping->start = mapping->base ? mapping->base + object->code_offset : frame->offset;
	mapping->limit = mapping->start + (mapping->base ? FILE_RANGE : 1);
	return mapping;
}

static uint64_t place_in(struct mapping_use *mapping, const struct frame *frame)
{
	uint64_t address = mapping->base + frame->offset;

	mapping->start = MIN(mapping->start, address);
	mapping->limit = MAX(mapping->limit, address + 1);
	mapping->has_lines |= !!frame->file;
	return address;
}

/* frames are one address: its inlined functions, and then the one that holds them. */
static uint64_t location_id(struct pprof *pprof, const struct frame *const *frames, size_t count,
			    uint64_t samples)
{
	struct mapping_use *mapping = mapping_of(pprof, frames[0]);
	struct buf *location = &pprof->location;
	uint64_t id;

	if (mapping)
		mapping->samples += samples;
	if (!take_id(pprof, &pprof->locations, frames, sizeof(const void *), &id))
		return id;
	location->size = 0;
	protobuf_number(location, LOCATION_ID, id);
	if (mapping) {
		protobuf_number(location, LOCATION_MAPPING, mapping->id);
		protobuf_number(location, LOCATION_ADDRESS, place_in(mapping, frames[0]));
	}
	for (size_t i = 0; i < count; i++) {
		size_t start = protobuf_begin(location, LOCATION_LINE);

		protobuf_number(location, LINE_FUNCTION, function_id(pprof, frames[i]));
		protobuf_number(location, LINE_NUMBER, frames[i]->line);
		protobuf_end(location, start);
	}
	protobuf_bytes(&pprof->pending, TOP_LOCATION, location->data, location->size);
	return id;
}

void pprof_init(struct pprof *pprof)
{
	*pprof = (struct pprof){
		.strings.value_size = sizeof(uint64_t),
		.functions.value_size = sizeof(uint64_t),
		.locations.value_size = sizeof(uint64_t),
		.mappings.value_size = sizeof(struct mapping_use),
	};
	string_index(pprof, ""); /* must be the first */
}

void pprof_add_column(struct pprof *pprof, const char *type, const char *unit)
{
	add_pair(pprof, &pprof->pending, TOP_SAMPLE_TYPE, type, unit);
}

void pprof_set_default(struct pprof *pprof, const char *type, const char *unit, uint64_t period)
{
	protobuf_number(&pprof->pending, TOP_DEFAULT_SAMPLE_TYPE, string_index(pprof, type));
	add_pair(pprof, &pprof->pending, TOP_PERIOD_TYPE, type, unit);
	protobuf_number(&pprof->pending, TOP_PERIOD, period ?: 1);
}

void pprof_set_time(struct pprof *pprof, uint64_t wall_ns, uint64_t duration_ns)
{
	if (wall_ns)
		protobuf_number(&pprof->pending, TOP_TIME, wall_ns);
	protobuf_number(&pprof->pending, TOP_DURATION, duration_ns);
}

void pprof_add_comment(struct pprof *pprof, const char *text)
{
	protobuf_number(&pprof->pending, TOP_COMMENT, string_index(pprof, text));
}

void pprof_begin_sample(struct pprof *pprof, const struct frame *const *frames, size_t depth,
			const uint64_t *values, size_t columns)
{
	struct buf *sample = &pprof->sample;
	size_t start;

	sample->size = 0;
	start = protobuf_begin(sample, SAMPLE_LOCATIONS);
	for (size_t first = 0, end = 1; first < depth; first = end++) {
		while (end < depth && frames[end - 1]->outer)
			end++;
		protobuf_varint(sample, location_id(pprof, &frames[first], end - first, values[0]));
	}
	protobuf_end(sample, start);
	start = protobuf_begin(sample, SAMPLE_VALUES);
	for (size_t i = 0; i < columns; i++)
		protobuf_varint(sample, values[i]);
	protobuf_end(sample, start);
}

void pprof_add_label(struct pprof *pprof, const char *key, const char *text)
{
	add_pair(pprof, &pprof->sample, SAMPLE_LABEL, key, text);
}

void pprof_add_id_label(struct pprof *pprof, const char *key, uint32_t id)
{
	char number[16];

	snprintf(number, sizeof(number), "%d", (int)id);
	pprof_add_label(pprof, key, number);
}

void pprof_end_sample(struct pprof *pprof)
{
	pprof->pending.failed |= pprof->sample.failed || pprof->location.failed;
	protobuf_bytes(&pprof->pending, TOP_SAMPLE, pprof->sample.data, pprof->sample.size);
}

static void add_mapping(struct pprof *pprof, const struct mapping_use *mapping)
{
	uint64_t path = string_index(pprof, mapping->object->path);
	uint64_t build_id = string_index(pprof, mapping->object->build_id);
	struct buf *to = &pprof->pending;
	size_t start = protobuf_begin(to, TOP_MAPPING);

	protobuf_number(to, MAPPING_ID, mapping->id);
	protobuf_number(to, MAPPING_START, mapping->start);
	protobuf_number(to, MAPPING_LIMIT, mapping->limit);
	protobuf_number(to, MAPPING_OFFSET, mapping->base ? mapping->start - mapping->base : 0);
	protobuf_number(to, MAPPING_FILE, path);
	protobuf_number(to, MAPPING_BUILD_ID, build_id);
	/* Even without names, or pprof guesses some from whatever file has that path now. */
	protobuf_number(to, MAPPING_HAS_FUNCTIONS, true);
	protobuf_number(to, MAPPING_HAS_FILES, mapping->has_lines);
	protobuf_number(to, MAPPING_HAS_LINES, mapping->has_lines);
	protobuf_number(to, MAPPING_HAS_INLINES, mapping->has_lines && pprof->has_inlines);
	protobuf_end(to, start);
}

static bool is_program(const struct code_object *object)
{
	return object->kind == CODE_USER && object->path[0] != '[' && !strstr(object->name, ".so");
}

/* The first is taken for the main program. */
void pprof_finish(struct pprof *pprof)
{
	const struct mapping_use *first = NULL;

	vec_for_each(entry, &pprof->mappings.entries) {
		const struct mapping_use *mapping = (const void *)(*entry)->value;

		if (is_program(mapping->object) && (!first || mapping->samples > first->samples))
			first = mapping;
	}
	if (first)
		add_mapping(pprof, first);
	vec_for_each(entry, &pprof->mappings.entries)
		if ((const void *)(*entry)->value != first)
			add_mapping(pprof, (const void *)(*entry)->value);
}
