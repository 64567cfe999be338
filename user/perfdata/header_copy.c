// SPDX-License-Identifier: GPL-2.0-or-later
#include "perfdata/header_copy.h"

#include <fcntl.h>
#include <string.h>

#include "base/io.h"

#define FEATURE_AUXTRACE 18 /* an index of offsets in the file */
/* Of all events, and of all features: sections may overlap, so the file's size is no bound. */
#define MAX_COPIED (4 * HEADER_MAX_FEATURE_SIZE)

void header_copy_deinit(struct header_copy *copy)
{
	buf_deinit(&copy->events);
	vec_deinit(&copy->features);
	buf_deinit(&copy->payloads);
}

static int read_exactly(int fd, void *to, size_t size, uint64_t offset)
{
	ssize_t got = offset > INT64_MAX / 2 ? 0 : io_pread_all(fd, to, size, offset);

	if (got < 0)
		return got;
	return (size_t)got == size ? 0 : -EBADMSG;
}

static int append_section(int fd, struct perf_file_section section, struct buf *out)
{
	void *to;
	int ret;

	if (section.size > HEADER_MAX_FEATURE_SIZE || out->size + section.size > MAX_COPIED)
		return -EBADMSG;
	to = buf_reserve(out, section.size);
	ret = to ? read_exactly(fd, to, section.size, section.offset) : -ENOMEM;
	if (!ret)
		out->size += section.size;
	return ret;
}

static int copy_events(struct header_copy *copy, int fd, const struct perf_file_header *old,
		       const struct attr_table *events)
{
	uint64_t entry_size = old->attr_entry_size;
	AUTO_BUF attrs = { 0 };
	int ret = entry_size > sizeof(struct perf_file_section)
			  ? append_section(fd, old->attrs, &attrs)
			  : -EBADMSG;

	if (ret)
		return ret;
	attrs.size -= attrs.size % entry_size;
	for (size_t end = entry_size; end <= attrs.size; end += entry_size) {
		struct perf_file_section ids;
		uint64_t offset = sizeof(*old) + copy->events.size, index = end / entry_size - 1;

		/* The samples may have been given another layout since the header was read. */
		if (index < events->entries.count)
			memcpy(attrs.data + end - entry_size, &events->entries.items[index]->attr,
			       MIN(entry_size - sizeof(ids), sizeof(struct perf_event_attr)));
		memcpy(&ids, attrs.data + end - sizeof(ids), sizeof(ids));
		ids.size -= ids.size % sizeof(uint64_t);
		ret = append_section(fd, ids, &copy->events);
		if (ret)
			return ret;
		ids.offset = offset;
		memcpy(attrs.data + end - sizeof(ids), &ids, sizeof(ids));
	}
	copy->header.attrs =
		(struct perf_file_section){ sizeof(*old) + copy->events.size, attrs.size };
	buf_add(&copy->events, attrs.data, attrs.size);
	buf_add_zeros(&copy->events, -copy->events.size & 7);
	return copy->events.failed ? -ENOMEM : 0;
}

static bool describes_layout(unsigned int feature)
{
	return feature == PERF_FEATURE_DIR_FORMAT || feature == PERF_FEATURE_COMPRESSED ||
	       feature == FEATURE_AUXTRACE;
}

static int copy_features(struct header_copy *copy, int fd, const struct perf_file_header *old)
{
	uint64_t next = old->data.offset + old->data.size;

	for (unsigned int feature = 0; old->data.size && feature < PERF_FEATURE_BITS; feature++) {
		struct perf_file_section section;
		size_t start = copy->payloads.size;
		int ret;

		if (!(old->features[feature / 64] >> feature % 64 & 1))
			continue;
		ret = read_exactly(fd, &section, sizeof(section), next);
		next += sizeof(section);
		if (describes_layout(feature))
			continue;
		ret = ret ?: append_section(fd, section, &copy->payloads);
		if (ret == -EBADMSG)
			continue;
		ret = ret
			      ?: vec_push(&copy->features,
					  (struct perf_file_section){ start, section.size });
		if (ret)
			return ret;
		copy->header.features[feature / 64] |= 1ULL << feature % 64;
	}
	return 0;
}

int header_copy_init(struct header_copy *copy, const struct recording *recording, struct error *err)
{
	struct perf_file_header old = { 0 };
	int fd = recording->header_fd, ret = read_exactly(fd, &old, sizeof(old), 0);

	*copy = (struct header_copy){
		.header = { PERF_FILE_MAGIC, sizeof(old), old.attr_entry_size },
	};
	ret = ret ?: copy_events(copy, fd, &old, &recording->header.events) ?: copy_features(copy, fd, &old);
	copy->header.data.offset = sizeof(old) + copy->events.size;
	return ret ? error_sys(err, ret, "cannot copy the header of %s", recording->path) : 0;
}

void header_copy_set_times(struct header_copy *copy, uint64_t first_ns, uint64_t last_ns)
{
	const uint64_t times[] = { first_ns, last_ns }, bit = 1ULL << PERF_FEATURE_SAMPLE_TIME;
	size_t index = __builtin_popcountll(copy->header.features[0] & (bit - 1));

	if (copy->header.features[0] & bit && copy->features.items[index].size >= sizeof(times))
		memcpy(copy->payloads.data + copy->features.items[index].offset, times,
		       sizeof(times));
}

void header_copy_head(const struct header_copy *copy, uint64_t record_bytes, struct buf *out)
{
	struct perf_file_header header = copy->header;

	header.data.size = record_bytes;
	buf_add(out, &header, sizeof(header));
	buf_add(out, copy->events.data, copy->events.size);
}

void header_copy_tail(const struct header_copy *copy, uint64_t record_bytes, struct buf *out)
{
	uint64_t start = copy->header.data.offset + record_bytes +
			 copy->features.count * sizeof(struct perf_file_section);

	vec_for_each(section, &copy->features) {
		buf_add_u64(out, start + section->offset);
		buf_add_u64(out, section->size);
	}
	buf_add(out, copy->payloads.data, copy->payloads.size);
}
