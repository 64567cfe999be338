// SPDX-License-Identifier: GPL-2.0-or-later
#include "perfdata/header_read.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "base/cursor.h"
#include "base/io.h"

#define SIMPLEPERF_FIRST_FEATURE 128

struct source {
	int fd;
	const char *path;
	uint64_t size;
	struct header_info *out;
	struct error *err;
};

void header_info_deinit(struct header_info *header)
{
	attr_table_deinit(&header->events);
	buf_deinit(&header->tracing_data);
	vec_for_each(entry, &header->build_ids)
		free(entry->path);
	vec_deinit(&header->build_ids);
	free(header->hostname);
	free(header->os_release);
	free(header->arch);
	free(header->command_line);
	*header = (struct header_info){ 0 };
}

/* Replaces the content of out. -EBADMSG if the section is not inside the file, or past limit. */
static int read_section(const struct source *source, struct perf_file_section section,
			uint64_t limit, struct buf *out)
{
	ssize_t got;

	out->size = 0;
	if (section.offset > source->size || section.size > source->size - section.offset ||
	    section.size > limit)
		return -EBADMSG;
	if (!buf_reserve(out, section.size))
		return -ENOMEM;
	got = io_pread_all(source->fd, out->data, section.size, section.offset);
	if (got != (ssize_t)section.size)
		return got < 0 ? got : -EBADMSG;
	out->size = got;
	return 0;
}

static int fail_at(const struct source *source, int ret, const char *what, uint64_t offset)
{
	if (ret != -EBADMSG && ret != -EINVAL && ret != -E2BIG)
		return error_sys(source->err, ret, "cannot read %s at offset %" PRIu64,
				 source->path, offset);
	ret = error_set(source->err, -EBADMSG, "%s is cut or corrupt: bad %s at offset %" PRIu64,
			source->path, what, offset);
	error_hint(source->err, "no record can be read without it; copy or record it again");
	return ret;
}

static int read_attr(const struct source *source, const struct buf *entry, uint64_t *ids_left)
{
	size_t attr_size = entry->size - sizeof(struct perf_file_section);
	struct perf_event_attr attr = { 0 };
	struct perf_file_section section;
	AUTO_BUF ids = { 0 };
	struct cursor in;
	int index, ret;

	memcpy(&attr, entry->data, MIN(attr_size, sizeof(attr)));
	memcpy(&section, entry->data + attr_size, sizeof(section));
	index = attr_table_add(&source->out->events, &attr, NULL);
	if (index < 0)
		return index;
	ret = read_section(source, section, *ids_left * sizeof(uint64_t), &ids);
	for (in = cursor_over(ids.data, ids.size); !ret && cursor_left(&in) >= 8; --*ids_left)
		ret = attr_table_add_id(&source->out->events, index, cursor_u64(&in));
	return ret;
}

static int read_attrs(const struct source *source, const struct perf_file_header *header)
{
	uint64_t size = header->attr_entry_size, ids_left = HEADER_MAX_IDS;
	AUTO_BUF entry = { 0 };

	if (size < PERF_ATTR_SIZE_VER0 + sizeof(struct perf_file_section) ||
	    size > HEADER_MAX_ATTR_ENTRY_SIZE || header->attrs.size < size ||
	    header->attrs.size / size > ATTR_TABLE_MAX_EVENTS)
		return fail_at(source, -EBADMSG, "size of the event list",
			       offsetof(struct perf_file_header, attr_entry_size));
	for (uint64_t i = 0; i < header->attrs.size / size; i++) {
		struct perf_file_section section = { header->attrs.offset + i * size, size };
		int ret = read_section(source, section, size, &entry)
				  ?: read_attr(source, &entry, &ids_left);

		if (ret)
			return fail_at(source, ret, "event description", section.offset);
	}
	return 0;
}

/* "" if it is malformed, which fails the cursor. */
static const char *take_string(struct cursor *in)
{
	uint32_t size = cursor_u32(in);
	const char *text = cursor_bytes(in, size);

	if (text && memchr(text, '\0', size))
		return text;
	in->failed = true;
	return "";
}

static int keep_string(const char *text, char **out)
{
	*out = strndup(text, 4096);
	return *out ? 0 : -ENOMEM;
}

static int parse_command_line(struct cursor *in, struct header_info *out)
{
	AUTO_BUF line = { 0 };

	for (uint32_t count = cursor_u32(in); count && !in->failed; count--) {
		buf_add_text(&line, line.size ? " " : "");
		buf_add_text(&line, take_string(in));
	}
	return keep_string(buf_text(&line), &out->command_line);
}

static int parse_event_names(struct cursor *in, struct attr_table *events)
{
	uint32_t count = cursor_u32(in), attr_size = cursor_u32(in);

	for (size_t i = 0; i < MIN(count, events->entries.count) && cursor_bytes(in, attr_size);
	     i++) {
		uint32_t id_count = cursor_u32(in);
		const char *name = take_string(in);

		if (*name && attr_entry_rename(events->entries.items[i], name))
			return -ENOMEM;
		cursor_array(in, id_count, sizeof(uint64_t));
	}
	return 0;
}

static int compare_paths(const void *left, const void *right)
{
	const struct header_build_id *a = left, *b = right;

	return strcmp(a->path, b->path);
}

static int parse_build_ids(struct cursor *in, struct header_info *out)
{
	while (cursor_left(in)) {
		struct perf_record_build_id fixed;
		struct header_build_id entry = { .size = PERF_BUILD_ID_SIZE };
		const char *path;
		size_t path_size;

		cursor_copy(in, &fixed, sizeof(fixed));
		path_size = fixed.header.size - sizeof(fixed);
		path = cursor_bytes(in, path_size);
		if (!path)
			break;
		if (fixed.header.misc & PERF_BUILD_ID_HAS_SIZE)
			entry.size = MIN(fixed.size, PERF_BUILD_ID_SIZE);
		memcpy(entry.bytes, fixed.bytes, entry.size);
		entry.path = strndup(path, path_size);
		if (!entry.path || vec_push(&out->build_ids, entry)) {
			free(entry.path);
			return -ENOMEM;
		}
	}
	vec_sort(&out->build_ids, compare_paths);
	return 0;
}

const struct header_build_id *header_info_build_id(const struct header_info *header,
						   const char *path)
{
	struct header_build_id key = { .path = (char *)path };

	if (!header->build_ids.count)
		return NULL;
	return bsearch(&key, header->build_ids.items, header->build_ids.count, sizeof(key),
		       compare_paths);
}

static int parse_feature(unsigned int feature, struct cursor *in, struct header_info *out)
{
	switch (feature) {
	case PERF_FEATURE_TRACING_DATA:
		buf_add(&out->tracing_data, in->data, in->size);
		return out->tracing_data.failed ? -ENOMEM : 0;
	case PERF_FEATURE_BUILD_ID:
		return parse_build_ids(in, out);
	case PERF_FEATURE_HOSTNAME:
		return keep_string(take_string(in), &out->hostname);
	case PERF_FEATURE_OSRELEASE:
		return keep_string(take_string(in), &out->os_release);
	case PERF_FEATURE_ARCH:
		return keep_string(take_string(in), &out->arch);
	case PERF_FEATURE_CMDLINE:
		return parse_command_line(in, out);
	case PERF_FEATURE_EVENT_DESC:
		return parse_event_names(in, &out->events);
	case PERF_FEATURE_DIR_FORMAT:
		out->is_directory = true;
		return cursor_u64(in) > 1 ? -EPROTO : 0;
	default:
		return 0;
	}
}

static int read_feature(const struct source *source, unsigned int feature, uint64_t *offset)
{
	struct perf_file_section section = { *offset, sizeof(section) };
	AUTO_BUF content = { 0 };
	struct cursor in;
	int ret = read_section(source, section, sizeof(section), &content);

	if (ret)
		return ret;
	memcpy(&section, content.data, sizeof(section));
	ret = read_section(source, section, HEADER_MAX_FEATURE_SIZE, &content);
	if (ret)
		return ret;
	in = cursor_over(content.data, content.size);
	ret = parse_feature(feature, &in, source->out);
	*offset = section.offset + in.at;
	return !ret && in.failed ? -EBADMSG : ret;
}

static int read_features(const struct source *source, const struct perf_file_header *header,
			 struct warnings *warnings)
{
	uint64_t next = header->data.offset + header->data.size;
	bool damaged = false;

	for (unsigned int feature = 0; feature <= PERF_FEATURE_DIR_FORMAT; feature++) {
		uint64_t offset = next;
		int ret;

		if (!(header->features[0] >> feature & 1))
			continue;
		next += sizeof(struct perf_file_section);
		ret = read_feature(source, feature, &offset);
		if (ret == -EPROTO) {
			ret = error_set(source->err, ret,
					"%s has a later directory format than this hytrace reads",
					source->path);
			error_hint(source->err, "read it with the tool that recorded it");
			return ret;
		}
		if (ret && ret != -EBADMSG)
			return fail_at(source, ret, "feature", offset);
		if (ret && !damaged)
			warnings_add(
				warnings,
				"%s: the header is cut or corrupt at offset %" PRIu64
				"; event names, tracepoint formats or build ids may be missing",
				source->path, offset);
		damaged = damaged || ret;
	}
	return 0;
}

/* By gzip, xz or bzip2. */
static bool is_compressed(const void *start)
{
	return !memcmp(start, "\037\213", 2) || !memcmp(start, "\3757zXZ", 5) ||
	       !memcmp(start, "BZh", 3);
}

static int check_kind(const struct source *source, const struct perf_file_header *header)
{
	const char *why, *hint;
	int ret;

	if (header->magic == __builtin_bswap64(PERF_FILE_MAGIC)) {
		why = "was recorded on a machine of the other byte order";
		hint = "read it there, or with perf";
	} else if (is_compressed(&header->magic)) {
		why = "is compressed, but not as `hytrace pack` does it";
		hint = "unpack it first, or give one perf.data as in `zcat FILE | hytrace report -i -`";
	} else if (header->magic != PERF_FILE_MAGIC) {
		why = source->size ? "is not a recording: no PERFILE2 at offset 0"
				   : "is not a recording: it is empty";
		hint = "give a directory from `hytrace record`, or a file from `perf record`";
	} else if (source->size < sizeof(*header) || header->size < sizeof(*header)) {
		return fail_at(source, -EBADMSG, "header", offsetof(struct perf_file_header, size));
	} else if (header->data.offset > source->size) {
		return fail_at(source, -EBADMSG, "position of the records",
			       offsetof(struct perf_file_header, data));
	} else {
		return 0;
	}
	ret = error_set(source->err, -EBADMSG, "%s %s", source->path, why);
	error_hint(source->err, "%s", hint);
	return ret;
}

int header_info_read(int fd, const char *path, struct header_info *out, struct warnings *warnings,
		     struct error *err)
{
	struct source source = { .fd = fd, .path = path, .out = out, .err = err };
	struct perf_file_header header = { 0 };
	ssize_t got = io_pread_all(fd, &header, sizeof(header), 0);
	struct stat status;
	uint64_t room;
	int ret;

	*out = (struct header_info){ 0 };
	if (got < 0 || fstat(fd, &status))
		return error_sys(err, got < 0 ? got : -errno, "cannot read %s", path);
	source.size = status.st_size;
	ret = check_kind(&source, &header) ?: read_attrs(&source, &header);
	if (ret)
		return ret;
	out->data = header.data;
	out->is_simpleperf = header.features[SIMPLEPERF_FIRST_FEATURE / 64];
	room = source.size - header.data.offset;
	if (header.data.size && header.data.size <= room)
		return read_features(&source, &header, warnings);
	/* perf fills in the size, and appends the features, only when it ends in good order. */
	out->data.size = room;
	out->is_unfinished = true;
	warnings_add(warnings,
		     "%s is %s at offset %" PRIu64
		     "; event names, tracepoint formats and build ids are missing",
		     path, header.data.size ? "cut" : "unfinished", source.size);
	return 0;
}
