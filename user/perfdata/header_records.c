// SPDX-License-Identifier: GPL-2.0-or-later
#include "perfdata/header_records.h"

#include <inttypes.h>
#include <sys/mman.h>

#include "base/cursor.h"
#include "base/io.h"
#include "perfdata/header_copy.h"
#include "perfdata/record_walk.h"

#define EVENT_UPDATE_NAME 2
#define EVENT_NAME_SIZE 256

struct piped_event {
	struct buf attr, ids;
};

struct gathered {
	const struct recording_file *file;
	struct attr_table table;	/* for their names */
	VEC(struct piped_event) events; /* in the same order */
	size_t attr_size, id_count;
	struct u64map by_config; /* the last event with each */
	struct buf features[PERF_FEATURE_BITS];
};

static void gathered_deinit(struct gathered *gathered)
{
	attr_table_deinit(&gathered->table);
	vec_for_each(event, &gathered->events) {
		buf_deinit(&event->attr);
		buf_deinit(&event->ids);
	}
	vec_deinit(&gathered->events);
	u64map_deinit(&gathered->by_config);
	for (size_t i = 0; i < ARRAY_SIZE(gathered->features); i++)
		buf_deinit(&gathered->features[i]);
}

bool header_records_is_pipe(int fd)
{
	uint64_t words[2];

	return io_pread_all(fd, words, sizeof(words), 0) == sizeof(words) &&
	       words[0] == PERF_FILE_MAGIC && words[1] == PERF_PIPE_HEADER_SIZE;
}

/* Takes the bytes of a record after its header. Returns 0 or a negative errno. */
typedef int take_record_fn(void *context, const struct walked_record *record, struct cursor *body);

/* Damage ends it quietly: whoever reads the samples will come to the same place. */
static int skim(const struct recording_file *file, take_record_fn *take, void *context,
		struct error *err)
{
	AUTO(record_walk) *walk = NULL;
	struct walked_record record;
	int ret =
		record_walk_new(&walk) ? error_no_memory(err) : record_walk_start(walk, file, err);

	if (ret)
		return ret;
	record_walk_skim(walk);
	while ((ret = record_walk_next(walk, &record, err)) > 0) {
		struct cursor body = cursor_over(record.header + 1,
						 record.header->size - sizeof(*record.header));

		ret = take(context, &record, &body);
		if (ret == -EINVAL || ret == -E2BIG)
			return error_set(err, -EBADMSG,
					 "%s is corrupt: bad event description at offset %" PRIu64,
					 file->path, record.offset);
		if (ret)
			return error_sys(err, ret, "cannot read %s at offset %" PRIu64, file->path,
					 record.offset);
	}
	return ret == -EBADMSG ? 0 : ret;
}

/* An attr that tells its own size, then its ids. */
static int take_attr(struct gathered *gathered, struct cursor *body)
{
	struct perf_event_attr attr = { 0 };
	struct piped_event *event;
	const void *bytes;
	int index;

	memcpy(&attr, body->data, MIN(body->size, PERF_ATTR_SIZE_VER0));
	attr.size = attr.size ?: PERF_ATTR_SIZE_VER0;
	bytes = cursor_bytes(body, attr.size);
	gathered->id_count += cursor_left(body) / sizeof(uint64_t);
	if (!bytes || attr.size < PERF_ATTR_SIZE_VER0 || gathered->id_count > HEADER_MAX_IDS ||
	    attr.size > HEADER_MAX_ATTR_ENTRY_SIZE - sizeof(struct perf_file_section))
		return -EINVAL;
	index = attr_table_add(&gathered->table, &attr, NULL);
	if (index < 0)
		return index;
	if (vec_push(&gathered->events, (struct piped_event){ 0 }) ||
	    u64map_put(&gathered->by_config, attr.config, gathered->table.entries.items[index]))
		return -ENOMEM;
	event = &gathered->events.items[index];
	gathered->attr_size = MAX(gathered->attr_size, ALIGN_UP(attr.size, 8));
	buf_add(&event->attr, bytes, attr.size);
	while (cursor_left(body) >= sizeof(uint64_t)) {
		uint64_t id = cursor_u64(body);

		buf_add_u64(&event->ids, id);
		if (attr_table_add_id(&gathered->table, index, id))
			return -ENOMEM;
	}
	return event->attr.failed || event->ids.failed ? -ENOMEM : 0;
}

static int take_name(struct attr_entry *entry, struct cursor *body)
{
	char name[EVENT_NAME_SIZE] = "";

	cursor_copy(body, name, MIN(cursor_left(body), sizeof(name) - 1));
	return entry && *name ? attr_entry_rename(entry, name) : 0;
}

/* One that is too large is left out, as in a file. */
static int take_tracing_data(struct gathered *gathered, uint64_t offset, uint32_t size)
{
	struct buf *feature = &gathered->features[PERF_FEATURE_TRACING_DATA];
	ssize_t got;

	feature->size = 0;
	if (size > HEADER_MAX_FEATURE_SIZE)
		return 0;
	if (!buf_reserve(feature, size))
		return -ENOMEM;
	got = io_pread_all(gathered->file->fd, feature->data, size, offset);
	feature->size = MAX(got, 0);
	return MIN(got, 0);
}

static int add_to_feature(struct buf *feature, const void *bytes, size_t size)
{
	if (feature->size + size <= HEADER_MAX_FEATURE_SIZE)
		buf_add(feature, bytes, size);
	return feature->failed ? -ENOMEM : 0;
}

static int take_feature(struct gathered *gathered, struct cursor *body)
{
	uint64_t feature = cursor_u64(body);
	size_t size = cursor_left(body);

	/* The list ends with an empty one. A pipe has no files beside it. */
	if (!size || feature >= PERF_FEATURE_BITS || feature == PERF_FEATURE_DIR_FORMAT)
		return 0;
	gathered->features[feature].size = 0;
	return add_to_feature(&gathered->features[feature], cursor_bytes(body, size), size);
}

static int take_piped(void *context, const struct walked_record *record, struct cursor *body)
{
	struct gathered *gathered = context;

	switch (record->header->type) {
	case PERF_RECORD_HEADER_ATTR:
		return take_attr(gathered, body);
	case PERF_RECORD_HEADER_EVENT_TYPE:
		return take_name(u64map_get(&gathered->by_config, cursor_u64(body)), body);
	case PERF_RECORD_EVENT_UPDATE:
		if (cursor_u64(body) != EVENT_UPDATE_NAME)
			return 0;
		return take_name(u64map_get(&gathered->table.by_id, cursor_u64(body)), body);
	case PERF_RECORD_HEADER_TRACING_DATA:
		return take_tracing_data(gathered, record->offset + record->header->size,
					 cursor_u32(body));
	case PERF_RECORD_HEADER_BUILD_ID:
		return add_to_feature(&gathered->features[PERF_FEATURE_BUILD_ID], record->header,
				      record->header->size);
	case PERF_RECORD_HEADER_FEATURE:
		return take_feature(gathered, body);
	default:
		return 0;
	}
}

/* All attrs of a file have one size. */
static void add_attr(const struct gathered *gathered, const struct piped_event *event,
		     struct buf *out)
{
	const size_t rest = offsetof(struct perf_event_attr, config);

	buf_add(out, event->attr.data, offsetof(struct perf_event_attr, size));
	buf_add_u32(out, gathered->attr_size);
	buf_add(out, event->attr.data + rest, event->attr.size - rest);
	buf_add_zeros(out, gathered->attr_size - event->attr.size);
}

/* Before Linux 4.14, perf sent no features down a pipe. */
static void describe_events(const struct gathered *gathered, struct buf *out)
{
	buf_add_u32(out, gathered->events.count);
	buf_add_u32(out, gathered->attr_size);
	vec_for_each(entry, &gathered->table.entries) {
		const struct piped_event *event = &gathered->events.items[(*entry)->index];
		size_t length = strlen((*entry)->name), padded = ALIGN_UP(length + 1, 8);

		add_attr(gathered, event, out);
		buf_add_u32(out, event->ids.size / sizeof(uint64_t));
		buf_add_u32(out, padded);
		buf_add(out, (*entry)->name, length);
		buf_add_zeros(out, padded - length);
		buf_add(out, event->ids.data, event->ids.size);
	}
}

static void lay_out_events(const struct gathered *gathered, struct header_copy *copy)
{
	uint64_t ids_at = sizeof(copy->header);

	copy->header.attr_entry_size = gathered->attr_size + sizeof(struct perf_file_section);
	vec_for_each(event, &gathered->events)
		buf_add(&copy->events, event->ids.data, event->ids.size);
	copy->header.attrs.offset = ids_at + copy->events.size;
	copy->header.attrs.size = gathered->events.count * copy->header.attr_entry_size;
	copy->header.data.offset = copy->header.attrs.offset + copy->header.attrs.size;
	vec_for_each(event, &gathered->events) {
		add_attr(gathered, event, &copy->events);
		buf_add_u64(&copy->events, ids_at);
		buf_add_u64(&copy->events, event->ids.size);
		ids_at += event->ids.size;
	}
}

static int write_header(struct gathered *gathered, int fd)
{
	/* A header without records would look unfinished. */
	const struct perf_event_header only_record = { PERF_RECORD_FINISHED_INIT, 0,
						       sizeof(only_record) };
	CLEANUP(header_copy_deinit)
	struct header_copy copy = {
		.header = { .magic = PERF_FILE_MAGIC, .size = sizeof(copy.header) },
	};
	AUTO_BUF bytes = { 0 };

	if (!gathered->features[PERF_FEATURE_EVENT_DESC].size)
		describe_events(gathered, &gathered->features[PERF_FEATURE_EVENT_DESC]);
	lay_out_events(gathered, &copy);
	for (unsigned int i = 0; i < PERF_FEATURE_BITS; i++) {
		const struct buf *feature = &gathered->features[i];
		struct perf_file_section section = { copy.payloads.size, feature->size };

		if (feature->failed || (feature->size && vec_push(&copy.features, section)))
			return -ENOMEM;
		copy.header.features[i / 64] |= (uint64_t) !!feature->size << i % 64;
		buf_add(&copy.payloads, feature->data, feature->size);
	}
	header_copy_head(&copy, sizeof(only_record), &bytes);
	buf_add(&bytes, &only_record, sizeof(only_record));
	header_copy_tail(&copy, sizeof(only_record), &bytes);
	if (bytes.failed || copy.events.failed || copy.payloads.failed)
		return -ENOMEM;
	return io_write_all(fd, bytes.data, bytes.size);
}

int header_records_of_pipe(const struct recording_file *pipe, struct error *err)
{
	CLEANUP(gathered_deinit) struct gathered gathered = { .file = pipe };
	AUTO_CLOSE int fd = -1;
	int ret = skim(pipe, take_piped, &gathered, err);

	if (ret)
		return ret;
	if (!gathered.events.count) {
		ret = error_set(err, -EBADMSG, "%s is cut or corrupt: it describes no event",
				pipe->path);
		error_hint(err, "perf may have failed as it started; record it again");
		return ret;
	}
	fd = memfd_create("header", MFD_CLOEXEC);
	ret = fd < 0 ? -errno : write_header(&gathered, fd);
	return ret ? error_sys(err, ret, "cannot read %s", pipe->path) : take_fd(&fd);
}

/* A count, then pairs of an event's index and an id. */
static int take_late_ids(void *context, const struct walked_record *record, struct cursor *body)
{
	struct attr_table *events = context;

	if (record->header->type != SIMPLEPERF_RECORD_EVENT_ID)
		return 0;
	for (uint64_t count = cursor_u64(body); count; count--) {
		uint64_t index = cursor_u64(body), id = cursor_u64(body);

		if (body->failed || index >= events->entries.count ||
		    events->by_id.count >= HEADER_MAX_IDS)
			break;
		if (attr_table_add_id(events, index, id))
			return -ENOMEM;
	}
	return 0;
}

int header_records_add_late_ids(const struct recording_file *file, struct attr_table *events,
				struct error *err)
{
	return skim(file, take_late_ids, events, err);
}
