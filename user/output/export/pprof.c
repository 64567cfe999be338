// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * pprof's Profile message, gzipped. The fields of a message may come in any order, so each string,
 * function and location is written when it is first needed.
 */
#include "output/export/export.h"

#include "analysis/machine/container_map.h"
#include "analysis/aggregate/profile.h"
#include "base/clock.h"
#include "base/units.h"
#include "output/encode/gzip.h"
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
#define FLUSH_SIZE (64 * KIB)

struct mapping_use {
	uint64_t id, base, start, limit, samples;
	const struct code_object *object;
	bool has_lines;
};

struct pprof {
	const struct export_job *job;
	struct profile profile;
	struct container_map containers;
	struct gzip *gzip;
	struct buf pending;	     /* whole fields of the Profile */
	struct buf sample, location; /* under construction, while what they name goes to pending */
	struct intern strings, functions, locations; /* each value is an id, from 1 */
	struct intern mappings;			     /* by object, to struct mapping_use */
	size_t *columns, column_count; /* by attr_entry.index; 0 is the count of all samples */
};

static void pprof_deinit(struct pprof *pprof)
{
	profile_deinit(&pprof->profile);
	container_map_deinit(&pprof->containers);
	gzip_free(pprof->gzip);
	buf_deinit(&pprof->pending);
	buf_deinit(&pprof->sample);
	buf_deinit(&pprof->location);
	intern_deinit(&pprof->strings);
	intern_deinit(&pprof->functions);
	intern_deinit(&pprof->locations);
	intern_deinit(&pprof->mappings);
	free(pprof->columns);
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

/* As text, since fleet stores index no other kind of label. */
static void add_labels(struct pprof *pprof, const struct profile_key *key)
{
	const struct attr_table *events = &pprof->job->analysis->recording->header.events;
	const char *container = container_map_find(&pprof->containers, key->pid, key->tid);
	char number[16], line[ARGV_LINE_SIZE];

	snprintf(number, sizeof(number), "%d", (int)key->pid);
	add_pair(pprof, &pprof->sample, SAMPLE_LABEL, "pid", number);
	snprintf(number, sizeof(number), "%d", (int)key->tid);
	add_pair(pprof, &pprof->sample, SAMPLE_LABEL, "tid", number);
	add_pair(pprof, &pprof->sample, SAMPLE_LABEL, "comm", key->comm);
	if (key->command)
		add_pair(pprof, &pprof->sample, SAMPLE_LABEL, "cmdline",
			 argv_line(key->command, line, sizeof(line)));
	if (container)
		add_pair(pprof, &pprof->sample, SAMPLE_LABEL, "container", container);
	if (pprof->column_count > 2)
		add_pair(pprof, &pprof->sample, SAMPLE_LABEL, "event",
			 events->entries.items[key->event]->name);
}

static void add_sample(struct pprof *pprof, const struct profile_stack *stack)
{
	size_t depth = profile_stack_depth(stack), start;
	struct buf *sample = &pprof->sample;

	sample->size = 0;
	start = protobuf_begin(sample, SAMPLE_LOCATIONS);
	for (size_t first = 0, end = 1; first < depth; first = end++) {
		while (end < depth && stack->frames[end - 1]->outer)
			end++;
		protobuf_varint(sample, location_id(pprof, &stack->frames[first], end - first,
						    stack->samples));
	}
	protobuf_end(sample, start);
	start = protobuf_begin(sample, SAMPLE_VALUES);
	protobuf_varint(sample, stack->samples);
	for (size_t i = 1; i < pprof->column_count; i++)
		protobuf_varint(sample, i == pprof->columns[stack->key.event] ? stack->period : 0);
	protobuf_end(sample, start);
	add_labels(pprof, &stack->key);
	protobuf_bytes(&pprof->pending, TOP_SAMPLE, sample->data, sample->size);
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
	protobuf_number(to, MAPPING_HAS_INLINES,
			mapping->has_lines && pprof->job->resolve.inlines != INLINE_NEVER);
	protobuf_end(to, start);
}

static bool is_program(const struct code_object *object)
{
	return object->kind == CODE_USER && object->path[0] != '[' && !strstr(object->name, ".so");
}

/* The first is taken for the main program. */
static void add_mappings(struct pprof *pprof)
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

static const char *unit_of(const struct attr_entry *event)
{
	return attr_entry_counts_time(event) ? "nanoseconds" : "count";
}

static void add_default_type(struct pprof *pprof, const struct attr_entry *event, const char *type)
{
	const struct perf_event_attr *attr = &event->attr;
	uint64_t period = attr->freq ? 0 : attr->sample_period;

	if (attr->freq && attr->sample_freq && attr_entry_counts_time(event))
		period = NS_PER_SEC / attr->sample_freq;
	protobuf_number(&pprof->pending, TOP_DEFAULT_SAMPLE_TYPE, string_index(pprof, type));
	add_pair(pprof, &pprof->pending, TOP_PERIOD_TYPE, type, unit_of(event));
	protobuf_number(&pprof->pending, TOP_PERIOD, period ?: 1);
}

/* Of the events that have samples, the highest is the default. */
enum rank {
	RANK_NONE,
	RANK_OTHER,
	RANK_OFF_CPU,
	RANK_CPU
};

static enum rank rank_of(const struct attr_entry *event)
{
	if (event->is_off_cpu)
		return RANK_OFF_CPU;
	return attr_entry_counts_time(event) ? RANK_CPU : RANK_OTHER;
}

/* A column for each event that has samples. */
static void add_sample_types(struct pprof *pprof)
{
	const struct attr_entry *preferred = NULL;
	const char *preferred_type = NULL;
	enum rank best = RANK_NONE;

	add_pair(pprof, &pprof->pending, TOP_SAMPLE_TYPE, "samples", "count");
	pprof->column_count = 1;
	for (size_t i = 0; i < profile_count(&pprof->profile); i++)
		pprof->columns[profile_at(&pprof->profile, i)->key.event] = 1;
	vec_for_each(entry, &pprof->job->analysis->recording->header.events.entries) {
		const struct attr_entry *event = *entry;
		enum rank rank = rank_of(event);
		const char *type = event->name;

		if (!pprof->columns[event->index])
			continue;
		if (rank == RANK_OFF_CPU)
			type = "off_cpu";
		else if (rank == RANK_CPU && best != RANK_CPU)
			type = "cpu";
		pprof->columns[event->index] = pprof->column_count++;
		add_pair(pprof, &pprof->pending, TOP_SAMPLE_TYPE, type, unit_of(event));
		if (rank > best) {
			best = rank;
			preferred = event;
			preferred_type = type;
		}
	}
	if (preferred)
		add_default_type(pprof, preferred, preferred_type);
}

static void add_circumstances(struct pprof *pprof)
{
	const struct analysis *analysis = pprof->job->analysis;
	const struct manifest *manifest = &analysis->recording->manifest;
	const struct record_totals *totals = &analysis->index->totals;
	uint64_t from_ns =
		MAX(manifest->start_ns ?: totals->first_ns, analysis->selection->from_ns);
	uint64_t to_ns = MIN(manifest->end_ns ?: totals->last_ns, analysis->selection->to_ns);
	char loss[80];

	if (manifest->wall_start_ns)
		protobuf_number(&pprof->pending, TOP_TIME,
				manifest->wall_start_ns + from_ns - manifest->start_ns);
	protobuf_number(&pprof->pending, TOP_DURATION, to_ns > from_ns ? to_ns - from_ns : 0);
	if (!totals->lost)
		return;
	snprintf(loss, sizeof(loss), "the recording lost %s samples",
		 units_count(totals->lost).text);
	protobuf_number(&pprof->pending, TOP_COMMENT, string_index(pprof, loss));
}

static int flush(struct pprof *pprof, bool is_last, struct error *err)
{
	if (pprof->pending.failed || pprof->sample.failed || pprof->location.failed)
		return error_no_memory(err);
	gzip_add(pprof->gzip, pprof->pending.data, pprof->pending.size, is_last);
	pprof->pending.size = 0;
	return pprof->job->out->error;
}

static int write_pprof(const struct export_job *job, struct error *err)
{
	struct analysis *analysis = job->analysis;
	CLEANUP(pprof_deinit)
	struct pprof pprof = {
		.job = job,
		.strings.value_size = sizeof(uint64_t),
		.functions.value_size = sizeof(uint64_t),
		.locations.value_size = sizeof(uint64_t),
		.mappings.value_size = sizeof(struct mapping_use),
		.columns = calloc(analysis->recording->header.events.entries.count, sizeof(size_t)),
	};
	struct resolver_opts resolve = job->resolve;
	int ret;

	profile_init(&pprof.profile, PROFILE_COMM | PROFILE_PID | PROFILE_TID | PROFILE_ADDRESS);
	if (!pprof.columns || gzip_new(job->out, &pprof.gzip) ||
	    container_map_init(&pprof.containers, analysis->recording, &analysis->warnings))
		return error_no_memory(err);
	resolve.source_lines = true;
	ret = profile_add_all(&pprof.profile, analysis, &resolve, err);
	if (ret)
		return ret;
	string_index(&pprof, ""); /* must be the first */
	add_sample_types(&pprof);
	add_circumstances(&pprof);
	for (size_t i = 0; i < profile_count(&pprof.profile); i++) {
		add_sample(&pprof, profile_at(&pprof.profile, i));
		ret = pprof.pending.size >= FLUSH_SIZE ? flush(&pprof, false, err) : 0;
		if (ret)
			return ret;
	}
	add_mappings(&pprof);
	return flush(&pprof, true, err);
}

const struct export_format pprof_format = { .name = "pprof",
					    .is_binary = true,
					    .write = write_pprof };
